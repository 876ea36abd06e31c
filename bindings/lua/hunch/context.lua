-- The threads and the GPU that workers share, and all that is made from them.
local here = (...):match("^(.*%.)")
local ffi = require("ffi")
local Batcher = require(here .. "batcher")
local Ports = require(here .. "ports")
local Scheduler = require(here .. "scheduler")
local Worker = require(here .. "worker")
local model = require(here .. "model")
local native = require(here .. "native")
local C, check = native.C, native.check

local Reloader = native.class(native.Object)
local swapped = ffi.new("int32_t[1]")

--- True if it gave the runner a new model. Raises an error once for an asset that is bad.
function Reloader:update(runner)
  local handle = native.handleOf(runner, "a worker or batcher")
  if not runner:_ended(C.hunch_reloader_update(self._handle, handle, swapped), swapped) then return false end
  runner:_learnPorts()
  return true
end

local Loading = native.class(native.Object)
local ready, share = ffi.new("int32_t[1]"), ffi.new("float[1]")

--- Whether `take` would return at once, and how far it is, from 0 to 1. `release` cancels it.
function Loading:poll()
  check(C.hunch_loading_poll(self._handle, ready, share))
  return ready[0] ~= 0, share[0]
end

--- Waits for the compiled model, and gives it once.
function Loading:take()
  return Ports:_new(function(box) return C.hunch_loading_take(self._handle, box) end)
end

local _, deviceKind = native.enum("DEVICE", "kind of device")

local function deviceTable(describe)
  local found = ffi.new("hunch_device")
  check(describe(found, ffi.sizeof(found)))
  local device = native.record(found, { "memoryBytes", "computeUnits" })
  for _, key in ipairs({ "name", "vendor", "platform", "version", "driver" }) do
    device[key] = ffi.string(found[key])
  end
  device.kind, device.float64 = deviceKind(found.kind), found.float64 ~= 0
  return device
end

local Context = native.class(native.Object)

--- The number of threads, and the name of the vector kernels.
function Context:getInfo()
  local threads, target = ffi.new("int32_t[1]"), ffi.new("const char*[1]")
  check(C.hunch_context_describe(self._handle, threads, target))
  return threads[0], ffi.string(target[0])
end

--- Opens the device that its OpenCL workers use.
function Context:getDevice()
  return deviceTable(function(...) return C.hunch_context_device(self._handle, ...) end)
end

--- Optimises a model once, for any number of workers and batchers.
function Context:compile(source, backend)
  local from, target = native.handleOf(source, "a model"), native.backend(backend or "cpu")
  return Ports:_new(function(box) return C.hunch_program_create(self._handle, from, target, box) end)
end

--- Loads a .hunch asset and compiles it on a task.
function Context:loadInBackground(path, backend, given)
  local file, options, target = model.realPath(path), model.loadOptions(given), native.backend(backend or "cpu")
  return native.new(Loading, function(box) return C.hunch_loading_start(self._handle, file, options, target, box) end)
end

function Context:newWorker(source, given) return Worker._create(self._handle, source, given) end
function Context:newBatcher(source, given) return Batcher._create(self._handle, source, given) end
function Context:newScheduler() return Scheduler._create(self._handle) end

local reloaderOptions = native.options("hunch_reloader_options", {
  interval = function(options, seconds) options.interval_ns = native.nanoseconds(seconds) end,
})

--- Watches a .hunch asset. Make it before loading that: what the file holds now counts as loaded.
function Context:newReloader(path, given)
  return native.new(Reloader, function(box)
    return C.hunch_reloader_create(self._handle, model.realPath(path), reloaderOptions(given), box)
  end)
end

local context = {}

local contextOptions = native.options("hunch_context_options", {
  threads = "integer", openclDevice = "string", openclCacheFolder = "string", openclUseCache = "boolean",
  limits = native.limits,
})

function context.new(given)
  return native.new(Context, function(box) return C.hunch_context_create(contextOptions(given), box) end)
end

function context.devices()
  local count, devices = ffi.new("size_t[1]"), {}
  check(C.hunch_count_devices(count))
  for i = 1, tonumber(count[0]) do
    devices[i] = deviceTable(function(...) return C.hunch_describe_device(i - 1, ...) end)
  end
  return devices
end

return context
