// Runs the Unity package's importer against stand-ins for the few Unity types that it uses.
#if UNITY_PACKAGE
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Text;
using Hunch;
using Hunch.Editor;
using UnityEditor.AssetImporters;
using static Testing;

internal static class UnityTests
{
    public static void ImportsWithSettings()
    {
        var context = new AssetImportContext { assetPath = "runes.onnx" };
        new HunchImporter().OnImportAsset(context);
        using Model model = ((HunchAsset)context.Main).Load();
        Same(model.Outputs[0].Labels[3], "ward");
        Same(context.Calls, "depends on runes.onnx.import.json adds model");
    }

    public static void WatchesExternalWeights()
    {
        Directory.CreateDirectory("Assets/Modèles/weights");
        File.WriteAllBytes("Assets/Modèles/bias.onnx", ModelWithExternalWeights("./weights/bias.onnx.data"));
        const string Watched =
            "depends on Assets/Modèles/bias.onnx.import.json depends on Assets/Modèles/weights/bias.onnx.data";

        AssetImportContext Import()
        {
            var context = new AssetImportContext { assetPath = "Assets/Modèles/bias.onnx" };
            new HunchImporter().OnImportAsset(context);
            Same(context.Calls.Take(2), Watched);
            return context;
        }

        Check(Import().Main == null, "the weights are still missing");
        File.WriteAllBytes("Assets/Modèles/weights/bias.onnx.data", BitConverter.GetBytes(2.5f));
        using Model model = ((HunchAsset)Import().Main).Load();
        using Worker worker = Shared.CreateWorker(model);
        worker.Run();
        Same(worker.GetOutput<float>("y"), "-2.5");
    }

    /// <summary>The ONNX file of y = -w, where w is one float in another file.</summary>
    private static byte[] ModelWithExternalWeights(string location)
    {
        static byte[] Message(params byte[][] fields) => fields.SelectMany(field => field).ToArray();
        static byte[] Number(int field, int value) => new[] { (byte)(field << 3), (byte)value };
        static byte[] Bytes(int field, byte[] value) =>
            Message(new[] { (byte)(field << 3 | 2), (byte)value.Length }, value);
        static byte[] Text(int field, string value) => Bytes(field, Encoding.UTF8.GetBytes(value));

        byte[] node = Message(Text(1, "w"), Text(2, "y"), Text(4, "Neg"));
        byte[] weights = Message(Number(1, 1), Number(2, 1), Text(8, "w"),
            Bytes(13, Message(Text(1, "location"), Text(2, location))), Number(14, 1));
        byte[] graph = Message(Bytes(1, node), Bytes(5, weights), Bytes(12, Text(1, "y")));
        return Message(Number(1, 8), Bytes(7, graph), Bytes(8, Number(2, 17)));
    }

    public static void ReportsABadFile()
    {
        var context = new AssetImportContext { assetPath = "Tests.exe" };
        new HunchImporter().OnImportAsset(context);
        Check(context.Main == null && context.Calls[1].StartsWith("error") && context.Calls[1].Contains("Tests.exe"));
    }
}

namespace UnityEngine
{
    public class ScriptableObject
    {
        public static T CreateInstance<T>() where T : new() => new T();
    }

    public sealed class SerializeField : Attribute { }
    public sealed class HideInInspector : Attribute { }
    public sealed class PreferBinarySerialization : Attribute { }
}

namespace UnityEditor.AssetImporters
{
    public abstract class ScriptedImporter
    {
        public abstract void OnImportAsset(AssetImportContext context);
    }

    public sealed class ScriptedImporterAttribute : Attribute
    {
        public ScriptedImporterAttribute(int version, string[] extensions) { }
    }

    public sealed class AssetImportContext
    {
        public readonly List<string> Calls = new List<string>();
        public string assetPath;
        public object Main;

        public void DependsOnSourceAsset(string path) => Calls.Add($"depends on {path}");
        public void AddObjectToAsset(string name, object asset) => Calls.Add($"adds {name}");
        public void SetMainObject(object asset) => Main = asset;
        public void LogImportError(string message) => Calls.Add($"error {message}");
    }
}
#endif
