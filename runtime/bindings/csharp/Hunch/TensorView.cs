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
        private readonly ulong agent;
        private readonly int binding;

        internal TensorView(Runner owner, ulong agent, int binding)
        {
            this.owner = owner;
            version = owner.OutputVersion;
            this.agent = agent;
            this.binding = binding;
            hunch_view view;
            owner.ReadOutput(agent, binding, &view);
            data = view.data;
            Length = Elements<T>.Count(&view);
        }

        public int Length { get; }

        public Shape Shape
        {
            get
            {
                hunch_view view = ToNative();
                return new Shape(view.shape, view.rank);
            }
        }

        /// <summary>What its run was started with.</summary>
        public ulong Tag
        {
            get
            {
                hunch_view view;
                return Owner.ReadOutput(agent, binding, &view);
            }
        }

        private Runner Owner => owner != null && owner.OutputVersion == version ? owner : throw Stale();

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
            Elements<T>.Copy(data, Length, target);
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

        internal hunch_view ToNative()
        {
            hunch_view view;
            Owner.ReadOutput(agent, binding, &view);
            return view;
        }

        internal Handle.Lease Use() => Owner.Handle.Use();

        private static HunchException Stale() => new HunchException(
            ErrorCode.InvalidState, "this view of an output is stale; get the output again");
    }
}
