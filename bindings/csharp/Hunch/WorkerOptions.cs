#nullable enable
using System;
using System.Collections.Generic;
using Hunch.Interop;

namespace Hunch
{
    /// <summary>For <see cref="Context.CreateWorker(Model, WorkerOptions)"/>.</summary>
    public sealed unsafe class WorkerOptions
    {
        private const int MaxFallbacks = 4;
        private hunch_worker_options o;

        public WorkerOptions()
        {
            hunch_worker_options defaults;
            Calls.Check(Native.hunch_worker_options_init(&defaults, Calls.SizeOf<hunch_worker_options>()));
            o = defaults;
        }

        /// <summary>Unless it is set, a CompiledModel's own, or else the CPU.</summary>
        public Backend Backend { get => (Backend)Calls.Given(o.backend); set => o.backend = (int)value; }

        /// <summary>What to try next, in this order, if Backend is not to be had.</summary>
        public List<Backend> Fallbacks { get; } = new List<Backend>();

        /// <summary>On OpenCL: keep the large weights and activations as float16.</summary>
        public bool Float16Storage { get => o.float16_storage != 0; set => o.float16_storage = value ? 1 : 0; }

        /// <summary>At most the context's, which is also what 0 means.</summary>
        public int Threads { get => o.threads; set => o.threads = value; }

        /// <summary>Of the random layers. Unless it is set, each worker has a stream of its own.</summary>
        public ulong Seed { get => (long)o.seed != Native.HUNCH_NOT_GIVEN ? o.seed : 0; set => o.seed = value; }

        /// <summary>Time every step, for GetProfile.</summary>
        public bool Profile { get => o.profile != 0; set => o.profile = value ? 1 : 0; }

        /// <summary>How many of the latest timed slices to keep for GetTrace.</summary>
        public int TraceSlices { get => (int)o.trace_slices; set => o.trace_slices = (nuint)Math.Max(value, 0); }

        /// <summary>If false, a run that needs a plan that Prepare did not make fails instead.</summary>
        public bool PlanInFrame { get => o.plan_in_frame != 0; set => o.plan_in_frame = value ? 1 : 0; }

        /// <summary>How many plans to keep, for inputs of different shapes.</summary>
        public int MaxPlans { get => o.max_plans; set => o.max_plans = value; }

        /// <summary>If false, what the model itself feeds back is an ordinary input and output.</summary>
        public bool FeedBack { get => o.feed_back != 0; set => o.feed_back = value ? 1 : 0; }

        internal hunch_worker_options ToNative()
        {
            hunch_worker_options native = o;
            native.fallback_count = Fallbacks.Count; // the library refuses too many
            for (int i = 0; i < Math.Min(Fallbacks.Count, MaxFallbacks); ++i) native.fallbacks[i] = (int)Fallbacks[i];
            return native;
        }
    }
}
