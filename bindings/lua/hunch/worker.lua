-- Runs one model, whole or a slice at a time.
local here = (...):match("^(.*%.)")
local ffi = require("ffi")
local Runner = require(here .. "runner")
local elements = require(here .. "elements")
local image = require(here .. "image")
local native = require(here .. "native")
local tensor = require(here .. "tensor")
local C, check = native.C, native.check

local Worker = native.class(Runner)
local done = ffi.new("int32_t[1]")

local function prepare(self, maxima, call)
  local names = {}
  for name in pairs(maxima or names) do names[#names + 1] = name end
  local ranges = ffi.new("hunch_range[?]", #names)
  for i, name in ipairs(names) do
    local range = ranges[i - 1]
    local port = rawget(self._inputs, name) or rawget(self._outputs, name) or self._inputs[name]
    range.input, range.rank = port.binding, tensor.setExtents(range.maximum, maxima[name])
  end
  self:_outdating(call(self._handle, ranges, #names))
end

--- Plans, allocates and warms up. `maxima` has the largest shape of each dynamic input, by name, and
--- may have that of an output whose size comes from the data.
function Worker:prepare(maxima) prepare(self, maxima, C.hunch_worker_prepare) end

--- The same on a task. `poll` or `finish` ends it; `getProgress` and `cancel` work as for a run.
function Worker:prepareInBackground(maxima) prepare(self, maxima, C.hunch_worker_prepare_in_background) end

--- Keeps alive what the port now points into, in place of what it did before.
local function keep(self, port, memory, source)
  self._kept[port.binding] = memory
  -- Not in `_kept`, which would keep two workers that feed each other from the collector.
  self._sources[port.binding] = source
end

function Worker._create(context, source, given)
  local from, options = native.handleOf(source, "a model"), Worker._options(given)
  local self = Worker:_new(function(box) return C.hunch_worker_create(context, from, options, box) end)
  self._sources = {}
  return self
end

--- Copies a list or a tensor. `shape` is optional.
function Worker:setInput(input, value, shape)
  local port = self._inputs[input]
  check(C.hunch_worker_set_input(self._handle, port.binding, tensor.passing(value, port, shape)))
  if self._kept[port.binding] or self._sources[port.binding] then keep(self, port) end
end

local function connect(self, input, life, output)
  local port = self._inputs[input]
  check(C.hunch_worker_connect_input(self._handle, port.binding, life.box[0], output))
  keep(self, port, nil, life)
end

--- Starts every run from now on with the latest output of `source`, which need not have run yet.
function Worker:connectInput(input, source, output)
  if getmetatable(source) ~= Worker then native.fail("expected a worker, found %s", tostring(source)) end
  connect(self, input, source._life, source._outputs[output].binding)
end

--- Reads the tensor in place in every run from now on. A worker's output connects the two.
function Worker:bindInput(input, value)
  local life, output = tensor.origin(value)
  if life then return connect(self, input, life, output) end
  local port = self._inputs[input]
  check(C.hunch_worker_bind_input(self._handle, port.binding, tensor.view(value)))
  keep(self, port, value)
end

--- Has runs write the output into the tensor. With none, undoes that.
function Worker:bindOutput(output, target)
  local port, view = self._outputs[output], target and tensor.lastingView(target)
  if view and port.declared.type ~= C.HUNCH_TYPE_UNDEFINED and view.type ~= port.declared.type then
    native.fail("output '%s' is %s, but the tensor is %s", output,
      elements.typeName(port.declared.type), target:getType())
  end
  self:_outdating(C.hunch_worker_bind_output(self._handle, port.binding,
    view and target:getFFIPointer(), view and target:getSize() or 0))
  self._kept[port.binding] = target
end

--- Has the next run begin by converting the image where it lies. Returns the mapping.
function Worker:setImage(input, source, options)
  local port, pixels = self._inputs[input], image.pixels(source)
  local kept = image.keep(source, self._kept[port.binding])
  check(C.hunch_worker_set_image(self._handle, port.binding, pixels, image.options(options), image.found))
  keep(self, port, kept)
  port.mapping = image.mapping(port.mapping)
  return port.mapping
end

--- Has every run end by converting the output into the image.
function Worker:bindImage(output, target, options)
  local port, pixels = self._outputs[output], image.pixels(target)
  local kept = image.keep(target, self._kept[port.binding])
  self:_outdating(C.hunch_worker_bind_image(self._handle, port.binding, pixels, image.options(options)))
  self._kept[port.binding] = kept
end

--- A view of the output of the last run that finished. Given a list, it fills that instead.
function Worker:getOutput(output, list)
  local port = self._outputs[output]
  check(C.hunch_worker_output(self._handle, port.binding, tensor.found, tensor.foundTag))
  return tensor.ofOutput(self, port, list)
end

local function readOutput(self, port, floats, capacity)
  check(C.hunch_worker_read_output(self._handle, port.binding, floats, capacity, tensor.found, tensor.foundTag))
end

--- The real values of an output of any type, in a new float32 tensor. Given a list or a tensor, it
--- fills that instead.
function Worker:readOutput(output, target) return tensor.read(readOutput, self, self._outputs[output], target) end

function Worker:stepLayer() return self:_ended(C.hunch_worker_step_layer(self._handle, done), done) end
function Worker:runInBackground(tag) check(C.hunch_worker_run_in_background(self._handle, native.tag(tag))) end
function Worker:poll() return self:_ended(C.hunch_worker_poll(self._handle, done), done) end

--- Makes each run's output the next one's input. `initial` and `shape` are as in setInput.
function Worker:feedBack(output, input, initial, shape)
  local port = self._inputs[input]
  self:_outdating(C.hunch_worker_feed_back(self._handle, self._outputs[output].binding, port.binding,
    initial and tensor.passing(initial, port, shape)))
end

function Worker:resetState() check(C.hunch_worker_reset_state(self._handle)) end
function Worker:setProfiling(on) check(C.hunch_worker_set_profiling(self._handle, on and 1 or 0)) end

Worker._options = native.options("hunch_worker_options", {
  threads = "integer", seed = "integer", traceSlices = "integer", maxPlans = "integer",
  profile = "boolean", planInFrame = "boolean", feedBack = "boolean", float16Storage = "boolean",
  backend = function(options, wanted)
    if type(wanted) ~= "table" then wanted = { wanted } end
    options.backend, options.fallback_count = native.backend(wanted[1]), #wanted - 1
    local room = ffi.sizeof(options.fallbacks) / ffi.sizeof("int32_t") -- the library refuses more
    for i = 1, math.min(#wanted - 1, room) do options.fallbacks[i - 1] = native.backend(wanted[i + 1]) end
  end,
})

return Worker
