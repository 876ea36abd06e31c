using System;
using System.Collections;
using System.Linq;
using System.Threading;
using Hunch;
using static Testing;

/// <summary>What a program gets that leaves options alone, or sets only some.</summary>
internal static class DefaultsTests
{
    public static void TextureOptionsOverrideTheAssets()
    {
        using Worker worker = WorkerOf("normalizer");
        double[] Sees(TextureOptions options)
        {
            worker.SetImage("in", ImageView.Of(new byte[] { 64, 192 }, 1, 2, PixelFormat.R8), options);
            return Rounded(Run(worker).Where((value, index) => index % 2 == 0).ToArray());
        }
        Same(new[] { Sees(null), Sees(new TextureOptions()) }, "1 2 4 1 2 4");
        Same(Sees(worker.Inputs[0].GetTextureOptions()), "1 2 4");
        Same(Sees(new TextureOptions { FlipY = false }), "-1 -2 -4");
        Same(Sees(new TextureOptions { Mean = (0, 0, 0, 0) }), "3 6 12");

        var unset = new TextureOptions();
        Same((unset.FlipY, unset.Fit, unset.CropAngle, unset.Deviation, unset.Fill),
            "(False, Stretch, 0, (1, 1, 1, 1), (0, 0, 0, 1))");
    }

    /// <summary>The calls of the manual's Unity example.</summary>
    public static void FlippingKeepsTheAssetsNormalisation()
    {
        using Worker worker = WorkerOf("normalizer");
        var flipped = new TextureOptions { FlipY = true };
        worker.SetImage("in", ImageView.Of(new[] { 0xff404040 }, 1, 1), flipped);
        worker.BindImage("out", ImageView.Of(new uint[1], 1, 1), flipped);
        worker.Prepare();
        for (IEnumerator run = worker.RunSliced(2); run.MoveNext();) { }
        Same(Rounded(worker.GetOutput<float>("out").ToArray()), "-1 -2 -4");
    }

    public static void PixelsOfFloatsAreLinearRgba()
    {
        using Worker worker = WorkerOf("flipper");
        worker.SetImage("in", ImageView.Of(new[] { 0.214f, 0, 1, 1 }, 1, 1), worker.Inputs[0].GetTextureOptions());
        Same(Rounded(Run(worker)), "0.5 0 1");
        var colours = new[] { new Colour { R = 0.214f, G = 0, B = 1, A = 1 } };
        worker.SetImage("in", ImageView.Of(colours, 1, 1), new TextureOptions { ImageSpace = ColorEncoding.Srgb });
        Same(Rounded(Run(worker)), "0.21 0 1");
    }

    public static void QuantisedPortsTakeAndGiveFloats()
    {
        using Worker worker = WorkerOf("quantized"), next = Shared.CreateWorker(Sum);
        Port port = worker.FindOutput("PartitionedCall:0");
        Quantization quantization = port.Quantization;
        Same(new object[] { port.Name, port.Tensor, quantization.Scales, quantization.ZeroPoints },
            "out PartitionedCall:0 0.5 3");
        Check(quantization.Axis == null && Sum.Inputs[0].Quantization == null);
        worker.SetInput("serving_default_in:0", new[] { 1.4f, -1000 });
        worker.Run(tag: 9);
        TensorView<float> real = worker.GetOutput<float>("out");
        Same(new object[] { real, real[1], real.Shape, real.Tag }, "1.5 -65.5 -65.5 [1, 2] 9");
        Same(worker.GetOutput<sbyte>("out").ToArray(), "6 -128");
        Fails("but the span 1", () => real.CopyTo(new float[1]));
        next.SetInput("x", real);
        next.SetInput("memory", new float[2]);
        Same(Run(next), "1.5 -65.5");

        using Worker picker = Picker(1);
        Same(Run(picker), "1");

        using Worker camera = WorkerOf("quantized_image");
        sbyte Stored(TextureOptions options)
        {
            camera.SetImage("in", ImageView.Of(new byte[] { 255 }, 1, 1, PixelFormat.R8), options);
            camera.Run();
            return camera.GetOutput<sbyte>("out")[0];
        }
        Same(Stored(camera.Inputs[0].GetTextureOptions()), "127");
        Same(Stored(new TextureOptions { Scale = 1 }), "14");
    }

    public static void AgentsReadTheirOwnFloatsWithNoGarbage()
    {
        using Model model = Model.Load("quantized.hunch");
        using Batcher batcher = Shared.CreateBatcher(model, new BatcherOptions { Capacity = 2 });
        batcher.AddAgent(0);
        batcher.AddAgent(1);
        float[] observation = new float[2];
        void Frame(int frame)
        {
            for (ulong agent = 0; agent < 2; ++agent)
            {
                observation[0] = frame % 16 + agent * 0.5f;
                batcher.Submit(agent, "in", observation);
            }
            batcher.Run();
            TensorView<float> first = batcher.GetOutput<float>(0, "out"), second = batcher.GetOutput<float>(1, "out");
            Check(first[0] == frame % 16 && second[0] == first[0] + 0.5f);
        }
        Frame(0);
        long before = GC.GetAllocatedBytesForCurrentThread();
        for (int frame = 1; frame < 1000; ++frame) Frame(frame);
        long garbage = GC.GetAllocatedBytesForCurrentThread() - before;
        Check(garbage == 0, $"{garbage} bytes of garbage");
    }

    public static void AReloadWithAnotherScaleKeepsWhatValuesMean()
    {
        using (Model model = Model.Load("quantized.hunch")) model.Save("rescaled.hunch");
        using HotReloader reloader = Shared.CreateReloader("rescaled.hunch", intervalMilliseconds: 1);
        using Worker worker = WorkerOf("rescaled");
        worker.SetInput("in", new[] { 1.5f, -2 });
        Same(Run(worker), "1.5 -2");
        using (Model model = Model.Load("requantized.hunch")) model.Save("rescaled.hunch");
        Check(SpinWait.SpinUntil(() => reloader.Update(worker), 60_000), "nothing was reloaded");
        Same(Run(worker), "1.5 -2");
        worker.SetInput("in", new[] { 1.25f, -2 });
        Same(new object[] { Run(worker), worker.Outputs[0].Quantization.Scales }, "1.25 -2 0.25");
    }

    public static void ImportingAppliesTheSettingsBesideTheFile()
    {
        using Model runes = Model.Import("runes.onnx");
        using Model bare = Model.Import("runes.onnx", new ImportOptions { Settings = "{}" });
        Same((runes.Outputs[0].Labels[3], bare.Outputs[0].Labels.Count), "(ward, 0)");
    }

    public static void ASignatureIsChosenAndNamesThePorts()
    {
        Fails("drive", () => Model.Import("two_signatures.tflite"));
        using Model model = Model.Import("two_signatures.tflite", new ImportOptions { Signature = "rest" });
        Same((model.Inputs[0].Name, model.Inputs[0].Tensor), "(x, rest_x:0)");
    }

    public static void WorkersWithNoSeedDrawApart()
    {
        static float Draw(WorkerOptions options)
        {
            using Worker worker = WorkerOf("noise", options);
            worker.SetInput("in", new float[2]);
            return Run(worker)[0];
        }
        Check(Draw(null) != Draw(null) && new WorkerOptions().Seed == 0);
        Check(Draw(new WorkerOptions { Seed = 0 }) == Draw(new WorkerOptions { Seed = 0 }));
    }

    public static void WorkersConnect()
    {
        foreach (Action<Worker, Worker> connect in new Action<Worker, Worker>[]
        {
            (second, first) => second.BindInput("x", first.GetOutput<float>("y")),
            (second, first) => second.ConnectInput("x", first, "y"),
        })
        {
            using Worker first = Accumulator(), second = Shared.CreateWorker(Sum);
            first.Run();
            connect(second, first);
            second.SetInput("memory", new[] { 10f, 0 });
            for (int frame = 1; frame <= 4; ++frame)
            {
                Same(Run(second)[0], $"{10 + frame}");
                first.Run();
            }
            first.Dispose();
            Fails("destroyed", () => second.Run());
        }
    }

    public static void ACompiledModelKeepsItsBackEnd()
    {
        using CompiledModel compiled = Shared.Compile(Sum, Backend.Reference);
        using Worker worker = Shared.CreateWorker(compiled, new WorkerOptions());
        Same((worker.Stats.Backend, new WorkerOptions().Backend), "(Reference, Cpu)");
        Fails("reference", () => Shared.CreateWorker(compiled, new WorkerOptions { Backend = Backend.Cpu }));
    }

    private static Worker WorkerOf(string name, WorkerOptions options = null)
    {
        using Model model = Model.Load($"{name}.hunch");
        return Shared.CreateWorker(model, options);
    }

    private static float[] Run(Worker worker)
    {
        worker.Run();
        return worker.GetOutput<float>(worker.Outputs[0].Name).ToArray();
    }

    private static double[] Rounded(float[] values) => Array.ConvertAll(values, value => Math.Round(value, 2));

    private struct Colour
    {
        public float R, G, B, A;
    }
}
