#nullable enable
using Hunch.Interop;
using static Hunch.Interop.Calls;
using static Hunch.Interop.Native;

namespace Hunch
{
    /// <summary>An asset that is being loaded and compiled on a task. Disposing it cancels that.</summary>
    public sealed unsafe class Loading : HunchObject
    {
        internal Loading(ulong handle) : base(handle) { }

        /// <summary>Whether <see cref="Take"/> would return at once.</summary>
        public bool IsReady => Poll().Ready;

        /// <summary>From 0 to 1.</summary>
        public float Progress => Poll().Share;

        /// <summary>Waits for the model, and gives it once. Throws if it could not be loaded.</summary>
        public CompiledModel Take()
        {
            using var self = Handle.Use();
            ulong program;
            Check(hunch_loading_take(self, &program));
            return new CompiledModel(program);
        }

        private (bool Ready, float Share) Poll()
        {
            using var self = Handle.Use();
            int ready;
            float share;
            Check(hunch_loading_poll(self, &ready, &share));
            return (ready != 0, share);
        }
    }
}
