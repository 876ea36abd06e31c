#nullable enable
using System;
using System.Collections.Generic;
using Hunch.Interop;
using static Hunch.Interop.Calls;
using static Hunch.Interop.Native;

namespace Hunch
{
    /// <summary>real = scale * (stored - zero point). One pair, or one for each index along an axis.</summary>
    public sealed unsafe class Quantization
    {
        internal Quantization(hunch_port* port)
        {
            Scales = new Span<float>(port->scales, port->scale_count).ToArray();
            ZeroPoints = new Span<long>(port->zero_points, port->scale_count).ToArray();
            if (port->quantization_axis >= 0) Axis = port->quantization_axis;
        }

        public IReadOnlyList<float> Scales { get; }
        public IReadOnlyList<long> ZeroPoints { get; }

        /// <summary>Null if one pair serves the whole tensor.</summary>
        public int? Axis { get; }
    }

    /// <summary>An input or output of a model.</summary>
    public sealed unsafe class Port
    {
        private readonly Shape declared;
        private readonly hunch_texture_options? texture;

        // Kept from frame to frame, since Mono is slow to copy structs. Only a runner's ports use these.
        internal hunch_view Fitted;
        private int fittedLength = -1;

        internal Port(ulong owner, hunch_port* port, int slot)
        {
            Alias = Name = Text(port->name);
            Tensor = Text(port->tensor);
            Binding = port->binding;
            Slot = slot;
            Type = (DataType)port->type;
            Layout = (TensorLayout)port->layout;
            if (port->rank >= 0) Shape = declared = new Shape(port->shape, port->rank);
            DimensionNames = Texts(&port->dimension_names_0, declared.Rank);
            Labels = Texts(port->labels, (int)port->label_count);
            IsState = port->is_state != 0;
            if (port->scale_count > 0) Quantization = new Quantization(port);
            if (port->has_texture == 0) return;
            hunch_texture_options options;
            Check(hunch_get_texture_options(owner, Binding, &options, SizeOf<hunch_texture_options>()));
            texture = options;
        }

        public string Name { get; }

        /// <summary>A second name that finds it, such as its TFLite tensor's; or empty.</summary>
        public string Tensor { get; }

        public DataType Type { get; }

        /// <summary>Null unless it is quantised. A hot reload makes new ports, which may have another.</summary>
        public Quantization? Quantization { get; }

        public TensorLayout Layout { get; }

        /// <summary>With -1 for each dynamic dimension. Null if the rank is unknown.</summary>
        public Shape? Shape { get; }

        /// <summary>One for each axis; empty if it has none.</summary>
        public IReadOnlyList<string> DimensionNames { get; }

        /// <summary>What each class of an output is called.</summary>
        public IReadOnlyList<string> Labels { get; }

        /// <summary>The model itself feeds it back.</summary>
        public bool IsState { get; }

        internal int Binding { get; }

        /// <summary>The very string by which it was last found, which is quicker to compare.</summary>
        internal string Alias { get; set; }

        /// <summary>Its place among the inputs and then the outputs, before any hot reload.</summary>
        internal int Slot { get; }

        /// <summary>An output's values as floats, if it has another type.</summary>
        internal FloatCopy? Floats { get; set; }

        /// <summary>A copy of the options that the model carries for it, if any, to change.</summary>
        public TextureOptions? GetTextureOptions() =>
            texture is { } options ? new TextureOptions(options) : null;

        /// <summary>
        /// Has <see cref="Fitted"/> describe so many elements of that type, in the port's shape. If
        /// that is not decided, in a flat one, which the library then refuses by name.
        /// </summary>
        internal void Fit(DataType type, int length)
        {
            Fitted.type = (int)type;
            if (length != fittedLength) FitShape(length);
        }

        private void FitShape(int length)
        {
            Shape shape = declared;
            for (int axis = 0; axis < shape.Rank; ++axis)
            {
                if (shape[axis] >= 0) continue;
                shape.SetExtent(axis, 1);
                if (shape.Count > 0) shape.SetExtent(axis, length / shape.Count);
                break;
            }
            if (shape.Count != length) shape = new Shape(length);
            fixed (long* extents = Fitted.shape) shape.CopyTo(extents);
            (Fitted.rank, fittedLength) = (shape.Rank, length);
        }
    }

    /// <summary>A model, or something that is made from one. Calls take its ports by name.</summary>
    public abstract unsafe class PortOwner : HunchObject
    {
        private Port[] inputs = Array.Empty<Port>(), outputs = Array.Empty<Port>();

        private protected PortOwner(ulong handle) : base(handle) => ReadPorts();

        public IReadOnlyList<Port> Inputs => inputs;
        public IReadOnlyList<Port> Outputs => outputs;

        public Port FindInput(string name) => Find(inputs, name, "input");
        public Port FindOutput(string name) => Find(outputs, name, "output");

        internal void ReadPorts()
        {
            using var self = Handle.Use();
            nuint inputCount, outputCount;
            Check(hunch_count_ports(self, &inputCount, &outputCount));
            var ins = new Port[inputCount];
            var outs = new Port[outputCount];
            hunch_port port;
            for (int i = 0; i < ins.Length; ++i)
            {
                Check(hunch_describe_input(self, (nuint)i, &port, SizeOf<hunch_port>()));
                ins[i] = new Port(self, &port, SlotOf(inputs, port.binding) ?? i);
            }
            for (int i = 0; i < outs.Length; ++i)
            {
                Check(hunch_describe_output(self, (nuint)i, &port, SizeOf<hunch_port>()));
                outs[i] = new Port(self, &port, SlotOf(outputs, port.binding) ?? ins.Length + i);
            }
            (inputs, outputs) = (ins, outs);
        }

        private static int? SlotOf(Port[] ports, int binding) =>
            Array.Find(ports, port => port.Binding == binding)?.Slot;

        private static Port Find(Port[] ports, string name, string kind)
        {
            foreach (Port port in ports)
            {
                if (ReferenceEquals(port.Alias, name)) return port;
            }
            return FindByText(ports, name, kind);
        }

        private static Port FindByText(Port[] ports, string name, string kind)
        {
            Port? found = null;
            foreach (Port port in ports)
            {
                // A port's own name comes before another's tensor.
                if (port.Name == name || (found == null && port.Tensor != "" && port.Tensor == name)) found = port;
            }
            if (found != null)
            {
                found.Alias = name;
                return found;
            }
            string names = string.Join(", ", Array.ConvertAll(ports, port => $"'{port.Name}'"));
            throw Invalid($"the model has no {kind} named '{name}'; its {kind}s are: {names}");
        }
    }
}
