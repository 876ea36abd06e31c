using static Hunch.Interop.Native;

namespace Hunch
{
    /// <summary>The kind of a failure.</summary>
    public enum ErrorCode
    {
        InvalidArgument = HUNCH_INVALID_ARGUMENT,
        InvalidState = HUNCH_INVALID_STATE,
        IO = HUNCH_IO,
        BadFormat = HUNCH_BAD_FORMAT,
        InvalidModel = HUNCH_INVALID_MODEL,
        Unsupported = HUNCH_UNSUPPORTED,
        OutOfMemory = HUNCH_OUT_OF_MEMORY,
        LimitExceeded = HUNCH_LIMIT_EXCEEDED,
        Internal = HUNCH_INTERNAL,
        Device = HUNCH_DEVICE,
        InvalidHandle = HUNCH_INVALID_HANDLE,
    }

    /// <summary>The type of a tensor's elements.</summary>
    public enum DataType
    {
        Undefined = HUNCH_TYPE_UNDEFINED,
        Float32 = HUNCH_TYPE_FLOAT32,
        UInt8 = HUNCH_TYPE_UINT8,
        Int8 = HUNCH_TYPE_INT8,
        UInt16 = HUNCH_TYPE_UINT16,
        Int16 = HUNCH_TYPE_INT16,
        Int32 = HUNCH_TYPE_INT32,
        Int64 = HUNCH_TYPE_INT64,
        Bool = HUNCH_TYPE_BOOL,
        Float16 = HUNCH_TYPE_FLOAT16,
        Float64 = HUNCH_TYPE_FLOAT64,
        UInt32 = HUNCH_TYPE_UINT32,
        UInt64 = HUNCH_TYPE_UINT64,
        BFloat16 = HUNCH_TYPE_BFLOAT16,
    }

    /// <summary>What runs a model: vector kernels, plain ones for checking, or the GPU.</summary>
    public enum Backend
    {
        Cpu = HUNCH_BACKEND_CPU,
        Reference = HUNCH_BACKEND_REFERENCE,
        OpenCL = HUNCH_BACKEND_OPENCL,
    }

    /// <summary>What an OpenCL device is.</summary>
    public enum DeviceKind
    {
        Gpu = HUNCH_DEVICE_GPU,
        Accelerator = HUNCH_DEVICE_ACCELERATOR,
        Cpu = HUNCH_DEVICE_CPU,
    }

    /// <summary>The weight of a log message.</summary>
    public enum LogLevel
    {
        Debug = HUNCH_LOG_DEBUG,
        Info = HUNCH_LOG_INFO,
        Warning = HUNCH_LOG_WARNING,
    }

    /// <summary>How pixels lie in memory. Nv12 and Yuy2 are only read.</summary>
    public enum PixelFormat
    {
        R8 = HUNCH_FORMAT_R8,
        Rgb8 = HUNCH_FORMAT_RGB8,
        Rgba8 = HUNCH_FORMAT_RGBA8,
        Bgra8 = HUNCH_FORMAT_BGRA8,
        Rgba16F = HUNCH_FORMAT_RGBA16F,
        Rgba32F = HUNCH_FORMAT_RGBA32F,
        Nv12 = HUNCH_FORMAT_NV12,
        Yuy2 = HUNCH_FORMAT_YUY2,
    }

    /// <summary>In those that are not full, Y runs from 16 to 235.</summary>
    public enum YuvEncoding
    {
        Bt601 = HUNCH_YUV_BT601,
        Bt709 = HUNCH_YUV_BT709,
        Bt601Full = HUNCH_YUV_BT601_FULL,
        Bt709Full = HUNCH_YUV_BT709_FULL,
    }

    /// <summary>Where an image tensor has its channels.</summary>
    public enum TensorLayout
    {
        Unspecified = HUNCH_LAYOUT_UNSPECIFIED,
        Nchw = HUNCH_LAYOUT_NCHW,
        Nhwc = HUNCH_LAYOUT_NHWC,
    }

    /// <summary>What one channel of a tensor holds.</summary>
    public enum Channel
    {
        None = HUNCH_CHANNEL_NONE,
        Red = HUNCH_CHANNEL_RED,
        Green = HUNCH_CHANNEL_GREEN,
        Blue = HUNCH_CHANNEL_BLUE,
        Alpha = HUNCH_CHANNEL_ALPHA,
        Luma = HUNCH_CHANNEL_LUMA,
    }

    /// <summary>The colour space of an image or a tensor.</summary>
    public enum ColorEncoding
    {
        Srgb = HUNCH_SPACE_SRGB,
        Linear = HUNCH_SPACE_LINEAR,
    }

    /// <summary>How an image of another aspect ratio fills a tensor.</summary>
    public enum ImageFit
    {
        Stretch = HUNCH_FIT_STRETCH,
        Letterbox = HUNCH_FIT_LETTERBOX,
    }
}
