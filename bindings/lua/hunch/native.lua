-- The C API, and what every class does with its errors, constants, options and handles.
local here = (...):match("^(.*%.)")
local ffi = require("ffi")
local declarations = require(here .. "declarations")

if not pcall(ffi.typeof, "hunch_status") then ffi.cdef(declarations) end
local C = require(here .. "library")
local native = { C = C }

local folder = debug.getinfo(1, "S").source:match("^.*[/\\]")

--- Raises an error at the line that called into this folder.
local function fail(message, ...)
  local level, caller = 2, debug.getinfo(2, "S")
  while caller and caller.source:sub(1, #folder) == folder do
    level = level + 1
    caller = debug.getinfo(level, "S")
  end
  error("hunch: " .. message:format(...), level)
end
native.fail = fail

--- `file` is optional, and goes before the message.
local function check(status, file)
  if status == 0 then return end
  -- The message begins with the name of the C function, which the caller never saw.
  fail("%s%s", file and file .. ": " or "", ffi.string(C.hunch_last_error()):match("^%S+ (.*)"))
end
native.check = check

function native.text(value, what)
  if type(value) ~= "string" or value:find("\0", 1, true) then
    fail("%s should be a string with no zero byte, but is %s", what, tostring(value))
  end
  return value
end

--- The FFI would drop a fraction, and wrap a number that is out of range, without a word.
function native.isWhole(value, lowest, limit)
  if type(value) == "number" then return value >= lowest and value < limit and value % 1 == 0 end
  -- The largest 64-bit integers round up to their limit.
  local number = type(value) == "cdata" and tonumber(value)
  return number and (native.isWhole(number, lowest, limit) or number == limit and limit >= 2 ^ 63)
end

--- Returns `value`, which must be a whole number from 0 up to, but without, `limit`.
function native.natural(value, limit, what)
  if not native.isWhole(value, 0, limit) then
    fail("%s should be a whole number from 0 and below %.0f, but is %s", what, limit, tostring(value))
  end
  return value
end

function native.tag(tag) return tag and native.natural(tag, 2 ^ 64, "a tag") or 0 end

function native.nanoseconds(seconds)
  if type(seconds) ~= "number" or seconds ~= seconds then
    fail("a time should be a number of seconds, but is %s", tostring(seconds))
  end
  return math.max(0, math.min(seconds * 1e9, 1e18))
end

--- Lua's list of the first `count` items of a C array.
function native.list(items, count, convert)
  local list = {}
  for i = 1, tonumber(count) do list[i] = convert(items[i - 1]) end
  return list
end

--- The constants HUNCH_PREFIX_NAME as "name": one function to their numbers, and one back.
function native.enum(prefix, what)
  local numbers, names, all = {}, {}, {}
  for name, number in declarations:gmatch("HUNCH_" .. prefix .. "_([%w_]+) = (%-?%d+)") do
    name, number = name:lower(), tonumber(number)
    numbers[name], names[number], all[#all + 1] = number, name, name
  end
  return function(name)
    return numbers[name] or fail("'%s' is no %s; use %s", tostring(name), what, table.concat(all, ", "))
  end, function(number) return names[number] end
end

native.backend, native.backendName = native.enum("BACKEND", "back end")

function native.snakeCase(key) return (key:gsub("%u", function(c) return "_" .. c:lower() end)) end

local function setField(options, field, key, kind, value)
  local wanted = kind == "integer" and "number" or kind
  if type(value) ~= wanted and not (wanted == "number" and type(value) == "cdata") then
    fail("option '%s' should be a %s, but is a %s", key, wanted, type(value))
  end
  options[field] = kind == "string" and native.text(value, key) or value
  if kind == "integer" and not (native.isWhole(value, -2 ^ 63, 2 ^ 64) and options[field] == value) then
    fail("option '%s' should be a whole number in its range, but is %s", key, tostring(value))
  end
end

--- Returns a function that sets the defaults in a struct of options, and then what a table gives.
--- `keys` has, for each key, "integer" or the Lua type of its field, or a function(options, value)
--- that sets it.
function native.options(struct, keys)
  local ctype, init, fields = ffi.typeof(struct), struct .. "_init", {}
  for key in pairs(keys) do fields[key] = native.snakeCase(key) end
  return function(given, options)
    options = options or ctype()
    check(C[init](options, ffi.sizeof(ctype)))
    if given == nil then return options end
    if type(given) ~= "table" then fail("options should be a table, but are a %s", type(given)) end
    for key, value in pairs(given) do
      local kind = keys[key] or fail("there is no option '%s'", tostring(key))
      if type(kind) == "function" then
        kind(options, value)
      else
        setField(options, fields[key], key, kind, value)
      end
    end
    return options
  end
end

local function limit(field)
  return function(limits, value)
    if type(value) ~= "number" or value ~= value or value < 0 then
      fail("a limit should be a number from 0 to math.huge, but is %s", tostring(value))
    end
    limits[field] = value < 2 ^ 63 and value or -1
  end
end

local limitKeys = {}
for key in ("fileBytes layers subgraphDepth tensorBytes memoryBytes foldingOperations imagePixels loopPasses")
  :gmatch("%a+") do
  limitKeys[key] = limit(native.snakeCase(key))
end
local limitOptions, limitsOf = native.options("hunch_limits", limitKeys), setmetatable({}, { __mode = "k" })

--- For `native.options`: a table of limits, whose struct lives as long as the options.
function native.limits(options, given)
  limitsOf[options] = limitOptions(given)
  options.limits = limitsOf[options]
end

--- For `native.options`: a key that the caller reads by itself.
function native.ignore() end

--- A table of a struct's numbers. A key "totalTime=total_ns" takes that field, in seconds.
function native.record(struct, keys)
  local record = {}
  for _, key in ipairs(keys) do
    local name, time = key:match("^(%w+)=(.*)")
    record[name or key] = time and tonumber(struct[time]) / 1e9 or tonumber(struct[native.snakeCase(key)])
  end
  return record
end

function native.class(parent)
  local class = {}
  for name, method in pairs(parent or {}) do class[name] = method end
  class.__index = class
  return class
end

local Object = native.class()
native.Object = Object

--- Makes the views of its outputs stale.
function Object:_outdate() self._life.version = self._life.version + 1 end

--- Frees it now rather than when it is collected. Returns false if it was released before.
function Object:release()
  if self._released then return false end
  check(C.hunch_destroy(self._handle))
  ffi.gc(self._life.box, nil)
  self._released = true
  self:_outdate()
  for key in pairs(self._kept) do self._kept[key] = nil end
  return true
end

--- An object of `class` for the handle that `create(box)` stores. `_kept` is for the memory that it
--- points into: the finaliser holds that table, and so runs first. `_life` is what the view of an
--- output holds: it keeps the handle alive, and its version changes whenever that memory may.
function native.new(class, create)
  local box, kept = ffi.new("hunch_handle[1]"), {}
  check(create(box))
  ffi.gc(box, function(collected)
    C.hunch_destroy(collected[0])
    return kept
  end)
  return setmetatable({ _handle = box[0], _life = { box = box, version = 0 }, _kept = kept }, class)
end

function native.handleOf(object, what)
  return type(object) == "table" and rawget(object, "_handle")
    or fail("expected %s, found %s", what, tostring(object))
end

function native.isLove(value, kind) return type(value) == "userdata" and value:typeOf(kind) end

--- Keeps a LÖVE Data's memory alive, even through its own `release`.
function native.retain(data) return love.data.newDataView(data, 0, data:getSize()) end

return native
