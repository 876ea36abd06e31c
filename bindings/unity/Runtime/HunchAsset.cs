using System;
using UnityEngine;

namespace Hunch
{
    /// <summary>What a model file in the project becomes. Drag it onto a field of this type.</summary>
    [PreferBinarySerialization]
    public sealed class HunchAsset : ScriptableObject
    {
        [SerializeField, HideInInspector] private byte[] bytes = Array.Empty<byte>();

        public static HunchAsset Of(Model model)
        {
            HunchAsset asset = CreateInstance<HunchAsset>();
            asset.bytes = model.ToBytes();
            return asset;
        }

        /// <summary>A new model, for the caller to dispose.</summary>
        public Model Load() => Model.Load(bytes);
    }
}
