-- The base class of workers and batchers: runs, state and timings.
local here = (...):match("^(.*%.)")
local ffi = require("ffi")
local Ports = require(here .. "ports")
local native = require(here .. "native")
local C, check = native.C, native.check

local Runner = native.class(Ports)
local flag, share, size = ffi.new("int32_t[1]"), ffi.new("float[1]"), ffi.new("size_t[1]")

--- Checks a call that may have moved outputs, even if it failed.
function Runner:_outdating(status)
  self:_outdate()
  check(status)
end

--- Checks a call that set `done` if it ended the run.
function Runner:_ended(status, done)
  check(status)
  if done[0] == 0 then return false end
  self:_outdate()
  return true
end

function Runner:run(tag) self:_outdating(C.hunch_run(self._handle, native.tag(tag))) end
function Runner:schedule(tag) check(C.hunch_schedule(self._handle, native.tag(tag))) end
function Runner:cancel() check(C.hunch_cancel(self._handle)) end

--- Works on the run for about that many seconds. True from the call that ends it.
function Runner:step(seconds)
  return self:_ended(C.hunch_step(self._handle, native.nanoseconds(seconds), flag), flag)
end

--- In a coroutine: schedules a run, and yields after each step until it has ended or is cancelled.
function Runner:runSliced(seconds, tag)
  self:schedule(tag)
  while not self:isIdle() and not self:step(seconds) do coroutine.yield() end
end

function Runner:finish()
  if not self:isIdle() then self:_outdating(C.hunch_finish(self._handle)) end
end

function Runner:isIdle()
  check(C.hunch_progress(self._handle, flag, nil))
  return flag[0] ~= 0
end

function Runner:getProgress()
  check(C.hunch_progress(self._handle, nil, share))
  return share[0]
end

--- What is fed back, and the random streams, as a string.
function Runner:saveState()
  check(C.hunch_save_state(self._handle, nil, 0, size))
  local state = ffi.new("char[?]", size[0])
  check(C.hunch_save_state(self._handle, state, size[0], size))
  return ffi.string(state, size[0])
end

function Runner:restoreState(state)
  if type(state) ~= "string" then native.fail("a state should be a string, but is a %s", type(state)) end
  self:_outdating(C.hunch_restore_state(self._handle, state, #state))
end

function Runner:getStats()
  local found = ffi.new("hunch_stats")
  check(C.hunch_get_stats(self._handle, found, ffi.sizeof(found)))
  local stats = native.record(found, { "runs", "plans", "rebinds", "arenaBytes", "fallbackLayers" })
  stats.backend = native.backendName(found.backend)
  return stats
end

--- The steps of the latest run, with times if profiling is on.
function Runner:getProfile()
  local steps, found = {}, ffi.new("hunch_step_profile")
  check(C.hunch_take_profile(self._handle, size))
  for i = 1, tonumber(size[0]) do
    check(C.hunch_get_profile(self._handle, i - 1, found, ffi.sizeof(found)))
    local step = native.record(found,
      { "multiplyAdds", "runs", "arenaBytes", "totalTime=total_ns", "lastTime=last_ns" })
    step.kernel, step.type = ffi.string(found.kernel), ffi.string(found.type)
    step.layers = native.list(found.layers, found.layer_count, ffi.string)
    step.shape = native.list(found.shape, found.rank, tonumber)
    step.backend = native.backendName(found.backend)
    steps[i] = step
  end
  return steps
end

--- JSON for Perfetto, of the latest `traceSlices`.
function Runner:getTrace()
  local json = ffi.new("const char*[1]")
  check(C.hunch_take_trace(self._handle, json))
  return ffi.string(json[0])
end

return Runner
