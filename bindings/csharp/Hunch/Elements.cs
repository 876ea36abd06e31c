#nullable enable
using System;
using Hunch.Interop;

namespace Hunch
{
    /// <summary>An element of a float16 tensor. Where there is a System.Half, that serves too.</summary>
    public struct Float16
    {
        public ushort Bits;
    }

    /// <summary>An element of a bfloat16 tensor: the upper half of a float.</summary>
    public struct BFloat16
    {
        public ushort Bits;
    }

    /// <summary>Checks the type and number of elements that pass to and from native code.</summary>
    internal static unsafe class Elements<T> where T : unmanaged
    {
        private static readonly DataType Mapped = default(T) switch
        {
            float _ => DataType.Float32,
            double _ => DataType.Float64,
            Float16 _ => DataType.Float16,
            BFloat16 _ => DataType.BFloat16,
            bool _ => DataType.Bool,
            byte _ => DataType.UInt8,
            sbyte _ => DataType.Int8,
            ushort _ => DataType.UInt16,
            short _ => DataType.Int16,
            uint _ => DataType.UInt32,
            int _ => DataType.Int32,
            ulong _ => DataType.UInt64,
            long _ => DataType.Int64,
            _ => typeof(T).FullName == "System.Half" ? DataType.Float16 : DataType.Undefined,
        };

        /// <summary>What an array of them holds as an image, unless it is told.</summary>
        public static PixelFormat PixelFormat =>
            Mapped == DataType.Float32 || sizeof(T) == 4 * sizeof(float) ? PixelFormat.Rgba32F
            : Mapped == DataType.Float16 ? PixelFormat.Rgba16F
            : sizeof(T) == 3 ? PixelFormat.Rgb8 : PixelFormat.Rgba8;

        public static DataType Type => Mapped != DataType.Undefined ? Mapped : throw Unmapped();

        public static hunch_view View(in Shape shape)
        {
            var view = new hunch_view { type = (int)Type, rank = shape.Rank };
            shape.CopyTo(view.shape);
            return view;
        }

        public static hunch_view View(in Shape shape, void* data, int length)
        {
            if (shape.Count != length)
            {
                throw Calls.Invalid($"{length} elements do not make a tensor of shape {shape}");
            }
            hunch_view view = View(shape);
            view.data = data;
            return view;
        }

        public static void Require(DataType found)
        {
            if (found != Type) throw Calls.Invalid($"the tensor holds {found}, not {typeof(T)}");
        }

        public static Span<T> Of(hunch_view* view) => new Span<T>(view->data, Count(view));

        public static int Count(hunch_view* view)
        {
            Require((DataType)view->type);
            long count = 1;
            for (int axis = 0; axis < view->rank; ++axis) count *= view->shape[axis];
            if (count > int.MaxValue)
            {
                throw new HunchException(
                    ErrorCode.LimitExceeded, $"{count} elements are too many for a span");
            }
            return (int)count;
        }

        public static void RequireRoom(int count, int room)
        {
            if (room < count) throw Calls.Invalid($"the tensor has {count} elements, but the span {room}");
        }

        public static void Copy(void* source, int count, Span<T> target)
        {
            RequireRoom(count, target.Length);
            long bytes = (long)count * sizeof(T);
            fixed (T* data = target) Buffer.MemoryCopy(source, data, bytes, bytes);
        }

        private static HunchException Unmapped() => Calls.Invalid($"no tensor holds {typeof(T)}");
    }
}
