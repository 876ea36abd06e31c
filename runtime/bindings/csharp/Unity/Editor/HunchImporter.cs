using System.IO;
using UnityEditor.AssetImporters;

namespace Hunch.Editor
{
    /// <summary>Turns a model file into a HunchAsset, with the import settings beside it.</summary>
#if HUNCH_BESIDE_SENTIS
    // Unity refuses two default importers for one extension; the inspector then offers this one.
    [ScriptedImporter(1, new[] { "hunch" }, new[] { "onnx", "tflite" })]
#else
    [ScriptedImporter(1, new[] { "hunch", "onnx", "tflite" })]
#endif
    public sealed class HunchImporter : ScriptedImporter
    {
        public override void OnImportAsset(AssetImportContext context)
        {
            string settings = context.assetPath + ".import.json";
            context.DependsOnSourceAsset(settings);
            var options = new ImportOptions
            {
                Optimize = true,
                Settings = File.Exists(settings) ? File.ReadAllText(settings) : null,
            };
            try
            {
                using Model model = Model.Import(Path.GetFullPath(context.assetPath), options);
                HunchAsset asset = HunchAsset.Of(model);
                context.AddObjectToAsset("model", asset);
                context.SetMainObject(asset);
            }
            catch (HunchException error)
            {
                context.LogImportError(error.Message);
            }
        }
    }
}
