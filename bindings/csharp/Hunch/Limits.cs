#nullable enable
using Hunch.Interop;
using static Hunch.Interop.Calls;
using static Hunch.Interop.Native;

namespace Hunch
{
    /// <summary>
    /// How much a model may ask for. Past one, a call throws with <see cref="ErrorCode.LimitExceeded"/>.
    /// New ones hold the defaults, and ulong.MaxValue lifts a limit.
    /// </summary>
    public sealed unsafe class Limits
    {
        private hunch_limits values;

        public Limits()
        {
            hunch_limits defaults;
            Check(hunch_limits_init(&defaults, SizeOf<hunch_limits>()));
            values = defaults;
        }

        /// <summary>Of a model file or an asset, wherever its bytes come from.</summary>
        public ulong FileBytes { get => values.file_bytes; set => values.file_bytes = value; }

        /// <summary>In a model with its subgraphs; and the operations in one plan.</summary>
        public ulong Layers { get => values.layers; set => values.layers = value; }
        public ulong SubgraphDepth { get => values.subgraph_depth; set => values.subgraph_depth = value; }
        public ulong TensorBytes { get => values.tensor_bytes; set => values.tensor_bytes = value; }

        /// <summary>What a context's workers hold together; and what one import makes of a file.</summary>
        public ulong MemoryBytes { get => values.memory_bytes; set => values.memory_bytes = value; }

        /// <summary>Arithmetic on constants while a model is optimised, or one plan is made.</summary>
        public ulong FoldingOperations { get => values.folding_operations; set => values.folding_operations = value; }
        public ulong ImagePixels { get => values.image_pixels; set => values.image_pixels = value; }

        /// <summary>Through the bodies of all Loop and Scan layers in one run.</summary>
        public ulong LoopPasses { get => values.loop_passes; set => values.loop_passes = value; }

        internal static hunch_limits ToNative(Limits? limits) => (limits ?? new Limits()).values;
    }
}
