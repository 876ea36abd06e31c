-- Shares one budget per frame between workers and batchers.
local here = (...):match("^(.*%.)")
local ffi = require("ffi")
local native = require(here .. "native")
local C, check, fail = native.C, native.check, native.fail

local Scheduler = native.class(native.Object)

-- LuaJIT has room for few callbacks and never collects one, so all schedulers share these two. They
-- find their entry through the scheduler that is ticking and a key.
local ticking

--- No error may pass through native code, so the first one waits for the end of the tick.
local function protected(scheduler, callback, ...)
  local ok, result = xpcall(callback, debug.traceback, ...)
  if not ok and not scheduler._failure then scheduler._failure = { result } end
  return ok and result
end

local function entryOf(user) return ticking._entries[tonumber(ffi.cast("uintptr_t", user))] end

local onStart = ffi.cast("int32_t (*)(void*)", function(user)
  local entry = entryOf(user)
  return (not entry.onStart or protected(ticking, entry.onStart) ~= false) and 1 or 0
end)

local onDone = ffi.cast("void (*)(hunch_status, const char*, void*)", function(status, message, user)
  local entry = entryOf(user)
  entry.runner:_outdate()
  if status == 0 then
    if entry.onDone then protected(ticking, entry.onDone) end
  elseif entry.onError then
    protected(ticking, entry.onError, ffi.string(message))
  elseif not ticking._failure then
    ticking._failure = { "hunch: " .. ffi.string(message) }
  end
end)

local scheduleOptions = native.options("hunch_schedule_options", {
  priority = "integer", deadlineFrames = "integer", everyNFrames = "integer", maxWaitFrames = "integer",
  onStart = native.ignore, onDone = native.ignore, onError = native.ignore,
})

function Scheduler._create(context)
  local self = native.new(Scheduler, function(box) return C.hunch_scheduler_create(context, box) end)
  self._entries, self._keys = {}, 0
  return self
end

--- Keeps the runner alive until it is removed or released.
function Scheduler:add(runner, given)
  local options, id = scheduleOptions(given), ffi.new("uint64_t[1]")
  given, self._keys = given or {}, self._keys + 1
  options.on_start, options.on_done, options.user = onStart, onDone, ffi.cast("void*", self._keys)
  check(C.hunch_scheduler_add(self._handle, native.handleOf(runner, "a worker or batcher"), options, id))
  for key, entry in pairs(self._entries) do
    if entry.runner._released and not self._inTick then self._entries[key] = nil end
  end
  self._entries[self._keys] = {
    runner = runner, id = id[0], onStart = given.onStart, onDone = given.onDone, onError = given.onError,
  }
end

local function find(self, runner)
  for key, entry in pairs(self._entries) do
    if entry.runner == runner then return entry.id, key end
  end
  fail("the runner is not in this scheduler")
end

function Scheduler:remove(runner)
  local id, key = find(self, runner)
  check(C.hunch_scheduler_remove(self._handle, id))
  self._entries[key] = nil
end

--- One frame: starts the runs that are due, and works on all for about that many seconds.
function Scheduler:tick(seconds)
  if self._inTick then fail("cannot tick from a callback") end
  local budget, outer = native.nanoseconds(seconds), ticking
  ticking, self._inTick = self, true
  local status = C.hunch_scheduler_tick(self._handle, budget)
  local failure = self._failure
  ticking, self._inTick, self._failure = outer, false, nil
  check(status)
  if failure then error(failure[1], 0) end
end
-- Compiled code must not call a C function that calls back.
jit.off(Scheduler.tick)

function Scheduler:getFrame()
  local frame = ffi.new("uint64_t[1]")
  check(C.hunch_scheduler_frame(self._handle, frame))
  return tonumber(frame[0])
end

function Scheduler:getStats(runner)
  local stats = ffi.new("hunch_schedule_stats")
  check(C.hunch_scheduler_stats(self._handle, find(self, runner), stats, ffi.sizeof(stats)))
  return native.record(stats, {
    "runs", "failures", "totalTime=total_ns", "frameTime=frame_ns", "latencyFrames",
    "maxLatencyFrames", "missedDeadlines", "overruns", "replans",
  })
end

return Scheduler
