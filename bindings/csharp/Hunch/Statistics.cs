#nullable enable
using System;
using System.Collections.Generic;
using Hunch.Interop;
using static Hunch.Interop.Calls;

namespace Hunch
{
    /// <summary>Counts of a worker or a batcher, since it was made.</summary>
    public readonly struct RunnerStats
    {
        private readonly hunch_stats s;

        internal RunnerStats(hunch_stats stats) => s = stats;

        /// <summary>That finished.</summary>
        public long Runs => (long)s.runs;
        public long Plans => (long)s.plans;

        /// <summary>Times that a plan took other sizes.</summary>
        public long Rebinds => (long)s.rebinds;

        /// <summary>For intermediate tensors.</summary>
        public long ArenaBytes => (long)s.arena_bytes;

        /// <summary>In the latest run: layers that OpenCL left to the CPU.</summary>
        public int FallbackLayers => s.fallback_layers;

        /// <summary>The one that it got, which may be a fallback.</summary>
        public Backend Backend => (Backend)s.backend;
    }

    /// <summary>One kernel of a plan, which does the work of one or more layers.</summary>
    public sealed unsafe class StepProfile
    {
        internal StepProfile(hunch_step_profile* step)
        {
            Kernel = Text(step->kernel);
            Type = Text(step->type);
            Layers = Texts(step->layers, step->layer_count);
            Shape = new Shape(step->shape, step->rank);
            Backend = (Backend)step->backend;
            ArenaBytes = (long)step->arena_bytes;
            MultiplyAdds = step->multiply_adds;
            Runs = (long)step->runs;
            Total = Duration(step->total_ns);
            Last = Duration(step->last_ns);
        }

        public string Kernel { get; }

        /// <summary>Of the first layer.</summary>
        public string Type { get; }
        public IReadOnlyList<string> Layers { get; }

        /// <summary>Of what it writes, at its largest.</summary>
        public Shape Shape { get; }

        /// <summary>Cpu on an OpenCL worker marks a fallback.</summary>
        public Backend Backend { get; }

        /// <summary>Of the intermediate tensors that are alive during it.</summary>
        public long ArenaBytes { get; }
        public long MultiplyAdds { get; }

        /// <summary>That were timed.</summary>
        public long Runs { get; }
        public TimeSpan Total { get; }
        public TimeSpan Last { get; }
    }

    /// <summary>What a scheduler has done for one runner.</summary>
    public readonly struct ScheduleStats
    {
        private readonly hunch_schedule_stats s;

        internal ScheduleStats(hunch_schedule_stats stats) => s = stats;

        public long Runs => (long)s.runs;
        public long Failures => (long)s.failures;

        /// <summary>On the ticking thread, callbacks included.</summary>
        public TimeSpan TotalTime => Duration(s.total_ns);

        /// <summary>The part of it in the latest frame.</summary>
        public TimeSpan FrameTime => Duration(s.frame_ns);

        /// <summary>Of the latest run; 1 if it ended in its first frame.</summary>
        public long LatencyFrames => (long)s.latency_frames;
        public long MaxLatencyFrames => (long)s.max_latency_frames;
        public long MissedDeadlines => (long)s.missed_deadlines;

        /// <summary>Frames that its work took more than a tenth past their budget.</summary>
        public long Overruns => (long)s.overruns;

        /// <summary>Plans that were made other than by Prepare.</summary>
        public long Replans => (long)s.replans;
    }
}
