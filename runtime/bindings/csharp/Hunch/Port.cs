#nullable enable
using System.Collections.Generic;
using Hunch.Interop;
using static Hunch.Interop.Calls;
using static Hunch.Interop.Native;

namespace Hunch
{
    /// <summary>An input or output of a model.</summary>
    public sealed unsafe class Port
    {
        private readonly Shape declared;
        private readonly hunch_texture_options? texture;

        internal Port(ulong owner, hunch_port* port, int slot)
        {
            Name = Text(port->name);
            Binding = port->binding;
            Slot = slot;
            Type = (DataType)port->type;
            Layout = (TensorLayout)port->layout;
            if (port->rank >= 0) Shape = declared = new Shape(port->shape, port->rank);
            DimensionNames = Texts(&port->dimension_names_0, declared.Rank);
            Labels = Texts(port->labels, (int)port->label_count);
            IsState = port->is_state != 0;
            if (port->has_texture == 0) return;
            hunch_texture_options options;
            Check(hunch_get_texture_options(owner, Binding, &options, SizeOf<hunch_texture_options>()));
            texture = options;
        }

        public string Name { get; }
        public DataType Type { get; }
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

        /// <summary>Its place among the inputs and then the outputs.</summary>
        internal int Slot { get; }

        /// <summary>A copy of the options that the model carries for it, if any, to change.</summary>
        public TextureOptions? GetTextureOptions() =>
            texture is { } options ? new TextureOptions(options) : null;

        /// <summary>
        /// Its shape with so many elements. If that is not decided, a flat one, which the library
        /// then refuses by name.
        /// </summary>
        internal Shape ShapeFor(int length)
        {
            Shape shape = declared;
            for (int axis = 0; axis < shape.Rank; ++axis)
            {
                if (shape[axis] >= 0) continue;
                shape.SetExtent(axis, 1);
                if (shape.Count > 0) shape.SetExtent(axis, length / shape.Count);
                break;
            }
            return shape.Count == length ? shape : new Shape(length);
        }
    }

    /// <summary>A model, or something that is made from one. Calls take its ports by name.</summary>
    public abstract unsafe class PortOwner : HunchObject
    {
        private readonly Dictionary<string, Port> inputs = new Dictionary<string, Port>();
        private readonly Dictionary<string, Port> outputs = new Dictionary<string, Port>();

        private protected PortOwner(ulong handle) : base(handle) => ReadPorts();

        public IReadOnlyList<Port> Inputs { get; private set; } = null!;
        public IReadOnlyList<Port> Outputs { get; private set; } = null!;

        public Port FindInput(string name) =>
            inputs.TryGetValue(name, out Port? port) ? port : throw Missing(name, "input", Inputs);

        public Port FindOutput(string name) =>
            outputs.TryGetValue(name, out Port? port) ? port : throw Missing(name, "output", Outputs);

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
                ins[i] = new Port(self, &port, i);
                inputs[ins[i].Name] = ins[i];
            }
            for (int i = 0; i < outs.Length; ++i)
            {
                Check(hunch_describe_output(self, (nuint)i, &port, SizeOf<hunch_port>()));
                outs[i] = new Port(self, &port, ins.Length + i);
                outputs[outs[i].Name] = outs[i];
            }
            (Inputs, Outputs) = (ins, outs);
        }

        private static HunchException Missing(string name, string kind, IReadOnlyList<Port> ports)
        {
            var names = new List<string>();
            foreach (Port port in ports) names.Add($"'{port.Name}'");
            return Invalid(
                $"the model has no {kind} named '{name}'; its {kind}s are: {string.Join(", ", names)}");
        }
    }
}
