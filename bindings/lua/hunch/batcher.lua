-- Runs one model for many agents at once. An agent is any whole number of the game's choice.
local here = (...):match("^(.*%.)")
local ffi = require("ffi")
local Runner = require(here .. "runner")
local Worker = require(here .. "worker")
local native = require(here .. "native")
local tensor = require(here .. "tensor")
local C, check = native.C, native.check

local Batcher = native.class(Runner)
local count = ffi.new("int32_t[1]")

local function id(agent)
  return type(agent) == "cdata" and agent or native.natural(agent, 2 ^ 64, "an agent")
end

function Batcher:addAgent(agent) check(C.hunch_batcher_add_agent(self._handle, id(agent))) end
function Batcher:removeAgent(agent) self:_outdating(C.hunch_batcher_remove_agent(self._handle, id(agent))) end
function Batcher:resetAgent(agent) self:_outdating(C.hunch_batcher_reset_agent(self._handle, id(agent))) end

function Batcher:getAgentCount()
  check(C.hunch_batcher_count_agents(self._handle, count))
  return count[0]
end

--- Copies one of the agent's inputs for the next run, which it thereby takes part in.
function Batcher:submit(agent, input, value, shape)
  local port = self._inputs[input]
  check(C.hunch_batcher_submit(self._handle, id(agent), port.binding, tensor.passing(value, port, shape)))
end

function Batcher:setSharedInput(input, value, shape)
  local port = self._inputs[input]
  check(C.hunch_batcher_set_shared_input(self._handle, port.binding, tensor.passing(value, port, shape)))
end

--- As a worker's, of the last finished run that the agent took part in.
function Batcher:getOutput(agent, output, list)
  local port = self._outputs[output]
  check(C.hunch_batcher_output(self._handle, id(agent), port.binding, tensor.found, tensor.foundTag))
  return tensor.ofOutput(self, port, list)
end

local function readOutput(self, port, floats, capacity, agent)
  check(C.hunch_batcher_read_output(self._handle, agent, port.binding, floats, capacity, tensor.found,
    tensor.foundTag))
end

--- As a worker's.
function Batcher:readOutput(agent, output, target)
  return tensor.read(readOutput, self, self._outputs[output], target, id(agent))
end

--- A list of agents as an array, which the batcher keeps from frame to frame.
local function idsOf(self, agents)
  if type(agents) ~= "table" then native.fail("expected a list of agents, found %s", tostring(agents)) end
  if not self._ids or self._idRoom < #agents then
    self._ids, self._idRoom = ffi.new("uint64_t[?]", #agents), #agents
  end
  for i = 1, #agents do self._ids[i - 1] = id(agents[i]) end
  return self._ids, #agents
end

local flat = {}

--- Submits for a list of agents in one call. Their values lie one after another, in a list or tensor.
function Batcher:submitAll(agents, input, values)
  local port, ids, length = self._inputs[input], idsOf(self, agents)
  flat[1] = type(values) == "table" and #values or nil
  check(C.hunch_batcher_submit_all(self._handle, ids, length, port.binding,
    tensor.passing(values, port, flat[1] and flat)))
end

local each = ffi.new("size_t[1]")

local function readAll(self, port, floats, capacity, agents)
  local ids, length = idsOf(self, agents)
  check(C.hunch_batcher_read_all(self._handle, ids, floats and length or 0, port.binding, floats, capacity, each))
  local found = tensor.found
  found.type, found.rank, found.shape[0], found.shape[1] = C.HUNCH_TYPE_FLOAT32, 2, length, each[0]
  tensor.foundTag[0] = 0
end

--- As `readOutput` for a list of agents, with a row for each.
function Batcher:readAll(agents, output, target)
  return tensor.read(readAll, self, self._outputs[output], target, agents)
end

local batcherOptions = native.options("hunch_batcher_options", {
  capacity = "integer", inputs = native.ignore, state = native.ignore, worker = native.ignore,
})
local namedAxis = native.enum("AXIS", "axis")

local function keysOf(map)
  local keys = {}
  for key in pairs(map or {}) do keys[#keys + 1] = key end
  return keys
end

function Batcher._create(context, source, given)
  local model, options = native.handleOf(source, "a model"), batcherOptions(given)
  given = given or {}
  local inputs, outputs = keysOf(given.inputs), keysOf(given.state)
  -- All that `options` points to is in this table until the batcher is made.
  local held = {
    given = given,
    worker = Worker._options(given.worker),
    inputs = ffi.new("hunch_batch_input[?]", #inputs),
    state = ffi.new("hunch_batch_state[?]", #outputs),
  }
  for i, name in ipairs(inputs) do
    local input, how = held.inputs[i - 1], given.inputs[name]
    input.input, input.example = source._inputs[name].binding, how.example and tensor.lastingView(how.example)
    if type(how.axis) == "number" and not native.isWhole(how.axis, 1, C.HUNCH_MAX_RANK + 1) then
      native.fail("axes count from 1 to %d, but this is %s", C.HUNCH_MAX_RANK, how.axis)
    end
    input.axis = type(how.axis) == "number" and how.axis - 1 or namedAxis(how.axis or "automatic")
  end
  for i, name in ipairs(outputs) do
    local state = held.state[i - 1]
    state.output, state.input = source._outputs[name].binding, source._inputs[given.state[name]].binding
  end
  options.worker, options.inputs, options.state = held.worker, held.inputs, held.state
  options.input_count, options.state_count = #inputs, #outputs
  held.batcher = Batcher:_new(function(box) return C.hunch_batcher_create(context, model, options, box) end)
  return held.batcher
end

return Batcher
