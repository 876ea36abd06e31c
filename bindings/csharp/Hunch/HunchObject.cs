#nullable enable
using System;
using Hunch.Interop;

namespace Hunch
{
    /// <summary>
    /// Owns native memory. Objects may be disposed or finalised in any order and on any thread;
    /// using one afterwards throws <see cref="ObjectDisposedException"/>.
    /// </summary>
    public abstract class HunchObject : IDisposable
    {
        private protected HunchObject(ulong handle) => Handle = new Handle(handle, GetType().Name);

        internal Handle Handle { get; }

        /// <summary>Frees it, once no call is using it. Cancels a run that is under way.</summary>
        public void Dispose() => Handle.Dispose();
    }
}
