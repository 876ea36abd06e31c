#nullable enable
using System;
using System.Collections.Generic;
using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;
using Hunch.Interop;
using static Hunch.Interop.Calls;
using static Hunch.Interop.Native;

namespace Hunch
{
    /// <summary>
    /// A runner's claim on a scheduler. The callbacks run inside Tick, out of its budget. What one
    /// throws, Tick throws once the frame's work is done.
    /// </summary>
    public sealed unsafe class ScheduleOptions
    {
        private hunch_schedule_options o;

        public ScheduleOptions()
        {
            hunch_schedule_options defaults;
            Check(hunch_schedule_options_init(&defaults, SizeOf<hunch_schedule_options>()));
            o = defaults;
        }

        /// <summary>Higher goes first.</summary>
        public int Priority { get => o.priority; set => o.priority = value; }

        /// <summary>The frames that a run may take, counting its first; 0: any number.</summary>
        public int DeadlineFrames { get => o.deadline_frames; set => o.deadline_frames = value; }

        /// <summary>Start a run so often. 0: only work on the runs that the game schedules.</summary>
        public int EveryNFrames { get => o.every_n_frames; set => o.every_n_frames = value; }

        /// <summary>A run that got no time for so many frames in a row goes before all others.</summary>
        public int MaxWaitFrames { get => o.max_wait_frames; set => o.max_wait_frames = value; }

        /// <summary>The place to set inputs. False puts the run off to the next frame.</summary>
        public Func<bool>? OnStart { get; set; }

        /// <summary>A run has finished.</summary>
        public Action? OnDone { get; set; }

        /// <summary>A run has failed. Without this, Tick throws the error.</summary>
        public Action<HunchException>? OnError { get; set; }

        internal hunch_schedule_options ToNative() => o;
    }

    /// <summary>
    /// Shares one budget per frame between workers and batchers, which it keeps alive until they
    /// are removed or disposed. One thread at a time may use it, and Tick uses all of them.
    /// </summary>
    public sealed unsafe class FrameScheduler : HunchObject
    {
        private static readonly hunch_schedule_options_on_start StartCallback = OnStart;
        private static readonly hunch_schedule_options_on_done DoneCallback = OnDone;

        // Callbacks find their entry through this and a key. A GCHandle would instead keep whatever
        // they capture, the scheduler included, from ever being collected.
        [ThreadStatic] private static FrameScheduler? ticking;

        private readonly List<Entry> entries = new List<Entry>();
        private readonly Dictionary<int, Entry> byKey = new Dictionary<int, Entry>();
        private readonly List<Handle.Lease> leases = new List<Handle.Lease>();
        private ExceptionDispatchInfo? failure;
        private int keys;
        private bool inTick;

        internal FrameScheduler(ulong handle) : base(handle) { }

        /// <summary>The number of the present or latest frame. The first is 1.</summary>
        public ulong Frame
        {
            get
            {
                using var self = Handle.Use();
                ulong frame;
                Check(hunch_scheduler_frame(self, &frame));
                return frame;
            }
        }

        /// <summary>The runner must be of the scheduler's context.</summary>
        public void Add(Runner runner, ScheduleOptions? options = null)
        {
            using var self = Handle.Use();
            using var added = runner.Handle.Use();
            options ??= new ScheduleOptions();
            var entry = new Entry(runner, options, ++keys);
            hunch_schedule_options native = options.ToNative();
            native.on_start = Marshal.GetFunctionPointerForDelegate(StartCallback);
            native.on_done = Marshal.GetFunctionPointerForDelegate(DoneCallback);
            native.user = (void*)entry.Key;
            ulong id;
            Check(hunch_scheduler_add(self, added, &native, &id));
            entry.Id = id;
            entries.Add(entry);
            byKey.Add(entry.Key, entry);
            if (leases.Capacity < entries.Count) leases.Capacity = entries.Capacity;
        }

        /// <summary>A run that is under way stays so.</summary>
        public void Remove(Runner runner)
        {
            using var self = Handle.Use();
            using var removed = runner.Handle.Use();
            Entry entry = Find(runner);
            Check(hunch_scheduler_remove(self, entry.Id));
            Forget(entry);
        }

        /// <summary>One frame: starts the runs that are due, and works on all for about that long.</summary>
        public void Tick(double milliseconds)
        {
            using var self = Handle.Use();
            if (inTick) throw new HunchException(ErrorCode.InvalidState, "cannot tick from a callback");
            FrameScheduler? outer = ticking;
            try
            {
                (inTick, ticking, failure) = (true, this, null);
                for (int i = entries.Count - 1; i >= 0; --i)
                {
                    Entry entry = entries[i];
                    if (entry.Runner.Handle.IsDisposed) Forget(entry);
                    else leases.Add(entry.Runner.Handle.Use());
                }
                Check(hunch_scheduler_tick(self, Nanoseconds(milliseconds)));
                failure?.Throw();
            }
            finally
            {
                (inTick, ticking, failure) = (false, outer, null);
                foreach (Handle.Lease lease in leases) lease.Dispose();
                leases.Clear();
            }
        }

        public ScheduleStats GetStats(Runner runner)
        {
            using var self = Handle.Use();
            using var asked = runner.Handle.Use();
            hunch_schedule_stats stats;
            Check(hunch_scheduler_stats(self, Find(runner).Id, &stats, SizeOf<hunch_schedule_stats>()));
            return new ScheduleStats(stats);
        }

        private Entry Find(Runner runner)
        {
            foreach (Entry entry in entries)
            {
                if (entry.Runner == runner) return entry;
            }
            throw Invalid("the runner is not in this scheduler");
        }

        private void Forget(Entry entry)
        {
            entries.Remove(entry);
            byKey.Remove(entry.Key);
        }

        /// <summary>Null if a callback has disposed the runner or the scheduler meanwhile.</summary>
        private Entry? Listening(void* key) =>
            byKey.TryGetValue((int)key, out Entry? entry) && !entry.Runner.Handle.IsDisposed &&
            !Handle.IsDisposed ? entry : null;

        [MonoPInvokeCallback(typeof(hunch_schedule_options_on_start))]
        private static int OnStart(void* key)
        {
            FrameScheduler scheduler = ticking!;
            try
            {
                return scheduler.Listening(key) is { } entry && entry.OnStart?.Invoke() != false ? 1 : 0;
            }
            catch (Exception exception)
            {
                scheduler.failure ??= ExceptionDispatchInfo.Capture(exception);
                return 0;
            }
        }

        [MonoPInvokeCallback(typeof(hunch_schedule_options_on_done))]
        private static void OnDone(int status, byte* message, void* key)
        {
            FrameScheduler scheduler = ticking!;
            try
            {
                if (scheduler.byKey.TryGetValue((int)key, out Entry? ended)) ended.Runner.OutdateViews();
                if (!(scheduler.Listening(key) is { } entry)) return;
                if (status == HUNCH_OK)
                {
                    entry.OnDone?.Invoke();
                    return;
                }
                var error = new HunchException((ErrorCode)status, Text(message));
                (entry.OnError ?? throw error).Invoke(error);
            }
            catch (Exception exception)
            {
                scheduler.failure ??= ExceptionDispatchInfo.Capture(exception);
            }
        }

        private sealed class Entry
        {
            public readonly Runner Runner;
            public readonly int Key;
            public readonly Func<bool>? OnStart;
            public readonly Action? OnDone;
            public readonly Action<HunchException>? OnError;
            public ulong Id;

            public Entry(Runner runner, ScheduleOptions options, int key) =>
                (Runner, Key, OnStart, OnDone, OnError) =
                    (runner, key, options.OnStart, options.OnDone, options.OnError);
        }
    }
}
