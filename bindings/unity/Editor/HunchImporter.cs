using System.IO;
using UnityEditor.AssetImporters;

namespace Hunch.Editor
{
    /// <summary>
    /// Turns a model file into a HunchAsset, and does so again when its import settings or its
    /// external weights change.
    /// </summary>
#if HUNCH_BESIDE_SENTIS
    // Unity refuses two default importers for one extension; the inspector then offers this one.
    [ScriptedImporter(2, new[] { "hunch" }, new[] { "onnx", "tflite" })]
#else
    [ScriptedImporter(2, new[] { "hunch", "onnx", "tflite" })]
#endif
    public sealed class HunchImporter : ScriptedImporter
    {
        public override void OnImportAsset(AssetImportContext context)
        {
            string path = Path.GetFullPath(context.assetPath);
            string folder = context.assetPath.Substring(0, context.assetPath.LastIndexOf('/') + 1);
            try
            {
                // This comes first, so that an import that fails for a missing file is tried again.
                foreach (string file in Model.ListImportFiles(path))
                {
                    context.DependsOnSourceAsset(folder + file.Replace('\\', '/'));
                }
                using Model model = Model.Import(path, new ImportOptions { Optimize = true });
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
