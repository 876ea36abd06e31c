#nullable enable
using Hunch.Interop;
using static Hunch.Interop.Calls;

namespace Hunch
{
    /// <summary>
    /// How a tensor relates to an image. Keep one and change it, and no frame makes garbage. Each
    /// property that is set overrides the asset's, even with its default value.
    /// tensor[c] = (colour * Scale - Mean[c]) / Deviation[c], where white is 1.
    /// </summary>
    public sealed unsafe class TextureOptions
    {
        private hunch_texture_options o;

        public TextureOptions()
        {
            hunch_texture_options defaults;
            Check(Native.hunch_texture_options_init(&defaults, SizeOf<hunch_texture_options>()));
            o = defaults;
        }

        internal TextureOptions(hunch_texture_options options) => o = options;

        public TensorLayout Layout { get => (TensorLayout)o.layout; set => o.layout = (int)value; }

        /// <summary>For a dynamic dimension of the tensor. 0: the crop's.</summary>
        public int Width { get => o.width; set => o.width = value; }
        public int Height { get => o.height; set => o.height = value; }
        public int Channels { get => o.channels; set => o.channels = value; }

        /// <summary>The image's bottom row comes first in memory, as in Unity and OpenGL.</summary>
        public bool FlipY { get => Given(o.flip_y) != 0; set => o.flip_y = value ? 1 : 0; }

        /// <summary>Unless it is set, an image of floats is linear, and any other sRGB.</summary>
        public ColorEncoding ImageSpace
        {
            get => (ColorEncoding)Given(o.image_space);
            set => o.image_space = (int)value;
        }

        public ColorEncoding TensorSpace
        {
            get => (ColorEncoding)Given(o.tensor_space);
            set => o.tensor_space = (int)value;
        }

        public ImageFit Fit { get => (ImageFit)Given(o.fit); set => o.fit = (int)value; }

        /// <summary>0: the asset's, or else 1, and 255 for an 8-bit tensor that holds pixels.</summary>
        public float Scale { get => o.scale; set => o.scale = value; }

        /// <summary>Scale, Mean and Deviation give a quantised tensor's bytes, not its real values.</summary>
        public bool Raw { get => Given(o.raw) != 0; set => o.raw = value ? 1 : 0; }

        /// <summary>In radians, clockwise about the crop's centre.</summary>
        public float CropAngle { get => Given(o.crop_angle, 0); set => o.crop_angle = value; }

        /// <summary>What each of the tensor's channels holds; None for those that it lacks.</summary>
        public (Channel, Channel, Channel, Channel) Swizzle
        {
            get => ((Channel)o.swizzle[0], (Channel)o.swizzle[1], (Channel)o.swizzle[2], (Channel)o.swizzle[3]);
            set => (o.swizzle[0], o.swizzle[1], o.swizzle[2], o.swizzle[3]) =
                ((int)value.Item1, (int)value.Item2, (int)value.Item3, (int)value.Item4);
        }

        public (float, float, float, float) Mean
        {
            get => (Given(o.mean[0], 0), Given(o.mean[1], 0), Given(o.mean[2], 0), Given(o.mean[3], 0));
            set => (o.mean[0], o.mean[1], o.mean[2], o.mean[3]) = value;
        }

        public (float, float, float, float) Deviation
        {
            get => (Given(o.deviation[0], 1), Given(o.deviation[1], 1),
                Given(o.deviation[2], 1), Given(o.deviation[3], 1));
            set => (o.deviation[0], o.deviation[1], o.deviation[2], o.deviation[3]) = value;
        }

        /// <summary>In pixels. It may reach outside; with no size it is the whole image.</summary>
        public (float X, float Y, float Width, float Height) Crop
        {
            get => (Given(o.crop[0], 0), Given(o.crop[1], 0), Given(o.crop[2], 0), Given(o.crop[3], 0));
            set => (o.crop[0], o.crop[1], o.crop[2], o.crop[3]) = value;
        }

        /// <summary>For a letterbox's bars, and for what a crop takes from outside.</summary>
        public (float R, float G, float B, float A) Fill
        {
            get => (Given(o.fill[0], 0), Given(o.fill[1], 0), Given(o.fill[2], 0), Given(o.fill[3], 1));
            set => (o.fill[0], o.fill[1], o.fill[2], o.fill[3]) = value;
        }

        /// <summary>Null for no options, and otherwise `place`, with a copy of them.</summary>
        internal static hunch_texture_options* Point(TextureOptions? options, hunch_texture_options* place)
        {
            if (options == null) return null;
            *place = options.o;
            return place;
        }
    }
}
