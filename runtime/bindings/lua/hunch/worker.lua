-- Runs one model, whole or a slice at a time.
local here = (...):match("^(.*%.)")
local ffi = require("ffi")
local Runner = require(here .. "runner")
local image = require(here .. "image")
local native = require(here .. "native")
local tensor = require(here .. "tensor")
local C, check = native.C, native.check

local Worker = native.class(Runner)
local done = ffi.new("int32_t[1]")

--- Plans, allocates and warms up. `maxima` has the largest shape of each dynamic input, by name.
function Worker:prepare(maxima)
  local names = {}
  for name in pairs(maxima or names) do names[#names + 1] = name end
  local ranges = ffi.new("hunch_range[?]", #names)
  for i, name in ipairs(names) do
    local range = ranges[i - 1]
    range.input, range.rank = self._inputs[name].binding, tensor.setExtents(range.maximum, maxima[name])
  end
  self:_outdating(C.hunch_worker_prepare(self._handle, ranges, #names))
end

--- Copies a list or a tensor. `shape` is optional.
function Worker:setInput(input, value, shape)
  local port = self._inputs[input]
  check(C.hunch_worker_set_input(self._handle, port.binding, tensor.passing(value, port, shape)))
  if self._kept[port.binding] then self._kept[port.binding] = nil end
end

--- Reads the tensor in place in every run from now on.
function Worker:bindInput(input, value)
  local port = self._inputs[input]
  check(C.hunch_worker_bind_input(self._handle, port.binding, tensor.lastingView(value)))
  self._kept[port.binding] = value
end

--- Has runs write the output into the tensor. With none, undoes that.
function Worker:bindOutput(output, target)
  local port, view = self._outputs[output], target and tensor.lastingView(target)
  if view and port.declared.type ~= C.HUNCH_TYPE_UNDEFINED and view.type ~= port.declared.type then
    native.fail("output '%s' is %s, but the tensor is %s", output,
      tensor.typeName(port.declared.type), target:getType())
  end
  self:_outdating(C.hunch_worker_bind_output(self._handle, port.binding,
    view and ffi.cast("void*", view.data), view and target:getSize() or 0))
  self._kept[port.binding] = target
end

--- Has the next run begin by converting the image where it lies. Returns the mapping.
function Worker:setImage(input, source, options)
  local port, mapping, pixels = self._inputs[input], image.Mapping(), image.pixels(source)
  local kept = image.keep(source, self._kept[port.binding])
  check(C.hunch_worker_set_image(self._handle, port.binding, pixels, image.options(options), mapping.native))
  self._kept[port.binding] = kept
  return mapping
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

function Worker:stepLayer() return self:_ended(C.hunch_worker_step_layer(self._handle, done), done) end
function Worker:runInBackground(tag) check(C.hunch_worker_run_in_background(self._handle, tag or 0)) end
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
  threads = "number", seed = "number", traceSlices = "number", maxPlans = "number",
  profile = "boolean", planInFrame = "boolean", feedBack = "boolean", float16Storage = "boolean",
  backend = function(options, wanted)
    if type(wanted) ~= "table" then wanted = { wanted } end
    options.backend, options.fallback_count = native.backend(wanted[1]), #wanted - 1
    local room = ffi.sizeof(options.fallbacks) / ffi.sizeof("int32_t") -- the library refuses more
    for i = 1, math.min(#wanted - 1, room) do options.fallbacks[i - 1] = native.backend(wanted[i + 1]) end
  end,
})

return Worker
