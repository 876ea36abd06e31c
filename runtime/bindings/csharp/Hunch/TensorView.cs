#nullable enable
using System;
using Hunch.Interop;

namespace Hunch
{
    /// <summary>
    /// An output, read in place. It goes stale when another run finishes, or its runner is prepared,
    /// rebound, restored, reloaded or disposed, or loses an agent. Reading it then throws.
    /// </summary>
    public readonly unsafe struct TensorView<T> where T : unmanaged
    {
        private readonly Runner? owner;
        private readonly long version;
        private readonly void* data;

        internal TensorView(Runner owner, hunch_view* view, ulong tag)
        {
            this.owner = owner;
            version = owner.OutputVersion;
            data = view->data;
            Length = Elements<T>.Of(view).Length;
            Shape = new Shape(view->shape, view->rank);
            Tag = tag;
        }

        public Shape Shape { get; }
        public int Length { get; }

        /// <summary>What its run was started with.</summary>
        public ulong Tag { get; }

        /// <summary>Counts through all elements.</summary>
        public T this[int index]
        {
            get
            {
                using var lease = Use();
                return new Span<T>(data, Length)[index];
            }
        }

        /// <summary>The target may be longer.</summary>
        public void CopyTo(Span<T> target)
        {
            using var lease = Use();
            Elements<T>.Copy(new ReadOnlySpan<T>(data, Length), target);
        }

        public T[] ToArray()
        {
            var copy = new T[Length];
            CopyTo(copy);
            return copy;
        }

        /// <summary>
        /// The elements with no copy. Nothing checks the span: keep the runner alive, and drop the
        /// span before the view goes stale.
        /// </summary>
        public ReadOnlySpan<T> DangerousGetSpan()
        {
            using var lease = Use();
            return new ReadOnlySpan<T>(data, Length);
        }

        internal hunch_view ToNative() => Elements<T>.View(Shape, data, Length);

        internal Handle.Lease Use()
        {
            if (owner == null || owner.OutputVersion != version)
            {
                throw new HunchException(
                    ErrorCode.InvalidState, "this view of an output is stale; get the output again");
            }
            return owner.Handle.Use();
        }
    }
}
