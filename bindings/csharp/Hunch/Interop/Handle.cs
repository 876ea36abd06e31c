#nullable enable
using System;
using System.Buffers;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Hunch.Interop
{
    /// <summary>Owns a handle of the C API, and the pins on the memory that it points into.</summary>
    internal sealed class Handle : SafeHandle
    {
        // Not the base's IntPtr: a handle has 64 bits on every platform.
        private readonly ulong value;
        private readonly string typeName;
        private volatile bool disposed;

        public Handle(ulong value, string typeName) : base(IntPtr.Zero, ownsHandle: true)
        {
            this.value = value;
            this.typeName = typeName;
        }

        /// <summary>Freed only after the native object, whichever finaliser runs first.</summary>
        public MemoryHandle[] Pins { get; set; } = Array.Empty<MemoryHandle>();

        /// <summary>What the native object reads, and so must not be finalised meanwhile.</summary>
        public Runner? Source { get; set; }

        public override bool IsInvalid => value == 0;

        /// <summary>Unlike IsClosed, true as well while a lease delays the release.</summary>
        public bool IsDisposed => disposed;

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public Lease Use()
        {
            if (disposed) throw new ObjectDisposedException(typeName);
            bool added = false;
            DangerousAddRef(ref added);
            return new Lease(this);
        }

        protected override void Dispose(bool disposing)
        {
            disposed = true;
            base.Dispose(disposing);
        }

        protected override bool ReleaseHandle()
        {
            if (Native.hunch_destroy(value) != Native.HUNCH_OK) return false;
            for (int i = 0; i < Pins.Length; ++i) Pins[i].Dispose();
            return true;
        }

        /// <summary>While it lasts, neither Dispose nor a finaliser destroys the object.</summary>
        public readonly struct Lease : IDisposable
        {
            private readonly Handle handle;

            public Lease(Handle handle) => this.handle = handle;

            public static implicit operator ulong(Lease lease) => lease.handle.value;

            public void Dispose() => handle.DangerousRelease();
        }
    }
}
