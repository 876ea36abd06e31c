#nullable enable
using System;
using Hunch.Interop;

namespace Hunch
{
    /// <summary>Up to 8 extents, outermost first. The default is a scalar's shape.</summary>
    public unsafe struct Shape : IEquatable<Shape>
    {
        private fixed long extents[Native.HUNCH_MAX_RANK];

        public Shape(long a) : this(stackalloc[] { a }) { }
        public Shape(long a, long b) : this(stackalloc[] { a, b }) { }
        public Shape(long a, long b, long c) : this(stackalloc[] { a, b, c }) { }
        public Shape(long a, long b, long c, long d) : this(stackalloc[] { a, b, c, d }) { }

        public Shape(ReadOnlySpan<long> extents)
        {
            if (extents.Length > Native.HUNCH_MAX_RANK)
            {
                throw Calls.Invalid($"a shape has at most 8 extents, but this has {extents.Length}");
            }
            Rank = extents.Length;
            fixed (long* target = this.extents) extents.CopyTo(new Span<long>(target, Rank));
        }

        internal Shape(long* extents, int rank) : this(new ReadOnlySpan<long>(extents, rank)) { }

        public int Rank { get; }

        public readonly long this[int axis] =>
            (uint)axis < Rank ? extents[axis] : throw new IndexOutOfRangeException();

        /// <summary>The number of elements, or -1 if an extent is negative or it is too large.</summary>
        public readonly long Count
        {
            get
            {
                long count = 1;
                for (int axis = 0; axis < Rank; ++axis)
                {
                    long extent = extents[axis];
                    bool small = (count | extent) <= int.MaxValue || extent == 0;
                    if (extent < 0 || (!small && count > long.MaxValue / extent)) return -1;
                    count *= extent;
                }
                return count;
            }
        }

        public readonly long[] ToArray()
        {
            var copy = new long[Rank];
            fixed (long* target = copy) CopyTo(target);
            return copy;
        }

        public readonly bool Equals(Shape other)
        {
            bool equal = Rank == other.Rank;
            for (int axis = 0; equal && axis < Rank; ++axis) equal = this[axis] == other[axis];
            return equal;
        }

        public override readonly bool Equals(object? other) => other is Shape shape && Equals(shape);
        public override readonly int GetHashCode() => HashCode.Combine(Rank, Count);
        public override readonly string ToString() => $"[{string.Join(", ", ToArray())}]";
        public static bool operator ==(Shape a, Shape b) => a.Equals(b);
        public static bool operator !=(Shape a, Shape b) => !a.Equals(b);

        internal readonly void CopyTo(long* target)
        {
            for (int axis = 0; axis < Rank; ++axis) target[axis] = extents[axis];
        }

        internal void SetExtent(int axis, long extent) => extents[axis] = extent;
    }
}
