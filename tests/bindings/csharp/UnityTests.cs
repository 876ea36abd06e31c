// Runs the Unity package's importer against stand-ins for the few Unity types that it uses.
#if UNITY_PACKAGE
using System;
using System.Collections.Generic;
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
