using System;
using System.Collections;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Threading;
using Hunch;
using static Testing;

internal static class RunTests
{
    public static void Models()
    {
        Check(Context.Version.Split('.').Length == 3 && Shared.Threads == 2 && Shared.CpuTarget != "");
        Sum.Save("été.hunch");
        using Model mapped = Model.Load("été.hunch", map: true), copy = Model.Load(mapped.ToBytes());
        Port x = copy.Inputs[0];
        Same((x.Name, x.Type, x.Shape, x.DimensionNames[0], x.IsState), "(x, Float32, [-1, 2], batch, False)");
        Same(copy.FindOutput("y").Labels, "Add été");
        Same(copy.GetMetadata()["licence"], "MIT");
        using Model runes = Model.Import(File.ReadAllBytes("runes.onnx"),
            new ImportOptions { Settings = File.ReadAllText("runes.onnx.import.json") });
        Same(runes.Outputs[0].Labels[0], "fire");
        Same(Fails("absent.hunch", () => Model.Load("absent.hunch")), "IO");
        Same(Fails("", () => Model.Import(new byte[] { 1, 2, 3 })), "BadFormat");
        Fails("zero character", () => Model.Load("sum.hunch\0"));
    }

    public static void LimitsHold()
    {
        var few = new Limits { Layers = 2 };
        Same((few.Layers, few.SubgraphDepth), "(2, 64)");
        Same(Fails("raise layers", () => Model.Load("sum.hunch", limits: few)), "LimitExceeded");
        Fails("raise layers", () => Model.Load(Sum.ToBytes(), few));
        Fails("raise layers", () => Model.Load(new MemoryStream(Sum.ToBytes()), limits: few));
        Fails("raise layers", () => Model.Import("runes.onnx", new ImportOptions { Limits = few }));
        using var context = new Context(new ContextOptions { Limits = few });
        Fails("raise layers", () => context.CreateWorker(Sum));
    }

    public static void Streams()
    {
        byte[] asset = Sum.ToBytes();
        var pack = new MemoryStream(asset.Concat(new byte[] { 42 }).ToArray());
        using Model whole = Model.Load(new MemoryStream(asset)), part = Model.Load(pack, asset.Length);
        Same((whole.Inputs.Count, part.Inputs.Count, pack.ReadByte()), "(2, 2, 42)");
        pack.Dispose();
        Throws<ObjectDisposedException>("", () => Model.Load(pack));
    }

    public static void InputsAndOutputs()
    {
        using CompiledModel compiled = Shared.Compile(Sum);
        using Worker worker = Shared.CreateWorker(compiled, new WorkerOptions { PlanInFrame = false });
        worker.Prepare(("x", new Shape(4, 2)), ("memory", new Shape(4, 2)));
        float[] memory = { 10, 20, 30, 40 }, y = new float[4];
        worker.SetInput("x", stackalloc float[] { 1, 2, 3, 4 });
        worker.BindInput<float>("memory", memory, new Shape(2, 2));
        worker.Run(tag: 7);
        TensorView<float> output = worker.GetOutput<float>("y");
        Same(output, "11 22 33 44");
        Same((output.Shape, output.Tag, output[3], output.DangerousGetSpan().ToArray()[0]), "([2, 2], 7, 44, 11)");
        worker.SetInput("x", output);
        worker.BindOutput<float>("y", y);
        GC.Collect();
        memory[0] = 100;
        worker.Run();
        Same(y, "111 42 63 84");

        Fails("its inputs are: 'x', 'memory'", () => worker.SetInput("z", y));
        string message = Throws<HunchException>("", () => worker.SetInput("x", new float[3])).Message;
        Check(message.StartsWith("input 'x' should be float32"), message);
        Fails("4 elements do not make", () => worker.SetInput("x", y, new Shape(9, 2)));
        Fails("do not make", () => worker.SetInput("x", new float[0], new Shape(1L << 32, 1L << 32)));
        Fails("holds Float32, not System.Int32", () => worker.GetOutput<int>("y"));
        Fails("holds Float32", () => worker.BindOutput<byte>("y", new byte[16]));
        Fails("no tensor holds", () => worker.SetInput<char>("x", new char[2]));
        Fails("but the span 3", () => worker.GetOutput<float>("y").CopyTo(new float[3]));
        Throws<IndexOutOfRangeException>("", () => _ = worker.GetOutput<float>("y")[4]);

        using Worker picker = Picker(1), failing = Picker(3);
        picker.Run();
        Same(picker.GetOutput<Float16>("picked")[0].Bits, "15360");
        Fails("only", () => failing.Run());
    }

    public static void Tensors()
    {
        using var owned = new Tensor<float>(new Shape(2), new[] { 1f, 2f });
        owned.Upload(new[] { 3f, 4f });
        owned.Reshape(new Shape(1, 2));
        using Worker worker = Accumulator();
        worker.SetInput("x", owned);
        worker.Schedule();
        using Tensor<float> output = worker.GetOutputTensor<float>("y"), requested = output.RequestReadback();
        Check(output.IsPending && requested.IsPending);
        Fails("pending", () => output.ToArray());
        using Tensor<float> clone = output.ReadbackAndClone();
        Same((output.Shape, output[1], requested[0]), "([1, 2], 4, 3)");
        worker.Dispose();
        Same(Fails("", () => output.ToArray()), "InvalidState");
        Same(clone.ToArray().Concat(requested.ToArray()), "3 4 3 4");
    }

    public static void StateAndTimings()
    {
        using Worker worker = Accumulator(new WorkerOptions { Profile = true, TraceSlices = 8 });
        worker.Run();
        var state = new byte[worker.StateSize];
        Check(worker.SaveState(state) == state.Length);
        Fails("", () => worker.SaveState(default));
        worker.RunInBackground();
        while (!worker.Poll()) Thread.Yield();
        Same(worker.GetOutput<float>("y"), "2 4");
        worker.ResetState();
        worker.Schedule();
        while (!worker.StepLayer()) { }
        Same(worker.GetOutput<float>("y"), "1 2");
        worker.Run();
        worker.RestoreState(state);
        worker.SetProfiling(false);
        worker.Run();
        Same(worker.GetOutput<float>("y"), "2 4");
        StepProfile step = worker.GetProfile()[0];
        Same((step.Type, step.Layers[0], step.Runs, step.Backend, worker.Stats.Runs), "(Add, only, 4, Cpu, 5)");
        Check(worker.GetTrace().Contains("traceEvents"));
    }

    public static void Images()
    {
        using Model model = Model.Load("flipper.hunch");
        using Worker worker = Shared.CreateWorker(model);
        byte[] source = Picture(1, 2), target = new byte[8];
        worker.SetImage("in", ImageView.Of(source, 1, 2));
        worker.BindImage("out", ImageView.Of(target, 1, 2));
        worker.Run();
        Same(target, "35 42 49 255 7 14 21 255");
        TextureOptions options = model.Inputs[0].GetTextureOptions();
        Check(options.FlipY && model.Outputs[0].GetTextureOptions() == null);
        options.FlipY = false;
        options.Swizzle = (Channel.Blue, Channel.Green, Channel.Red, Channel.None);
        worker.SetImage("in", ImageView.Of(source, 1, 2), options);
        worker.Run();
        Same(target, "21 14 7 255 49 42 35 255");
        Fails("needs 12 bytes, but this has 8", () => worker.SetImage("in", ImageView.Of(source, 1, 3)));
        Fails("needs 17 bytes", () => worker.SetImage("in", ImageView.Of(source, 3, 3, PixelFormat.Nv12)));
        Fails("", () => worker.BindImage("out", default));
    }

    public static void Coroutines()
    {
        using Model model = Model.Import("upscaler.onnx");
        using Worker worker = Shared.CreateWorker(model);
        var planes = new float[3 * 48 * 48];
        var shape = new Shape(1, 3, 48, 48);
        ImageMapping mapping = ImageView.Of(Picture(64, 64), 64, 64)
            .CopyToTensor<float>(planes, shape, new TextureOptions { Crop = (4, 6, 24, 24) });
        Check(mapping.ToImage(1, 2) == (4.5f, 7) && mapping.ToTensor(4.5f, 7) == (1, 2) && mapping.Width == 48);
        uint[] whole = new uint[96 * 96], sliced = new uint[96 * 96];
        worker.SetInput("image", planes, shape);
        worker.Run();
        ImageView.Of(whole, 96, 96).CopyFromTensor(worker.GetOutput<float>("upscaled"));
        worker.BindImage("upscaled", ImageView.Of(sliced, 96, 96));
        var progress = new List<float>();
        for (IEnumerator run = worker.RunSliced(0); run.MoveNext();) progress.Add(worker.Progress);
        Check(progress.Count(share => share > 0 && share < 1) > 3, "the run was not sliced");
        Check( sliced[0] != 0 && sliced.SequenceEqual(whole));
        IEnumerator cancelled = worker.RunSliced(0);
        worker.Cancel();
        Check(!cancelled.MoveNext());
    }

    public static void BackgroundLoadingAndWholeCrowds()
    {
        using Loading loading = Shared.LoadInBackground("sum.hunch");
        while (!loading.IsReady) System.Threading.Thread.Yield();
        Check(loading.Progress == 1);
        using CompiledModel compiled = loading.Take();
        Fails("taken already", () => loading.Take());

        using Worker worker = Shared.CreateWorker(compiled);
        worker.PrepareInBackground(("x", new Shape(4, 2)), ("memory", new Shape(4, 2)));
        worker.Finish();
        Fails("nowhere", () => worker.Prepare(("nowhere", new Shape(1))));

        using Batcher batcher =
            Shared.CreateBatcher(compiled, new BatcherOptions { Capacity = 2, State = { ("y", "memory") } });
        batcher.AddAgent(7);
        batcher.AddAgent(9);
        batcher.SubmitAll(new ulong[] { 9, 7 }, "x", new[] { 1f, 2f, 3f, 4f });
        batcher.Run();
        var results = new float[4];
        Check(batcher.ReadAll(new ulong[] { 7, 9 }, "y", results) == 2);
        Same(results, "3 4 1 2");
    }

    public static void BatchersAndSchedulers()
    {
        using var start = new Tensor<float>(new Shape(1, 2), new[] { 100f, 100f });
        using Batcher batcher = Shared.CreateBatcher(Sum, new BatcherOptions
        {
            Capacity = 2,
            State = { ("y", "memory") },
            Inputs = { ["memory"] = new BatchInput { Axis = 0, Example = start } },
        });
        using FrameScheduler scheduler = Shared.CreateScheduler();
        batcher.AddAgent(7);
        batcher.AddAgent(ulong.MaxValue);
        Fails("capacity is 2", () => batcher.AddAgent(1));
        int finished = 0;
        scheduler.Add(batcher, new ScheduleOptions
        {
            EveryNFrames = 2,
            OnStart = () =>
            {
                batcher.Submit(7, "x", new[] { 1f, 2f });
                if (finished > 0) batcher.Submit(ulong.MaxValue, "x", new[] { 10f, 20f });
                return true;
            },
            OnDone = () => ++finished,
        });
        for (int frame = 0; frame < 6; ++frame) scheduler.Tick(1000);
        TensorView<float> view = batcher.GetOutput<float>(7, "y");
        Same(new object[] { view, batcher.GetOutput<float>(ulong.MaxValue, "y") }, "103 106 120 140");
        Same((view.Tag, scheduler.Frame, scheduler.GetStats(batcher).Runs), "(5, 6, 3)");
        scheduler.Tick(1000);
        Fails("stale", () => view.ToArray());
        batcher.ResetAgent(7);
        batcher.RemoveAgent(ulong.MaxValue);
        Same(batcher.AgentCount, "1");
        scheduler.Remove(batcher);
        Fails("not in this scheduler", () => scheduler.Remove(batcher));
    }

    public static void ErrorsInsideATick()
    {
        FrameScheduler scheduler = null;
        void Tick(Worker worker, ScheduleOptions options)
        {
            scheduler = Shared.CreateScheduler();
            options.EveryNFrames = 1;
            scheduler.Add(worker, options);
            scheduler.Tick(1000);
        }
        Throws<TimeoutException>("no mana",
            () => Tick(Accumulator(), new ScheduleOptions { OnStart = () => throw new TimeoutException("no mana") }));
        Fails("only", () => Tick(Picker(3), new ScheduleOptions()));
        string heard = "";
        Tick(Picker(3), new ScheduleOptions { OnError = error => heard = error.Message });
        Check(heard.Contains("only"));
        Fails("from a callback", () => Tick(Accumulator(), new ScheduleOptions { OnDone = () => scheduler.Tick(1) }));

        Worker doomed = Accumulator();
        Tick(doomed, new ScheduleOptions { OnDone = doomed.Dispose });
        scheduler.Tick(1000);
        Tick(Accumulator(), new ScheduleOptions { OnDone = () => scheduler.Dispose() });
        Throws<ObjectDisposedException>("FrameScheduler", () => scheduler.Tick(1));
    }

    public static void HotReload()
    {
        Sum.Save("watched.hunch");
        using HotReloader reloader = Shared.CreateReloader("watched.hunch", intervalMilliseconds: 1);
        using Worker worker = Accumulator();
        void Reload(string path)
        {
            using (Model model = Model.Load(path)) model.Save("watched.hunch");
            Check(SpinWait.SpinUntil(() => reloader.Update(worker), 60_000), "nothing was reloaded");
        }
        worker.Run();
        worker.Run();
        Fails("values", () => Reload("picker.hunch"));
        Reload("product.hunch");
        worker.Run();
        Same(new object[] { worker.GetOutput<float>("y"), worker.Outputs[0].Labels[0] }, "2 8 Mul");
    }

    public static void OpenCL()
    {
        using var lacking = new Context(new ContextOptions { OpenCLDevice = "no such device" });
        using Worker fallen = lacking.CreateWorker(Sum,
            new WorkerOptions { Backend = Backend.OpenCL, Fallbacks = { Backend.Reference } });
        Same(fallen.Stats.Backend, "Reference");
        IReadOnlyList<Device> devices;
        try
        {
            devices = Device.List();
        }
        catch (HunchException) when (Environment.GetEnvironmentVariable("CI") != "true")
        {
            return;
        }
        Device device = Shared.OpenDevice();
        Check(devices.Any(d => d.Id == device.Id && d.Name == device.Name) && device.Queue != IntPtr.Zero);

        var options = new WorkerOptions { Backend = Backend.OpenCL };
        using Worker first = Accumulator(options), second = Shared.CreateWorker(Sum, options);
        first.KeepOnDevice("y");
        IntPtr done = first.Enqueue();
        second.BindDeviceInput("x", first.GetDeviceOutput("y"));
        second.SetInput("memory", new[] { 10f, 20f });
        Check(second.Enqueue(after: done) != IntPtr.Zero);
        second.Finish();
        Same(second.GetOutput<float>("y"), "11 22");
        DeviceImages(options);
    }

    private static void DeviceImages(WorkerOptions options)
    {
        // A worker's output serves as the game's buffer: two RGBA pixels, one above the other.
        using Model model = Model.Load("flipper.hunch");
        using Worker lender = Shared.CreateWorker(Sum, options), reader = Shared.CreateWorker(Sum, options),
            flipper = Shared.CreateWorker(model, options);
        lender.SetInput("x", new float[] { 1, 2, 3, 1, 5, 6, 7, 1 });
        lender.SetInput("memory", new float[8]);
        lender.Run();
        DeviceTensor buffer = lender.GetDeviceOutput("y");
        var image = new DeviceImage(buffer.Buffer, 1, 2, PixelFormat.Rgba32F, offset: buffer.Offset);
        var unconverted = new TextureOptions { ImageSpace = ColorEncoding.Srgb };
        Check(flipper.BindDeviceInput("in", image, unconverted).Height == 2);
        flipper.Run();
        Same(flipper.GetOutput<float>("out"), "5 1 6 2 7 3");

        flipper.SetInput("in", new float[] { 9, 4, 8, 3, 7, 2 }, new Shape(1, 3, 2, 1));
        flipper.BindDeviceOutput("out", image, unconverted);
        flipper.Run();
        reader.BindDeviceInput("x", buffer);
        reader.SetInput("memory", new float[8]);
        reader.Run();
        Same(reader.GetOutput<float>("y"), "9 8 7 1 4 3 2 1");

        flipper.BindDeviceOutput("out", buffer.Buffer, buffer.Offset);
        flipper.Run();
        reader.Run();
        Same(reader.GetOutput<float>("y"), "9 4 8 3 7 2 2 1");
    }
}
