#nullable enable
using System;
using System.Collections.Generic;
using Hunch.Interop;
using static Hunch.Interop.Calls;
using static Hunch.Interop.Native;

namespace Hunch
{
    /// <summary>How a batcher treats an input for which the defaults won't do.</summary>
    public sealed class BatchInput
    {
        /// <summary>The input's first dynamic axis; if it has none, it is shared.</summary>
        public const int Automatic = HUNCH_AXIS_AUTOMATIC;

        /// <summary>No batch axis: one value for all agents.</summary>
        public const int Shared = HUNCH_AXIS_SHARED;

        public int Axis { get; set; } = Automatic;

        /// <summary>One agent's value. It fixes other dynamic axes, and a state starts as it.</summary>
        public Tensor? Example { get; set; }
    }

    /// <summary>For <see cref="Context.CreateBatcher(Model, BatcherOptions)"/>.</summary>
    public sealed class BatcherOptions
    {
        /// <summary>The most agents that there may be at one time.</summary>
        public int Capacity { get; set; } = 1;

        /// <summary>By name.</summary>
        public Dictionary<string, BatchInput> Inputs { get; } = new Dictionary<string, BatchInput>();

        /// <summary>What each agent feeds back, beside what the model itself does.</summary>
        public List<(string Output, string Input)> State { get; } = new List<(string, string)>();

        public WorkerOptions Worker { get; set; } = new WorkerOptions();
    }

    /// <summary>
    /// Runs one model for many agents at once, each with its own state and random stream. An agent
    /// is any number of the game's choice. No call that succeeds makes garbage.
    /// </summary>
    public sealed unsafe class Batcher : Runner
    {
        internal Batcher(ulong context, PortOwner source, BatcherOptions options)
            : base(Create(context, source, options)) { }

        public int AgentCount
        {
            get
            {
                using var self = Handle.Use();
                int count;
                Check(hunch_batcher_count_agents(self, &count));
                return count;
            }
        }

        public void AddAgent(ulong agent)
        {
            using var self = Handle.Use();
            Check(hunch_batcher_add_agent(self, agent));
        }

        public void RemoveAgent(ulong agent)
        {
            using var self = Handle.Use();
            Check(Outdating(hunch_batcher_remove_agent(self, agent)));
        }

        /// <summary>As removing the agent and adding it again.</summary>
        public void ResetAgent(ulong agent)
        {
            using var self = Handle.Use();
            Check(Outdating(hunch_batcher_reset_agent(self, agent)));
        }

        /// <summary>Copies one of the agent's inputs for the next run, which it thereby joins.</summary>
        public void Submit<T>(ulong agent, string input, ReadOnlySpan<T> values) where T : unmanaged
        {
            using var self = Handle.Use();
            Port port = FindInput(input);
            port.Fit(Elements<T>.Type, values.Length);
            fixed (hunch_view* view = &port.Fitted)
            fixed (T* data = &First(values))
            {
                view->data = data;
                Check(hunch_batcher_submit(self, agent, port.Binding, view));
            }
        }

        /// <summary>The same with a shape, of which axes of extent 1 may be left out.</summary>
        public void Submit<T>(ulong agent, string input, ReadOnlySpan<T> values, in Shape shape)
            where T : unmanaged
        {
            using var self = Handle.Use();
            fixed (T* data = &First(values))
            {
                hunch_view view = Elements<T>.View(shape, data, values.Length);
                Check(hunch_batcher_submit(self, agent, FindInput(input).Binding, &view));
            }
        }

        public void Submit(ulong agent, string input, ReadOnlySpan<float> values) =>
            Submit<float>(agent, input, values);

        /// <summary>Submits for many agents in one call. Their values lie one after another.</summary>
        public void SubmitAll<T>(ReadOnlySpan<ulong> agents, string input, ReadOnlySpan<T> values)
            where T : unmanaged
        {
            using var self = Handle.Use();
            fixed (ulong* ids = &First(agents))
            fixed (T* data = &First(values))
            {
                hunch_view view = Elements<T>.View(new Shape(values.Length), data, values.Length);
                Check(hunch_batcher_submit_all(self, ids, (nuint)agents.Length, FindInput(input).Binding, &view));
            }
        }

        public void SubmitAll(ReadOnlySpan<ulong> agents, string input, ReadOnlySpan<float> values) =>
            SubmitAll<float>(agents, input, values);

        /// <summary>Writes many agents' outputs one after another. Returns how many floats each has.</summary>
        public int ReadAll(ReadOnlySpan<ulong> agents, string output, Span<float> values)
        {
            using var self = Handle.Use();
            nuint each;
            fixed (ulong* ids = &First(agents))
            fixed (float* floats = values)
            {
                Check(hunch_batcher_read_all(self, ids, (nuint)agents.Length, FindOutput(output).Binding, floats,
                    (nuint)values.Length, &each));
            }
            return (int)each;
        }

        /// <summary>Copies a value that all agents share. The batcher must be idle.</summary>
        public void SetSharedInput<T>(string input, ReadOnlySpan<T> values, in Shape shape) where T : unmanaged
        {
            using var self = Handle.Use();
            fixed (T* data = &First(values))
            {
                hunch_view view = Elements<T>.View(shape, data, values.Length);
                Check(hunch_batcher_set_shared_input(self, FindInput(input).Binding, &view));
            }
        }

        /// <summary>Of the last finished run that the agent joined, as for a batch of one.</summary>
        public TensorView<T> GetOutput<T>(ulong agent, string output) where T : unmanaged =>
            new TensorView<T>(this, agent, FindOutput(output));

        internal override ulong ReadOutput(ulong agent, int binding, hunch_view* view)
        {
            using var self = Handle.Use();
            ulong tag;
            Check(hunch_batcher_output(self, agent, binding, view, &tag));
            return tag;
        }

        internal override ulong ReadFloats(ulong agent, int binding, float* floats, int capacity, hunch_view* view)
        {
            using var self = Handle.Use();
            ulong tag;
            Check(hunch_batcher_read_output(self, agent, binding, floats, (nuint)capacity, view, &tag));
            return tag;
        }

        private static ulong Create(ulong context, PortOwner source, BatcherOptions given)
        {
            using var model = source.Handle.Use();
            hunch_batcher_options options;
            Check(hunch_batcher_options_init(&options, SizeOf<hunch_batcher_options>()));
            hunch_worker_options worker = given.Worker.ToNative();
            var held = new List<Handle.Lease>();
            try
            {
                fixed (hunch_batch_state* state = new hunch_batch_state[given.State.Count])
                fixed (hunch_batch_input* inputs = new hunch_batch_input[given.Inputs.Count])
                fixed (hunch_view* examples = new hunch_view[given.Inputs.Count])
                {
                    foreach ((string output, string input) in given.State)
                    {
                        state[options.state_count].output = source.FindOutput(output).Binding;
                        state[options.state_count++].input = source.FindInput(input).Binding;
                    }
                    foreach (KeyValuePair<string, BatchInput> input in given.Inputs)
                    {
                        nuint i = options.input_count++;
                        inputs[i].input = source.FindInput(input.Key).Binding;
                        inputs[i].axis = input.Value.Axis;
                        if (input.Value.Example == null) continue;
                        held.Add(input.Value.Example.Handle.Use());
                        examples[i] = Tensor.ViewOf(held[held.Count - 1]);
                        inputs[i].example = examples + i;
                    }
                    options.capacity = given.Capacity;
                    options.inputs = inputs;
                    options.state = state;
                    options.worker = &worker;
                    ulong batcher;
                    Check(hunch_batcher_create(context, model, &options, &batcher));
                    return batcher;
                }
            }
            finally
            {
                foreach (Handle.Lease lease in held) lease.Dispose();
            }
        }
    }
}
