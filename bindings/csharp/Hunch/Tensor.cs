#nullable enable
using System;
using Hunch.Interop;
using static Hunch.Interop.Calls;
using static Hunch.Interop.Native;

namespace Hunch
{
    /// <summary>A tensor of any type.</summary>
    public abstract unsafe class Tensor : HunchObject
    {
        private protected Tensor(ulong handle) : base(handle) { }

        /// <summary>Throws while it is pending, since only a run decides an output's shape.</summary>
        public Shape Shape
        {
            get
            {
                using var self = Handle.Use();
                hunch_view view;
                Check(hunch_tensor_describe(self, &view));
                if (view.rank < 0) view = ViewOf(self);
                return new Shape(view.shape, view.rank);
            }
        }

        /// <summary>The run that it waits for is under way.</summary>
        public bool IsPending
        {
            get
            {
                using var self = Handle.Use();
                int pending;
                Check(hunch_tensor_is_pending(self, &pending));
                return pending != 0;
            }
        }

        /// <summary>Finishes the run that it waits for.</summary>
        public void Complete()
        {
            if (IsPending) Handle.Source?.Finish();
            using var self = Handle.Use();
            Check(hunch_tensor_complete(self));
        }

        /// <summary>To another shape of the same count.</summary>
        public void Reshape(in Shape shape)
        {
            using var self = Handle.Use();
            long* extents = stackalloc long[HUNCH_MAX_RANK];
            shape.CopyTo(extents);
            Check(hunch_tensor_reshape(self, extents, shape.Rank));
        }

        internal static hunch_view ViewOf(ulong tensor)
        {
            hunch_view view;
            Check(hunch_tensor_view(tensor, &view));
            return view;
        }
    }

    /// <summary>
    /// Elements that it owns, or the output of one run. Reading data that is not there yet, or is no
    /// more, throws. In a frame, prefer spans and <see cref="TensorView{T}"/>: they make no object.
    /// </summary>
    public sealed unsafe class Tensor<T> : Tensor where T : unmanaged
    {
        /// <summary>Zeros.</summary>
        public Tensor(in Shape shape) : base(Create(Elements<T>.View(shape))) { }

        /// <summary>A copy of the values.</summary>
        public Tensor(in Shape shape, ReadOnlySpan<T> values) : base(Create(shape, values)) { }

        internal Tensor(ulong handle, Runner? source) : base(handle) => Handle.Source = source;

        /// <summary>Counts through all elements.</summary>
        public T this[int index]
        {
            get
            {
                using var self = Handle.Use();
                hunch_view view = ViewOf(self);
                return Elements<T>.Of(&view)[index];
            }
        }

        /// <summary>The target may be longer.</summary>
        public void CopyTo(Span<T> target)
        {
            using var self = Handle.Use();
            hunch_view view = ViewOf(self);
            Elements<T>.Copy(view.data, Elements<T>.Count(&view), target);
        }

        public T[] ToArray()
        {
            using var self = Handle.Use();
            hunch_view view = ViewOf(self);
            return Elements<T>.Of(&view).ToArray();
        }

        /// <summary>Replaces all elements. An output is refused.</summary>
        public void Upload(ReadOnlySpan<T> values)
        {
            using var self = Handle.Use();
            fixed (T* data = &First(values)) Check(hunch_tensor_upload(self, data, BytesOf<T>(values.Length)));
        }

        /// <summary>Completes it, and makes a tensor that owns a copy.</summary>
        public Tensor<T> ReadbackAndClone()
        {
            Complete();
            return new Tensor<T>(Readback(wait: 1), null);
        }

        /// <summary>
        /// A tensor that is pending as long as this is. The first call that finds it ready makes the
        /// copy, and must come before another run finishes.
        /// </summary>
        public Tensor<T> RequestReadback() => new Tensor<T>(Readback(wait: 0), Handle.Source);

        private ulong Readback(int wait)
        {
            using var self = Handle.Use();
            ulong clone;
            Check(hunch_tensor_readback(self, wait, &clone));
            return clone;
        }

        private static ulong Create(in Shape shape, ReadOnlySpan<T> values)
        {
            fixed (T* data = &First(values)) return Create(Elements<T>.View(shape, data, values.Length));
        }

        private static ulong Create(hunch_view view)
        {
            ulong tensor;
            Check(hunch_tensor_create(&view, &tensor));
            return tensor;
        }
    }
}
