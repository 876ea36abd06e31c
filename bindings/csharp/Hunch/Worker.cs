#nullable enable
using System;
using System.Buffers;
using System.Linq;
using Hunch.Interop;
using static Hunch.Interop.Calls;
using static Hunch.Interop.Native;

namespace Hunch
{
    /// <summary>
    /// Runs one model, whole or a slice at a time. Once it is prepared, a call that succeeds makes
    /// no garbage unless it returns an object. Inputs are set and bound while it is idle.
    /// </summary>
    public sealed unsafe partial class Worker : Runner
    {
        // By an input's slot: the worker that it is connected to, which must not be finalised meanwhile.
        private readonly Runner?[] sources;

        internal Worker(ulong handle) : base(handle)
        {
            Handle.Pins = new MemoryHandle[Inputs.Count + Outputs.Count];
            sources = new Runner?[Handle.Pins.Length];
        }

        /// <summary>
        /// Plans, allocates and warms up, so that no frame does. Give the largest shape of each
        /// dynamic input, or set the input first; any other dynamic dimension is 1. Call it after
        /// FeedBack. An output whose size comes from the data may be given its largest shape too.
        /// </summary>
        public void Prepare(params (string Input, Shape Maximum)[] ranges) => Prepare(ranges, false);

        /// <summary>
        /// The same on a task. Poll or Finish ends it; Progress and Cancel work as for a run.
        /// </summary>
        public void PrepareInBackground(params (string Input, Shape Maximum)[] ranges) => Prepare(ranges, true);

        private void Prepare((string Input, Shape Maximum)[] ranges, bool inBackground)
        {
            using var self = Handle.Use();
            fixed (hunch_range* converted = new hunch_range[ranges.Length])
            {
                for (int i = 0; i < ranges.Length; ++i)
                {
                    converted[i].input = FindPort(ranges[i].Input).Binding;
                    converted[i].rank = ranges[i].Maximum.Rank;
                    ranges[i].Maximum.CopyTo(converted[i].maximum);
                }
                Check(Outdating(inBackground
                    ? hunch_worker_prepare_in_background(self, converted, (nuint)ranges.Length)
                    : hunch_worker_prepare(self, converted, (nuint)ranges.Length)));
            }
        }

        private Port FindPort(string name) =>
            Inputs.Any(port => port.Name == name) || Outputs.All(port => port.Name != name)
                ? FindInput(name)
                : FindOutput(name);

        /// <summary>
        /// Copies the values. Their number decides one dynamic dimension at most. A quantised input
        /// takes its own integers, or floats, which it quantises.
        /// </summary>
        public void SetInput<T>(string input, ReadOnlySpan<T> values) where T : unmanaged
        {
            Port port = FindInput(input);
            port.Fit(Elements<T>.Type, values.Length);
            fixed (hunch_view* view = &port.Fitted)
            fixed (T* data = &First(values))
            {
                view->data = data;
                SetInput(port, view);
            }
        }

        /// <summary>Copies the values.</summary>
        public void SetInput<T>(string input, ReadOnlySpan<T> values, in Shape shape) where T : unmanaged
        {
            fixed (T* data = &First(values))
            {
                hunch_view view = Elements<T>.View(shape, data, values.Length);
                SetInput(FindInput(input), &view);
            }
        }

        // C# infers no T from an array or a Span, so the usual type has overloads of its own.
        public void SetInput(string input, ReadOnlySpan<float> values) => SetInput<float>(input, values);

        public void SetInput(string input, ReadOnlySpan<float> values, in Shape shape) =>
            SetInput<float>(input, values, shape);

        /// <summary>Copies another worker's output.</summary>
        public void SetInput<T>(string input, in TensorView<T> value) where T : unmanaged
        {
            using var lease = value.Use();
            hunch_view view = value.ToNative();
            fixed (T* data = value.Values())
            {
                view.data = data;
                SetInput(FindInput(input), &view);
            }
        }

        /// <summary>Copies a tensor, which must not be pending.</summary>
        public void SetInput(string input, Tensor value)
        {
            using var tensor = value.Handle.Use();
            hunch_view view = Tensor.ViewOf(tensor);
            SetInput(FindInput(input), &view);
        }

        /// <summary>Pins the values, and reads them in every run. They must not change during one.</summary>
        public void BindInput<T>(string input, ReadOnlyMemory<T> values, in Shape shape) where T : unmanaged
        {
            using var self = Handle.Use();
            Port port = FindInput(input);
            hunch_view view = Elements<T>.View(shape, null, values.Length);
            MemoryHandle pin = values.Pin();
            view.data = pin.Pointer;
            Keep(port, pin, hunch_worker_bind_input(self, port.Binding, &view));
        }

        /// <summary>Connects the input to the output of a worker that this is a view of.</summary>
        public void BindInput<T>(string input, in TensorView<T> output) where T : unmanaged
        {
            Worker source = output.Owner as Worker ?? throw Invalid("only a worker's output can be connected");
            Connect(FindInput(input), source, output.Port);
        }

        /// <summary>
        /// Starts every run from now on with a copy of the latest output of the source, which need
        /// not have run yet. A run fails if the source has no output or was disposed.
        /// </summary>
        public void ConnectInput(string input, Worker source, string output) =>
            Connect(FindInput(input), source, source.FindOutput(output));

        /// <summary>
        /// Pins the memory, and has runs write the output into it. It is not to be read during one.
        /// Empty memory undoes the binding.
        /// </summary>
        public void BindOutput<T>(string output, Memory<T> memory) where T : unmanaged
        {
            using var self = Handle.Use();
            Port port = FindOutput(output);
            if (port.Type != DataType.Undefined) Elements<T>.Require(port.Type);
            MemoryHandle pin = memory.Pin();
            Keep(port, pin, Outdating(
                hunch_worker_bind_output(self, port.Binding, pin.Pointer, BytesOf<T>(memory.Length))));
        }

        /// <summary>
        /// Has the next run begin by converting the image, inside its budget. The pixels must stay
        /// unchanged until a run has finished. The options override the model's own.
        /// </summary>
        public ImageMapping SetImage(string input, in ImageView image, TextureOptions? options = null)
        {
            using var self = Handle.Use();
            Port port = FindInput(input);
            hunch_texture_options how;
            hunch_mapping mapping;
            MemoryHandle pin = image.Pin(out hunch_image pinned);
            Keep(port, pin, hunch_worker_set_image(
                self, port.Binding, &pinned, TextureOptions.Point(options, &how), &mapping));
            return new ImageMapping(mapping);
        }

        /// <summary>Has every run end by converting the output into the image, inside its budget.</summary>
        public void BindImage(string output, in ImageView image, TextureOptions? options = null)
        {
            using var self = Handle.Use();
            Port port = FindOutput(output);
            hunch_texture_options how;
            MemoryHandle pin = image.Pin(out hunch_image pinned);
            Keep(port, pin, Outdating(
                hunch_worker_bind_image(self, port.Binding, &pinned, TextureOptions.Point(options, &how))));
        }

        /// <summary>
        /// The output of the last run that finished. As floats it may have any type, and a quantised
        /// one gives its real values.
        /// </summary>
        public TensorView<T> GetOutput<T>(string output) where T : unmanaged =>
            new TensorView<T>(this, 0, FindOutput(output));

        /// <summary>The output of the latest run, and so pending while that is under way.</summary>
        public Tensor<T> GetOutputTensor<T>(string output) where T : unmanaged
        {
            using var self = Handle.Use();
            Port port = FindOutput(output);
            if (port.Type != DataType.Undefined) Elements<T>.Require(port.Type);
            ulong tensor;
            Check(hunch_worker_output_tensor(self, port.Binding, &tensor));
            return new Tensor<T>(tensor, this);
        }

        /// <summary>Works to the end of the next layer. True from the call that ends the run.</summary>
        public bool StepLayer()
        {
            using var self = Handle.Use();
            int done;
            return Ended(hunch_worker_step_layer(self, &done), done);
        }

        /// <summary>Hands a run to one of Hunch's threads. Poll or Finish ends it.</summary>
        public void RunInBackground(ulong tag = 0)
        {
            using var self = Handle.Use();
            Check(hunch_worker_run_in_background(self, tag));
        }

        /// <summary>Does no work. True from the call that ends a background run.</summary>
        public bool Poll()
        {
            using var self = Handle.Use();
            int done;
            return Ended(hunch_worker_poll(self, &done), done);
        }

        /// <summary>
        /// Makes each run's output the next one's input. It starts as a copy of the tensor, or as
        /// zeros if its shape is fixed.
        /// </summary>
        public void FeedBack(string output, string input, Tensor? initial = null)
        {
            using var self = Handle.Use();
            using var tensor = initial?.Handle.Use();
            hunch_view view = tensor is { } held ? Tensor.ViewOf(held) : default;
            Check(Outdating(hunch_worker_feed_back(
                self, FindOutput(output).Binding, FindInput(input).Binding, initial != null ? &view : null)));
        }

        /// <summary>Puts what is fed back, and the random layers, back to their start.</summary>
        public void ResetState()
        {
            using var self = Handle.Use();
            Check(hunch_worker_reset_state(self));
        }

        /// <summary>Whether to time every step, for GetProfile and GetTrace.</summary>
        public void SetProfiling(bool on)
        {
            using var self = Handle.Use();
            Check(hunch_worker_set_profiling(self, on ? 1 : 0));
        }

        internal override ulong ReadOutput(ulong agent, int binding, hunch_view* view)
        {
            using var self = Handle.Use();
            ulong tag;
            Check(hunch_worker_output(self, binding, view, &tag));
            return tag;
        }

        internal override ulong ReadFloats(ulong agent, int binding, float* floats, int capacity, hunch_view* view)
        {
            using var self = Handle.Use();
            ulong tag;
            Check(hunch_worker_read_output(self, binding, floats, (nuint)capacity, view, &tag));
            return tag;
        }

        private void Connect(Port input, Worker source, Port output)
        {
            using var self = Handle.Use();
            using var from = source.Handle.Use();
            Keep(input, default, hunch_worker_connect_input(self, input.Binding, from, output.Binding));
            sources[input.Slot] = source;
        }

        private void SetInput(Port port, hunch_view* view)
        {
            using var self = Handle.Use();
            Check(hunch_worker_set_input(self, port.Binding, view));
            if (Handle.Pins[port.Slot].Pointer != null || sources[port.Slot] != null) Keep(port, default, HUNCH_OK);
        }

        /// <summary>Makes the pin the port's if the call succeeded, and frees the one that is over.</summary>
        private void Keep(Port port, MemoryHandle pin, int status)
        {
            if (status == HUNCH_OK)
            {
                (pin, Handle.Pins[port.Slot]) = (Handle.Pins[port.Slot], pin);
                sources[port.Slot] = null;
            }
            pin.Dispose();
            Check(status);
        }
    }
}
