-- The types of a tensor's elements, and Lua's numbers to and from them.
local here = (...):match("^(.*%.)")
local ffi = require("ffi")
local half = require(here .. "half")
local native = require(here .. "native")
local fail, isWhole = native.fail, native.isWhole

local typeNumber, typeName = native.enum("TYPE", "data type")
local elements = { typeNumber = typeNumber, typeName = typeName }

local function same(value) return value end

--- A number, or the FFI's own 64-bit integer where a number would round it.
function elements.exact(value)
  local number = tonumber(value)
  return math.abs(number) < 2 ^ 53 and number or value
end

--- An encoder that refuses what the type cannot hold.
local function integer(name, lowest, limit)
  return function(value, index)
    if type(value) ~= "boolean" and not isWhole(value, lowest, limit) then
      fail("element %d is %s, but %s holds whole numbers from %.0f and below %.0f",
        index, tostring(value), name, lowest, limit)
    end
    return value
  end
end

-- By the number of the type.
local known = {}

local function define(name, ctype, encode, decode)
  known[typeNumber(name)] =
    { pointer = ffi.typeof(ctype .. "*"), size = ffi.sizeof(ctype), encode = encode, decode = decode }
end

define("float32", "float", same, same)
define("float64", "double", same, same)
define("bool", "bool", integer("bool", 0, 2), same)
for name, codec in pairs(half) do define(name, "uint16_t", codec.encode, codec.decode) end
for _, bits in ipairs({ 8, 16, 32, 64 }) do
  local signed, unsigned = "int" .. bits, "uint" .. bits
  define(signed, signed .. "_t", integer(signed, -2 ^ (bits - 1), 2 ^ (bits - 1)), elements.exact)
  define(unsigned, unsigned .. "_t", integer(unsigned, 0, 2 ^ bits), elements.exact)
end

function elements.of(number) return known[number] or fail("the tensor's type is not known") end

--- Stores the element `index`, which counts from 1.
local function put(data, element, index, value)
  local kind = type(value)
  if kind ~= "number" and kind ~= "boolean" and not (kind == "cdata" and tonumber(value)) then
    fail("element %d should be a number, but is a %s", index, kind)
  end
  data[index - 1] = element.encode(value, index)
end
elements.put = put

function elements.fill(data, element, values, count)
  for i = 1, count do put(data, element, i, values[i]) end
end

--- `list` may be nil, and loses its old items.
function elements.toList(data, element, count, list)
  list = list or {}
  if type(list) ~= "table" then fail("expected a list to fill, found %s", tostring(list)) end
  if list[count + 1] ~= nil then
    for i = #list, count + 1, -1 do list[i] = nil end
  end
  local decode = element.decode
  for i = 1, count do list[i] = decode(data[i - 1]) end
  return list
end

return elements
