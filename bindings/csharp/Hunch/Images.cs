#nullable enable
using System;
using System.Buffers;
using System.Runtime.InteropServices;
using Hunch.Interop;
using static Hunch.Interop.Calls;
using static Hunch.Interop.Native;

namespace Hunch
{
    /// <summary>Someone else's pixels. Calls refuse one whose memory is too short for its size.</summary>
    public readonly unsafe struct ImageView
    {
        private readonly Array? array;
        private readonly hunch_image image;

        /// <summary>Over native memory, which the caller keeps alive while a worker has it.</summary>
        public ImageView(IntPtr pixels, long bytes, int width, int height, PixelFormat format,
            int pitch = 0, YuvEncoding yuv = YuvEncoding.Bt601)
            : this(null, pixels, bytes, width, height, format, pitch, yuv) { }

        private ImageView(Array? array, IntPtr pixels, long bytes, int width, int height,
            PixelFormat format, int pitch, YuvEncoding yuv)
        {
            if (bytes <= 0 || pitch < 0)
            {
                throw Invalid($"an image cannot have {bytes} bytes and a pitch of {pitch}");
            }
            this.array = array;
            image = new hunch_image
            {
                data = (void*)pixels,
                bytes = (nuint)bytes,
                width = width,
                height = height,
                format = (int)format,
                pitch = (nuint)pitch,
                yuv = (int)yuv,
            };
        }

        /// <summary>
        /// Over an array of bytes, floats or an engine's colours, which a worker pins while it has
        /// it. With no format, floats and colours of 16 bytes are Rgba32F, half floats Rgba16F, colours
        /// of 3 bytes Rgb8, and all else Rgba8. The pitch is in bytes from row to row; 0 means no gap.
        /// </summary>
        public static ImageView Of<T>(T[] pixels, int width, int height,
            PixelFormat? format = null, int pitch = 0, YuvEncoding yuv = YuvEncoding.Bt601)
            where T : unmanaged =>
            new ImageView(pixels, default, pixels.LongLength * sizeof(T), width, height,
                format ?? Elements<T>.PixelFormat, pitch, yuv);

        /// <summary>Converts the image into a tensor of that shape, now and on this thread.</summary>
        public ImageMapping CopyToTensor<T>(Span<T> tensor, in Shape shape, TextureOptions? options = null)
            where T : unmanaged
        {
            hunch_view form = Elements<T>.View(shape);
            hunch_texture_options how;
            hunch_mapping mapping;
            using MemoryHandle pin = Pin(out hunch_image source);
            fixed (T* data = tensor)
            {
                Check(hunch_image_to_tensor(&source, &form, data, BytesOf<T>(tensor.Length),
                    TextureOptions.Point(options, &how), &mapping));
            }
            return new ImageMapping(mapping);
        }

        /// <summary>Converts a tensor into the image, now and on this thread.</summary>
        public void CopyFromTensor<T>(ReadOnlySpan<T> tensor, in Shape shape, TextureOptions? options = null)
            where T : unmanaged
        {
            fixed (T* data = &First(tensor)) CopyFrom(Elements<T>.View(shape, data, tensor.Length), options);
        }

        /// <summary>The same for an output.</summary>
        public void CopyFromTensor<T>(in TensorView<T> tensor, TextureOptions? options = null)
            where T : unmanaged
        {
            using var lease = tensor.Use();
            hunch_view view = tensor.ToNative();
            fixed (T* data = tensor.Values())
            {
                view.data = data;
                CopyFrom(view, options);
            }
        }

        internal MemoryHandle Pin(out hunch_image pinned)
        {
            pinned = image;
            if (array == null) return default;
            GCHandle pin = GCHandle.Alloc(array, GCHandleType.Pinned);
            pinned.data = (void*)pin.AddrOfPinnedObject();
            return new MemoryHandle(pinned.data, pin);
        }

        private void CopyFrom(hunch_view tensor, TextureOptions? options)
        {
            hunch_texture_options how;
            using MemoryHandle pin = Pin(out hunch_image target);
            Check(hunch_tensor_to_image(&tensor, &target, TextureOptions.Point(options, &how)));
        }
    }

    /// <summary>Takes points, in pixels from the top left corner, between a tensor and its image.</summary>
    public readonly unsafe struct ImageMapping
    {
        private readonly hunch_mapping native;

        internal ImageMapping(hunch_mapping native) => this.native = native;

        /// <summary>The tensor's; multiply coordinates that run from 0 to 1 by it.</summary>
        public int Width => native.width;
        public int Height => native.height;

        public (float X, float Y) ToImage(float x, float y) => Move(x, y, toImage: true);
        public (float X, float Y) ToTensor(float x, float y) => Move(x, y, toImage: false);

        private (float, float) Move(float x, float y, bool toImage)
        {
            hunch_mapping mapping = native;
            float* point = stackalloc[] { x, y };
            Check(toImage ? hunch_map_to_image(&mapping, point, 1) : hunch_map_to_tensor(&mapping, point, 1));
            return (point[0], point[1]);
        }
    }
}
