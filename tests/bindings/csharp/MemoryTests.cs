using System;
using System.Collections;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using Hunch;
using static Testing;

internal static class MemoryTests
{
    public static void TenThousandFramesMakeNoGarbage()
    {
        using Model flipper = Model.Load("flipper.hunch");
        using Worker policy = Accumulator(), filter = Shared.CreateWorker(flipper);
        using Batcher crowd = Shared.CreateBatcher(
            Sum, new BatcherOptions { Capacity = 8, State = { ("y", "memory") } });
        using FrameScheduler scheduler = Shared.CreateScheduler();
        using HotReloader reloader = Shared.CreateReloader("sum.hunch");
        float[] observation = { 1, 2 }, action = new float[2];
        byte[] pixels = Picture(8, 8), shown = Picture(8, 8), state = new byte[policy.StateSize];
        var options = new TextureOptions();
        double total = 0;
        for (ulong agent = 0; agent < 8; ++agent) crowd.AddAgent(agent);
        scheduler.Add(crowd, new ScheduleOptions
        {
            EveryNFrames = 1,
            OnStart = () =>
            {
                for (ulong agent = 0; agent < 8; ++agent) crowd.Submit(agent, "x", observation);
                return true;
            },
            OnDone = () => total += crowd.GetOutput<float>(7, "y")[0],
        });

        void Frame()
        {
            reloader.Update(policy);
            policy.SetInput("x", observation);
            policy.Schedule();
            while (!policy.Step(1)) { }
            policy.GetOutput<float>("y").CopyTo(action);
            policy.RestoreState(state.AsSpan(0, policy.SaveState(state)));
            options.Crop = (0, 0, 8, 8);
            total += filter.SetImage("in", ImageView.Of(pixels, 8, 8), options).ToImage(0, 0).X;
            filter.BindImage("out", ImageView.Of(shown, 8, 8));
            for (IEnumerator run = filter.RunSliced(1); run.MoveNext();) { }
            crowd.RemoveAgent(0);
            crowd.AddAgent(0);
            scheduler.Tick(60_000);
            total += policy.Stats.FallbackLayers + scheduler.GetStats(crowd).Failures;
        }

        Frame();
        long before = GC.GetAllocatedBytesForCurrentThread();
        for (int frame = 0; frame < 10_000; ++frame) Frame();
        long garbage = GC.GetAllocatedBytesForCurrentThread() - before;
        Same((garbage, action[1], total), "(0, 20002, 50015001)");
        GC.KeepAlive(new object());
        Check(GC.GetAllocatedBytesForCurrentThread() > before, "this runtime does not count allocations");
    }

    public static void StaleViewsAndDisposedObjectsThrow()
    {
        Worker worker = Accumulator();
        foreach (Action outdate in new Action[]
        {
            () => worker.Run(),
            () => worker.Prepare(),
            () => { worker.Schedule(); worker.Step(60_000); },
            () => { worker.Schedule(); worker.GetOutputTensor<float>("y").Complete(); },
            () => { worker.RunInBackground(); while (!worker.Poll()) Thread.Yield(); },
        })
        {
            worker.Run();
            TensorView<float> stale = worker.GetOutput<float>("y");
            outdate();
            Fails("stale", () => _ = stale[0]);
            Fails("stale", () => stale.DangerousGetSpan());
            Fails("stale", () => worker.SetInput("x", stale));
        }
        Fails("stale", () => default(TensorView<float>).ToArray());

        TensorView<float> view = worker.GetOutput<float>("y");
        worker.Schedule();
        Check(view[0] > 0);
        worker.Dispose();
        worker.Dispose();
        Throws<ObjectDisposedException>("Worker", () => view.ToArray());
        Throws<ObjectDisposedException>("Worker", () => worker.Step(1));
        Throws<ObjectDisposedException>("Worker", () => Shared.CreateScheduler().Add(worker));
    }

    public static void DisposingDuringACallOnAnotherThreadIsSafe()
    {
        for (int round = 0; round < 20; ++round)
        {
            Worker worker = Accumulator();
            using var running = new ManualResetEventSlim();
            var thread = new Thread(() => Throws<ObjectDisposedException>("", () =>
            {
                for (;; running.Set())
                {
                    worker.Run();
                    _ = worker.GetOutput<float>("y")[1];
                }
            }));
            thread.Start();
            running.Wait();
            worker.Dispose();
            thread.Join();
        }
    }

    public static void FinalisersFreeEverything()
    {
        var freed = new List<WeakReference>();
        var views = new List<TensorView<float>>();
        int logged = 0;
        // On a thread of its own, since Mono keeps whatever a stack seems to point to.
        var thread = new Thread(() =>
        {
            for (int i = 0; i < 40; ++i)
            {
                var x = new float[] { i, 0 };
                Action<LogLevel, string> log = (level, message) => Interlocked.Add(ref logged, x.Length);
                var context = new Context(new ContextOptions { Log = log });
                Worker worker = context.CreateWorker(Model.Load("sum.hunch"));
                worker.BindInput<float>("x", x, new Shape(1, 2));
                worker.SetInput("memory", new[] { 0f, 1f });
                worker.Run();
                if (i % 2 == 0) views.Add(worker.GetOutput<float>("y"));
                else freed.AddRange(new[] { new WeakReference(x), new WeakReference(log) });
                Schedule(context.CreateScheduler(), worker);
                worker.RunInBackground();
                worker.GetOutputTensor<float>("y");
                GC.Collect(0);
            }
        });
        thread.Start();
        thread.Join();
        for (int round = 0; round < 3; ++round)
        {
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
        Same(freed.Count(reference => reference.IsAlive), "0");
        Same(views.Select(view => view[0]).Sum(), "380");
        Check(logged > 0, "the log heard nothing");
    }

    private static void Schedule(FrameScheduler scheduler, Worker worker) =>
        scheduler.Add(worker, new ScheduleOptions { OnDone = () => scheduler.Remove(worker) });
}
