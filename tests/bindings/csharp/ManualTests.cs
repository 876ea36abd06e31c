// The programs of docs/csharp.md, run against stand-ins for the few types of the engines that they use.
using System;
using System.Collections;
using System.Linq;
using Hunch;
using static Testing;
#if UNITY_PACKAGE
using UnityEngine;
#endif
using Godot;

internal static class ManualTests
{
    public static void AsksForTheGpu()
    {
        using var context = new Context();
        using Model model = Model.Import("policy.onnx");

        var options = new WorkerOptions { Backend = Backend.OpenCL, Fallbacks = { Backend.Cpu } };
        using Worker worker = context.CreateWorker(model, options);

        worker.SetInput("obs", new[] { 2f, 0f, 0f, 0f });
        worker.Run();
        Check(worker.GetOutput<float>("action")[0] > 0.5f, "the drone heads for its target");
    }

    public static void RunsInAGodotNode()
    {
        var drone = new Drone();
        drone._Ready();
        drone.Observation[0] = 2;
        drone._PhysicsProcess(1.0 / 60);
        drone._ExitTree();
        Check(drone.Action[0] > 0.5f, "the drone heads for its target");
    }

#if UNITY_PACKAGE
    public static void RunsInAUnityCoroutine()
    {
        using Model model = Model.Import("upscaler.onnx");
        var upscaler = new Upscaler
        {
            asset = HunchAsset.Of(model), source = new Texture2D(16, 100), target = new Texture2D(32, 0),
        };
        for (IEnumerator start = upscaler.Start(); start.MoveNext();)
        {
            while (((IEnumerator)start.Current).MoveNext()) { }
        }
        Check(Math.Abs(upscaler.target.GetPixels32()[16 * 33].g - 100) < 5, "a flat grey stays that grey");
    }
#endif
}

public partial class Drone : CharacterBody3D
{
    public readonly float[] Observation = new float[4], Action = new float[2];
    private Worker worker;

    public override void _Ready()
    {
        using var context = new Context();
        using Model model = Model.Load(Godot.FileAccess.GetFileAsBytes("res://policy.hunch"));
        worker = context.CreateWorker(model);
        worker.Prepare();
    }

    public override void _PhysicsProcess(double delta)
    {
        worker.SetInput("obs", Observation);
        worker.Run();
        worker.GetOutput<float>("action").CopyTo(Action);
    }

    public override void _ExitTree() => worker.Dispose();
}

namespace Godot
{
    public abstract class CharacterBody3D
    {
        public abstract void _Ready();
        public abstract void _PhysicsProcess(double delta);
        public abstract void _ExitTree();
    }

    public static class FileAccess
    {
        public static byte[] GetFileAsBytes(string path)
        {
            using Model model = Model.Import(path.Replace("res://", "").Replace(".hunch", ".onnx"));
            return model.ToBytes();
        }
    }
}

#if UNITY_PACKAGE
public sealed class Upscaler : MonoBehaviour
{
    public HunchAsset asset;
    public Texture2D source, target; // RGBA32, and readable

    public IEnumerator Start()
    {
        using var context = new Context();
        using Model model = asset.Load();
        using Worker worker = context.CreateWorker(model);
        var flipped = new TextureOptions { FlipY = true }; // the other options stay the asset's
        var result = new Color32[target.width * target.height];
        worker.SetImage("image", ImageView.Of(source.GetPixels32(), source.width, source.height), flipped);
        worker.BindImage("upscaled", ImageView.Of(result, target.width, target.height), flipped);
        worker.Prepare();

        yield return worker.RunSliced(2); // 2 ms in each frame
        target.SetPixels32(result);
        target.Apply();
    }
}

namespace UnityEngine
{
    public class MonoBehaviour { }

    public struct Color32
    {
        public byte r, g, b, a;
    }

    /// <summary>A square of one grey.</summary>
    public sealed class Texture2D
    {
        public readonly int width, height;
        private Color32[] pixels;

        public Texture2D(int side, byte grey)
        {
            width = height = side;
            pixels = Enumerable.Repeat(new Color32 { r = grey, g = grey, b = grey, a = 255 }, side * side).ToArray();
        }

        public Color32[] GetPixels32() => pixels;
        public void SetPixels32(Color32[] colours) => pixels = colours;
        public void Apply() { }
    }
}
#endif
