-- Tensors: memory of their own or of a LÖVE Data, or a checked view of an output.
local here = (...):match("^(.*%.)")
local ffi = require("ffi")
local half = require(here .. "half")
local native = require(here .. "native")
local fail = native.fail

local typeNumber, typeName = native.enum("TYPE", "data type")
local View, Bytes = ffi.typeof("hunch_view"), ffi.typeof("uint8_t[?]")
local MAX_RANK, MAX_BYTES = native.C.HUNCH_MAX_RANK, 2 ^ 31 - 1024 -- the second is LuaJIT's

local function same(value) return value end

-- By the number of the type.
local elements = {}
for name, ctype in pairs({
  float32 = "float", float64 = "double", float16 = "uint16_t", bfloat16 = "uint16_t", bool = "bool",
  int8 = "int8_t", int16 = "int16_t", int32 = "int32_t", int64 = "int64_t",
  uint8 = "uint8_t", uint16 = "uint16_t", uint32 = "uint32_t", uint64 = "uint64_t",
}) do
  elements[typeNumber(name)] = {
    pointer = ffi.typeof(ctype .. "*"),
    size = ffi.sizeof(ctype),
    encode = half[name] and half[name].encode or same,
    decode = half[name] and half[name].decode or name == "bool" and same or tonumber,
  }
end

local function elementOf(view) return elements[view.type] or fail("the tensor's type is not known") end

--- Writes a list of extents into a view or a range. Returns its rank and number of elements.
local function setExtents(extents, shape)
  if type(shape) ~= "table" or #shape > MAX_RANK then
    fail("a shape should be a list of at most %d extents", MAX_RANK)
  end
  local count = 1
  for axis = 1, #shape do
    local extent = shape[axis]
    if type(extent) ~= "number" or not (extent >= 0 and extent < 2 ^ 53 and extent % 1 == 0) then
      fail("an extent should be a whole number, but is %s", tostring(extent))
    end
    extents[axis - 1], count = extent, count * extent
  end
  return #shape, count
end

local function reshape(view, shape, count)
  local rank, found = setExtents(view.shape, shape)
  view.rank = rank
  if found ~= count then
    fail("%d elements do not make a tensor of shape [%s]", count, table.concat(shape, ", "))
  end
end

local function allocate(bytes)
  if not (bytes <= MAX_BYTES) then fail("a tensor of %.0f bytes is too large for LuaJIT", bytes) end
  return Bytes(bytes)
end

local function fill(data, element, values, count)
  local encode = element.encode
  for i = 1, count do
    local value = values[i]
    if type(value) ~= "number" and type(value) ~= "boolean" and type(value) ~= "cdata" then
      fail("element %d should be a number, but is a %s", i, type(value))
    end
    data[i - 1] = encode(value)
  end
end

local Tensor, meta = {}, {}

local function wrap(view, count, memory, owner, tag)
  local element = elementOf(view)
  return setmetatable({
    _view = view, _count = count, _element = element, _data = ffi.cast(element.pointer, view.data),
    _memory = memory, _owner = owner, _version = owner and owner._version, _tag = tag,
  }, meta)
end

local function checked(self)
  local owner = self._owner
  if owner and owner._version ~= self._version then
    fail("this view of an output is stale; get the output again, or keep a clone")
  end
  return self
end

local function writable(self)
  if self._owner then fail("an output cannot be written or bound; use a clone") end
  return self
end

local function offset(self, index)
  if type(index) ~= "number" or not (index >= 1 and index <= self._count and index % 1 == 0) then
    fail("index %s is out of range: the tensor has %d elements", tostring(index), self._count)
  end
  return index - 1
end

function meta:__index(key)
  if type(key) ~= "number" then return Tensor[key] end
  return self._element.decode(checked(self)._data[offset(self, key)])
end

function meta:__newindex(index, value)
  writable(self)._data[offset(self, index)] = self._element.encode(value)
end

function meta:__tostring()
  return ("%s [%s]"):format(self:getType(), table.concat(self:getShape(), ", "))
end

function Tensor:getType() return typeName(self._view.type) end
function Tensor:getShape() return native.list(self._view.shape, self._view.rank, tonumber) end
function Tensor:getCount() return self._count end
function Tensor:getSize() return self._count * self._element.size end

--- Of an output: what its run was started with.
function Tensor:getTag() return self._tag or nil end

--- A typed pointer that counts from 0. Nothing checks it, and it does not keep the tensor alive.
function Tensor:getFFIPointer() return checked(self)._data end

--- Replaces all elements with those of a list.
function Tensor:set(values)
  if #values ~= self._count then
    fail("the tensor has %d elements, but the list %d", self._count, #values)
  end
  fill(writable(self)._data, self._element, values, self._count)
  return self
end

--- The elements as a list: a new one, or `list` with its old items dropped.
function Tensor:toList(list)
  list = list or {}
  local data, decode = checked(self)._data, self._element.decode
  for i = 1, self._count do list[i] = decode(data[i - 1]) end
  for i = #list, self._count + 1, -1 do list[i] = nil end
  return list
end

--- A copy that owns its elements, if wanted in another shape of the same count.
function Tensor:clone(shape)
  local view, memory = View(self._view), allocate(self:getSize())
  if shape then reshape(view, shape, self._count) end
  ffi.copy(memory, checked(self)._data, self:getSize())
  view.data = memory
  return wrap(view, self._count, memory, false, self._tag)
end

local tensor = { setExtents = setExtents, typeName = typeName }

--- Zeros, a copy of a list, or the memory of a LÖVE Data itself.
function tensor.new(type, shape, source)
  local view, count, memory = View(typeNumber(type)), nil, nil
  view.rank, count = setExtents(view.shape, shape)
  local size = elementOf(view).size
  if native.isLove(source, "Data") then
    if source:getSize() < count * size then
      fail("the tensor needs %.0f bytes, but the Data has %d", count * size, source:getSize())
    end
    memory, view.data = native.retain(source), source:getFFIPointer()
    return wrap(view, count, memory, false, false)
  end
  memory = allocate(count * size)
  view.data = memory
  local made = wrap(view, count, memory, false, false)
  return source and made:set(source) or made
end

local tag = ffi.new("uint64_t[1]")

--- A view and a tag for the library to fill, and to give to `tensor.ofOutput`.
function tensor.blank() return View(), tag end

--- Stale once the owner's `_version` changes.
function tensor.ofOutput(owner, view)
  local count = 1
  for axis = 0, view.rank - 1 do count = count * tonumber(view.shape[axis]) end
  return wrap(view, count, false, owner, tonumber(tag[0]))
end

--- The hunch_view of a tensor.
function tensor.view(value)
  if getmetatable(value) ~= meta then fail("expected a tensor, found %s", tostring(value)) end
  return checked(value)._view
end

--- The same for one that is to be written, or read later.
function tensor.lastingView(value)
  tensor.view(value)
  return writable(value)._view
end

local scratchView, scratch, scratchBytes = View(), nil, -1

--- A hunch_view of a tensor or a list, until the next call. A list takes the type of `port`, and
--- unless it is given a shape that too, with one dynamic dimension at most.
function tensor.passing(value, port, shape)
  local view = scratchView
  if getmetatable(value) == meta then
    if not shape then return checked(value)._view end
    view.type, view.data = value._view.type, checked(value)._view.data
    reshape(view, shape, value._count)
    return view
  end
  if type(value) ~= "table" then fail("expected a tensor or a list, found %s", tostring(value)) end
  local count, declared = #value, port.declared
  if shape then
    view.type = declared.type
    reshape(view, shape, count)
  else
    ffi.copy(view, declared, ffi.sizeof(View))
    if port.dynamicAxis and count % port.fixedCount == 0 then
      view.shape[port.dynamicAxis] = count / port.fixedCount
    elseif count ~= port.fixedCount then -- flat, which the library refuses by name
      view.rank, view.shape[0] = 1, count
    end
  end
  local element = elementOf(view)
  if count * element.size > scratchBytes then
    scratch, scratchBytes = allocate(count * element.size), count * element.size
  end
  fill(ffi.cast(element.pointer, scratch), element, value, count)
  view.data = scratch
  return view
end

return tensor
