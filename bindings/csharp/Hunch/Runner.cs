#nullable enable
using System;
using System.Collections;
using System.Collections.Generic;
using Hunch.Interop;
using static Hunch.Interop.Calls;
using static Hunch.Interop.Native;

namespace Hunch
{
    /// <summary>
    /// A worker or a batcher. One thread at a time may use it. After a run fails it is idle, with
    /// the outputs and state of the last run that finished.
    /// </summary>
    public abstract unsafe class Runner : PortOwner
    {
        private readonly Slices slices;

        private protected Runner(ulong handle) : base(handle) => slices = new Slices(this);

        /// <summary>No run is under way.</summary>
        public bool IsIdle
        {
            get
            {
                using var self = Handle.Use();
                int idle;
                Check(hunch_progress(self, &idle, null));
                return idle != 0;
            }
        }

        /// <summary>The estimated share of the run that is done, from 0 to 1.</summary>
        public float Progress
        {
            get
            {
                using var self = Handle.Use();
                float share;
                Check(hunch_progress(self, null, &share));
                return share;
            }
        }

        public RunnerStats Stats
        {
            get
            {
                using var self = Handle.Use();
                hunch_stats stats;
                Check(hunch_get_stats(self, &stats, SizeOf<hunch_stats>()));
                return new RunnerStats(stats);
            }
        }

        /// <summary>The bytes that <see cref="SaveState"/> needs now.</summary>
        public int StateSize
        {
            get
            {
                using var self = Handle.Use();
                nuint size;
                Check(hunch_save_state(self, null, 0, &size));
                return checked((int)size);
            }
        }

        /// <summary>Changes whenever the memory of an output may.</summary>
        internal long OutputVersion { get; private set; }

        /// <summary>Runs to the end, now. The tag comes back with the outputs.</summary>
        public void Run(ulong tag = 0)
        {
            using var self = Handle.Use();
            Check(Outdating(hunch_run(self, tag)));
        }

        /// <summary>Starts a run on the present inputs, and does none of its work yet.</summary>
        public void Schedule(ulong tag = 0)
        {
            using var self = Handle.Use();
            Check(hunch_schedule(self, tag));
        }

        /// <summary>Works on the run for about that long. True from the call that ends it.</summary>
        public bool Step(double milliseconds)
        {
            using var self = Handle.Use();
            int done;
            return Ended(hunch_step(self, Nanoseconds(milliseconds), &done), done);
        }

        /// <summary>
        /// Schedules a run for a coroutine: <c>yield return worker.RunSliced(2)</c>. Each MoveNext is
        /// a step, until the run has ended or is cancelled. Every call returns the same object.
        /// </summary>
        public IEnumerator RunSliced(double millisecondsPerStep, ulong tag = 0)
        {
            Schedule(tag);
            slices.Milliseconds = millisecondsPerStep;
            return slices;
        }

        /// <summary>Does the rest of the run now, or waits for it. Does nothing when idle.</summary>
        public void Finish()
        {
            if (IsIdle) return;
            using var self = Handle.Use();
            Check(Outdating(hunch_finish(self)));
        }

        /// <summary>Drops the run.</summary>
        public void Cancel()
        {
            using var self = Handle.Use();
            Check(hunch_cancel(self));
        }

        /// <summary>Writes what is fed back, and the random streams. Returns the bytes written.</summary>
        public int SaveState(Span<byte> buffer)
        {
            using var self = Handle.Use();
            nuint size;
            byte none; // a null buffer would only ask for the size
            fixed (byte* data = buffer)
            {
                Check(hunch_save_state(self, data != null ? data : &none, (nuint)buffer.Length, &size));
            }
            return (int)size;
        }

        /// <summary>A state that is damaged, or of another model, is refused and changes nothing.</summary>
        public void RestoreState(ReadOnlySpan<byte> state)
        {
            using var self = Handle.Use();
            fixed (byte* data = &First(state))
            {
                Check(Outdating(hunch_restore_state(self, data, (nuint)state.Length)));
            }
        }

        /// <summary>The steps of the latest run, with times if profiling is on. Allocates.</summary>
        public IReadOnlyList<StepProfile> GetProfile()
        {
            using var self = Handle.Use();
            nuint count;
            Check(hunch_take_profile(self, &count));
            var steps = new StepProfile[count];
            for (int i = 0; i < steps.Length; ++i)
            {
                hunch_step_profile step;
                Check(hunch_get_profile(self, (nuint)i, &step, SizeOf<hunch_step_profile>()));
                steps[i] = new StepProfile(&step);
            }
            return steps;
        }

        /// <summary>JSON for Perfetto; see <see cref="WorkerOptions.TraceSlices"/>. Allocates.</summary>
        public string GetTrace()
        {
            using var self = Handle.Use();
            byte* json;
            Check(hunch_take_trace(self, &json));
            return Text(json);
        }

        /// <summary>Returns the tag. A worker has no agents.</summary>
        internal abstract ulong ReadOutput(ulong agent, int binding, hunch_view* view);

        /// <summary>The same as floats. With none to write, it only describes them.</summary>
        internal abstract ulong ReadFloats(ulong agent, int binding, float* floats, int capacity, hunch_view* view);

        internal void OutdateViews() => ++OutputVersion;

        /// <summary>Passes on the status of a call that may have moved outputs, even if it failed.</summary>
        private protected int Outdating(int status)
        {
            OutdateViews();
            return status;
        }

        private protected bool Ended(int status, int done)
        {
            Check(status);
            if (done != 0) OutdateViews();
            return done != 0;
        }

        private sealed class Slices : IEnumerator
        {
            private readonly Runner runner;

            public Slices(Runner runner) => this.runner = runner;

            public double Milliseconds { get; set; }
            public object? Current => null;

            public bool MoveNext() => !runner.IsIdle && !runner.Step(Milliseconds);
            public void Reset() => throw new NotSupportedException();
        }
    }
}
