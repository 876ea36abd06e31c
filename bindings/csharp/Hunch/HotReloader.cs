#nullable enable
using static Hunch.Interop.Calls;
using static Hunch.Interop.Native;

namespace Hunch
{
    /// <summary>
    /// Watches a .hunch asset, prepares a changed one off the frame, and swaps it in between runs.
    /// One thread at a time may use it.
    /// </summary>
    public sealed unsafe class HotReloader : HunchObject
    {
        internal HotReloader(ulong handle) : base(handle) { }

        /// <summary>
        /// Call it every frame. True if it gave the runner a new model, which keeps its inputs and
        /// state. It throws once for an asset that is bad, and the old model goes on.
        /// </summary>
        public bool Update(Runner runner)
        {
            using var self = Handle.Use();
            using var updated = runner.Handle.Use();
            int swapped;
            Check(hunch_reloader_update(self, updated, &swapped));
            if (swapped == 0) return false;
            runner.OutdateViews();
            runner.ReadPorts();
            return true;
        }
    }
}
