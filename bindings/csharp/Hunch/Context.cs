#nullable enable
using System;
using System.Runtime.InteropServices;
using Hunch.Interop;
using static Hunch.Interop.Calls;
using static Hunch.Interop.Native;

namespace Hunch
{
    /// <summary>For a new <see cref="Context"/>.</summary>
    public sealed class ContextOptions
    {
        /// <summary>For one run, the calling one included. 0: one per hardware thread.</summary>
        public int Threads { get; set; } = 1;

        /// <summary>
        /// Hears of what costs time, such as a new plan, on any thread. It must not call Hunch, what
        /// it throws is lost, and what it captures lives until all that uses the context is freed.
        /// </summary>
        public Action<LogLevel, string>? Log { get; set; }

        /// <summary>An index into <see cref="Device.List"/>, or a part of a name. Null: the best.</summary>
        public string? OpenCLDevice { get; set; }

        /// <summary>The game's own cl_context.</summary>
        public IntPtr OpenCLContext { get; set; }

        /// <summary>The game's own cl_command_queue: in order, and with profiling enabled.</summary>
        public IntPtr OpenCLQueue { get; set; }

        /// <summary>Where built programs and tuning are kept. Null: in the user's cache folder.</summary>
        public string? OpenCLCacheFolder { get; set; }
        public bool OpenCLUseCache { get; set; } = true;

        /// <summary>For all that is compiled, run and reloaded in the context. Null: the defaults.</summary>
        public Limits? Limits { get; set; }
    }

    /// <summary>The threads and the GPU that workers share. Any number of threads may use it.</summary>
    public sealed unsafe partial class Context : HunchObject
    {
        private static readonly hunch_context_options_log LogCallback = OnLog;
        private static readonly hunch_context_options_release ReleaseCallback = OnRelease;

        public Context(ContextOptions? options = null) : base(Create(options ?? new ContextOptions())) { }

        /// <summary>Of the native library: "1.2.3".</summary>
        public static string Version => Text(hunch_version());

        public int Threads => Describe().Threads;

        /// <summary>The vector kernels in use, such as "avx512", "avx2_vnni" or "neon".</summary>
        public string CpuTarget => Describe().CpuTarget;

        /// <summary>Optimises a model once, for any number of workers.</summary>
        public CompiledModel Compile(Model model, Backend backend = Backend.Cpu)
        {
            using var self = Handle.Use();
            using var source = model.Handle.Use();
            ulong program;
            Check(hunch_program_create(self, source, (int)backend, &program));
            return new CompiledModel(program);
        }

        /// <summary>Loads a .hunch asset and compiles it on a task.</summary>
        public Loading LoadInBackground(string path, Backend backend = Backend.Cpu, Limits? limits = null)
        {
            using var self = Handle.Use();
            hunch_limits bounds = Limits.ToNative(limits);
            hunch_load_options options = Model.LoadOptions(&bounds);
            ulong loading;
            fixed (byte* name = Utf8(path)) Check(hunch_loading_start(self, name, &options, (int)backend, &loading));
            return new Loading(loading);
        }

        public Worker CreateWorker(Model model, WorkerOptions? options = null) => WorkerOf(model, options);
        public Worker CreateWorker(CompiledModel model, WorkerOptions? options = null) => WorkerOf(model, options);

        /// <summary>It comes prepared for every number of agents up to its capacity.</summary>
        public Batcher CreateBatcher(Model model, BatcherOptions options) => BatcherOf(model, options);
        public Batcher CreateBatcher(CompiledModel model, BatcherOptions options) => BatcherOf(model, options);

        public FrameScheduler CreateScheduler()
        {
            using var self = Handle.Use();
            ulong scheduler;
            Check(hunch_scheduler_create(self, &scheduler));
            return new FrameScheduler(scheduler);
        }

        /// <summary>Make it before loading the asset: what the file holds now counts as loaded.</summary>
        public HotReloader CreateReloader(string path, double? intervalMilliseconds = null)
        {
            using var self = Handle.Use();
            hunch_reloader_options options;
            Check(hunch_reloader_options_init(&options, SizeOf<hunch_reloader_options>()));
            if (intervalMilliseconds is { } interval) options.interval_ns = Nanoseconds(interval);
            ulong reloader;
            fixed (byte* name = Utf8(path)) Check(hunch_reloader_create(self, name, &options, &reloader));
            return new HotReloader(reloader);
        }

        private Worker WorkerOf(PortOwner model, WorkerOptions? given)
        {
            using var self = Handle.Use();
            using var source = model.Handle.Use();
            hunch_worker_options options = (given ?? new WorkerOptions()).ToNative();
            ulong worker;
            Check(hunch_worker_create(self, source, &options, &worker));
            return new Worker(worker);
        }

        private Batcher BatcherOf(PortOwner model, BatcherOptions options)
        {
            using var self = Handle.Use();
            return new Batcher(self, model, options);
        }

        private (int Threads, string CpuTarget) Describe()
        {
            using var self = Handle.Use();
            int threads;
            byte* target;
            Check(hunch_context_describe(self, &threads, &target));
            return (threads, Text(target));
        }

        private static ulong Create(ContextOptions given)
        {
            hunch_context_options options;
            Check(hunch_context_options_init(&options, SizeOf<hunch_context_options>()));
            hunch_limits limits = Limits.ToNative(given.Limits);
            options.limits = &limits;
            fixed (byte* device = Utf8(given.OpenCLDevice), cache = Utf8(given.OpenCLCacheFolder))
            {
                options.threads = given.Threads;
                options.opencl_device = device;
                options.opencl_context = (void*)given.OpenCLContext;
                options.opencl_queue = (void*)given.OpenCLQueue;
                options.opencl_cache_folder = cache;
                options.opencl_use_cache = given.OpenCLUseCache ? 1 : 0;
                if (given.Log != null)
                {
                    options.log = Marshal.GetFunctionPointerForDelegate(LogCallback);
                    options.release = Marshal.GetFunctionPointerForDelegate(ReleaseCallback);
                    options.log_user = options.release_user = (void*)(IntPtr)GCHandle.Alloc(given.Log);
                }
                ulong context;
                int status = hunch_context_create(&options, &context);
                if (status != HUNCH_OK && options.log_user != null) OnRelease(options.log_user);
                Check(status);
                return context;
            }
        }

        [MonoPInvokeCallback(typeof(hunch_context_options_log))]
        private static void OnLog(int level, byte* message, void* user)
        {
            try
            {
                var log = (Action<LogLevel, string>)GCHandle.FromIntPtr((IntPtr)user).Target!;
                log((LogLevel)level, Text(message));
            }
            catch (Exception)
            {
                // It cannot pass through native code, and this thread may be none of the game's.
            }
        }

        [MonoPInvokeCallback(typeof(hunch_context_options_release))]
        private static void OnRelease(void* user) => GCHandle.FromIntPtr((IntPtr)user).Free();
    }
}
