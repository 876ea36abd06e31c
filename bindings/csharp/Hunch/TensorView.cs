#nullable enable
using System;
using System.Runtime.InteropServices;
using Hunch.Interop;

namespace Hunch
{
    /// <summary>The values of an output that holds no floats, for a view that reads it as floats.</summary>
    internal sealed class FloatCopy
    {
        public float[] Values { get; set; } = Array.Empty<float>();
        public (long Version, ulong Agent) Origin { get; set; } = (-1, 0);
    }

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
        private readonly bool converts;

        internal TensorView(Runner owner, ulong agent, Port port)
        {
            this = default;
            this.owner = owner;
            version = owner.OutputVersion;
            this.agent = agent;
            Port = port;
            converts = typeof(T) == typeof(float) && port.Type != DataType.Float32;
            hunch_view view;
            Describe(&view);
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
                return Describe(&view);
            }
        }

        internal Port Port { get; }

        internal Runner Owner => owner != null && owner.OutputVersion == version ? owner : throw Stale();

        /// <summary>Counts through all elements.</summary>
        public T this[int index]
        {
            get
            {
                using var lease = Use();
                return Values()[index];
            }
        }

        /// <summary>The target may be longer.</summary>
        public void CopyTo(Span<T> target)
        {
            using var lease = Use();
            if (!converts)
            {
                Elements<T>.Copy(data, Length, target);
                return;
            }
            Elements<T>.RequireRoom(Length, target.Length);
            hunch_view view;
            fixed (T* floats = target) Owner.ReadFloats(agent, Port.Binding, (float*)floats, Length, &view);
        }

        public T[] ToArray()
        {
            var copy = new T[Length];
            CopyTo(copy);
            return copy;
        }

        /// <summary>
        /// The elements with no copy. Nothing checks the span: keep the runner alive, and drop the
        /// span before the view goes stale. Floats that a batcher converted last only until that output
        /// of another agent is read.
        /// </summary>
        public ReadOnlySpan<T> DangerousGetSpan()
        {
            using var lease = Use();
            return Values();
        }

        internal Span<T> Values() => converts ? Converted() : new Span<T>(data, Length);

        /// <summary>The type and shape. The data is that of <see cref="Values"/>, once pinned.</summary>
        internal hunch_view ToNative()
        {
            hunch_view view;
            Describe(&view);
            return view;
        }

        internal Handle.Lease Use() => Owner.Handle.Use();

        private ulong Describe(hunch_view* view) =>
            converts
                ? Owner.ReadFloats(agent, Port.Binding, null, 0, view)
                : Owner.ReadOutput(agent, Port.Binding, view);

        private Span<T> Converted()
        {
            FloatCopy copy = Port.Floats ??= new FloatCopy();
            if (copy.Values.Length < Length) copy.Values = new float[Length];
            Span<T> values = MemoryMarshal.Cast<float, T>(copy.Values.AsSpan(0, Length));
            if (copy.Origin != (version, agent)) CopyTo(values);
            copy.Origin = (version, agent);
            return values;
        }

        private static HunchException Stale() => new HunchException(
            ErrorCode.InvalidState, "this view of an output is stale; get the output again");
    }
}
