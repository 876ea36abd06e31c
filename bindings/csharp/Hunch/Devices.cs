#nullable enable
using System;
using System.Collections.Generic;
using Hunch.Interop;
using static Hunch.Interop.Calls;
using static Hunch.Interop.Native;

namespace Hunch
{
    /// <summary>An OpenCL device.</summary>
    public sealed unsafe class Device
    {
        internal Device(hunch_device* d)
        {
            (Name, Vendor, Platform) = (Text(d->name), Text(d->vendor), Text(d->platform));
            (Version, Driver) = (Text(d->version), Text(d->driver));
            (Kind, MemoryBytes, ComputeUnits) = ((DeviceKind)d->kind, (long)d->memory_bytes, d->compute_units);
            (HasFloat64, HasGLSharing) = (d->float64 != 0, d->gl_sharing != 0);
            (Id, Context, Queue) = ((IntPtr)d->device, (IntPtr)d->context, (IntPtr)d->queue);
        }

        public string Name { get; }
        public string Vendor { get; }
        public string Platform { get; }
        public string Version { get; }
        public string Driver { get; }
        public DeviceKind Kind { get; }
        public long MemoryBytes { get; }
        public int ComputeUnits { get; }
        public bool HasFloat64 { get; }
        public bool HasGLSharing { get; }

        /// <summary>The cl_device_id.</summary>
        public IntPtr Id { get; }

        /// <summary>The cl_context, and below the cl_command_queue. Only from OpenDevice.</summary>
        public IntPtr Context { get; }
        public IntPtr Queue { get; }

        /// <summary>The best comes first. Throws, with the cause, if there is none.</summary>
        public static IReadOnlyList<Device> List()
        {
            nuint count;
            Check(hunch_count_devices(&count));
            var devices = new Device[count];
            for (int i = 0; i < devices.Length; ++i)
            {
                hunch_device device;
                Check(hunch_describe_device((nuint)i, &device, SizeOf<hunch_device>()));
                devices[i] = new Device(&device);
            }
            return devices;
        }
    }

    /// <summary>Dense elements in a cl_mem buffer, from an offset that is a multiple of 64.</summary>
    public readonly struct DeviceTensor
    {
        public DeviceTensor(IntPtr buffer, DataType type, in Shape shape, long offset = 0) =>
            (Buffer, Type, Shape, Offset) = (buffer, type, shape, offset);

        public IntPtr Buffer { get; }
        public DataType Type { get; }
        public Shape Shape { get; }
        public long Offset { get; }
    }

    /// <summary>A cl_mem that is a 2-D image, or with a size a buffer of pixels.</summary>
    public readonly unsafe struct DeviceImage
    {
        internal readonly hunch_device_image Native;

        public DeviceImage(IntPtr memory, int width = 0, int height = 0, PixelFormat format = PixelFormat.Rgba8,
            int pitch = 0, long offset = 0, YuvEncoding yuv = YuvEncoding.Bt601) =>
            Native = new hunch_device_image
            {
                memory = (void*)memory,
                width = width,
                height = height,
                format = (int)format,
                pitch = (nuint)pitch,
                offset = (nuint)offset,
                yuv = (int)yuv,
            };
    }

    public sealed unsafe partial class Context
    {
        /// <summary>The device that its OpenCL workers use. Throws, with the cause, if there is none.</summary>
        public Device OpenDevice()
        {
            using var self = Handle.Use();
            hunch_device device;
            Check(hunch_context_device(self, &device, SizeOf<hunch_device>()));
            return new Device(&device);
        }
    }

    // For OpenCL workers alone. Nothing can check that an IntPtr is an OpenCL object.
    public sealed unsafe partial class Worker
    {
        /// <summary>Every run from now on reads the input there.</summary>
        public void BindDeviceInput(string input, in DeviceTensor value)
        {
            using var self = Handle.Use();
            var tensor = new hunch_device_tensor
            {
                type = (int)value.Type,
                rank = value.Shape.Rank,
                buffer = (void*)value.Buffer,
                offset = (nuint)value.Offset,
            };
            value.Shape.CopyTo(tensor.shape);
            Check(hunch_worker_bind_device_input(self, FindInput(input).Binding, &tensor));
        }

        /// <summary>Every run from now on begins by converting the image.</summary>
        public ImageMapping BindDeviceInput(string input, DeviceImage image, TextureOptions? options = null)
        {
            using var self = Handle.Use();
            hunch_texture_options how;
            hunch_mapping mapping;
            Check(hunch_worker_bind_device_input_image(
                self, FindInput(input).Binding, &image.Native, TextureOptions.Point(options, &how), &mapping));
            return new ImageMapping(mapping);
        }

        /// <summary>Every run ends by copying the output into a cl_mem buffer, until BindOutput.</summary>
        public void BindDeviceOutput(string output, IntPtr buffer, long offset = 0)
        {
            using var self = Handle.Use();
            Check(Outdating(
                hunch_worker_bind_device_output(self, FindOutput(output).Binding, (void*)buffer, (nuint)offset)));
        }

        /// <summary>Every run ends by converting the output into the image, until BindOutput.</summary>
        public void BindDeviceOutput(string output, DeviceImage image, TextureOptions? options = null)
        {
            using var self = Handle.Use();
            hunch_texture_options how;
            Check(Outdating(hunch_worker_bind_device_output_image(
                self, FindOutput(output).Binding, &image.Native, TextureOptions.Point(options, &how))));
        }

        /// <summary>Runs do not read the output back, until BindOutput.</summary>
        public void KeepOnDevice(string output)
        {
            using var self = Handle.Use();
            Check(Outdating(hunch_worker_keep_on_device(self, FindOutput(output).Binding)));
        }

        /// <summary>Of the run that Enqueue started, or else of the last that finished.</summary>
        public DeviceTensor GetDeviceOutput(string output)
        {
            using var self = Handle.Use();
            hunch_device_tensor t;
            Check(hunch_worker_device_output(self, FindOutput(output).Binding, &t));
            return new DeviceTensor((IntPtr)t.buffer, (DataType)t.type, new Shape(t.shape, t.rank), (long)t.offset);
        }

        /// <summary>
        /// Queues a whole run behind a cl_event, and returns that of its end, which the worker
        /// releases when its next run starts. Poll or Finish ends the run.
        /// </summary>
        public IntPtr Enqueue(IntPtr after = default, ulong tag = 0)
        {
            using var self = Handle.Use();
            void* done;
            Check(hunch_worker_enqueue(self, (void*)after, tag, &done));
            return (IntPtr)done;
        }

        /// <summary>Finds and stores the fastest kernels for the inputs that are set. May take minutes.</summary>
        public void Tune()
        {
            using var self = Handle.Use();
            Check(Outdating(hunch_worker_tune(self)));
        }
    }
}
