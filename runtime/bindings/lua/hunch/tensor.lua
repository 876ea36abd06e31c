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

-- For the library to fill, before a call of `tensor.ofOutput`.
local found, foundTag = View(), ffi.new("uint64_t[1]")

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
  local rank, product = setExtents(view.shape, shape)
  view.rank = rank
  if product ~= count then
    fail("%d elements do not make a tensor of shape [%s]", count, table.concat(shape, ", "))
  end
end

local function allocate(bytes)
  if bytes > MAX_BYTES then fail("a tensor of %.0f bytes is too large for LuaJIT", bytes) end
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

--- `list` may be nil, and loses its old items.
local function toList(data, form, list)
  list = list or {}
  local count, decode = form.count, form.element.decode
  if list[count + 1] ~= nil then
    for i = #list, count + 1, -1 do list[i] = nil end
  end
  for i = 1, count do list[i] = decode(data[i - 1]) end
  return list
end

local Tensor, meta = {}, {}

-- Each getOutput makes a tensor, so that is a small table. What the views of one output have in
-- common is in a form, which they share while the type and shape stay the same.
local function newForm(view, count, owner, memory)
  return { view = view, count = count, element = elementOf(view), owner = owner, memory = memory }
end

local function wrap(form, data, version, tag)
  return setmetatable(
    { _form = form, _data = ffi.cast(form.element.pointer, data), _version = version, _tag = tag }, meta)
end

local function dataOf(self)
  local owner = self._form.owner
  if owner and owner._version ~= self._version then
    fail("this view of an output is stale; get the output again, or keep a clone")
  end
  return self._data
end

local function writable(self)
  if self._form.owner then fail("an output cannot be written or bound; use a clone") end
  return self._data
end

local function offset(self, index)
  local count = self._form.count
  if type(index) ~= "number" or not (index >= 1 and index <= count and index % 1 == 0) then
    fail("index %s is out of range: the tensor has %d elements", tostring(index), count)
  end
  return index - 1
end

function meta:__index(key)
  if type(key) ~= "number" then return Tensor[key] end
  return self._form.element.decode(dataOf(self)[offset(self, key)])
end

function meta:__newindex(index, value)
  writable(self)[offset(self, index)] = self._form.element.encode(value)
end

function meta:__tostring()
  return ("%s [%s]"):format(self:getType(), table.concat(self:getShape(), ", "))
end

function Tensor:getType() return typeName(self._form.view.type) end
function Tensor:getShape() return native.list(self._form.view.shape, self._form.view.rank, tonumber) end
function Tensor:getCount() return self._form.count end
function Tensor:getSize() return self._form.count * self._form.element.size end

--- Of an output: what its run was started with.
function Tensor:getTag() return self._tag end

--- A typed pointer that counts from 0. Nothing checks it, and it does not keep the tensor alive.
function Tensor:getFFIPointer() return dataOf(self) end

--- Replaces all elements with those of a list.
function Tensor:set(values)
  local form = self._form
  if #values ~= form.count then
    fail("the tensor has %d elements, but the list %d", form.count, #values)
  end
  fill(writable(self), form.element, values, form.count)
  return self
end

--- The elements as a list: a new one, or `list` with its old items dropped.
function Tensor:toList(list) return toList(dataOf(self), self._form, list) end

--- A copy that owns its elements, if wanted in another shape of the same count.
function Tensor:clone(shape)
  local view, count, memory = View(self._form.view), self._form.count, allocate(self:getSize())
  if shape then reshape(view, shape, count) end
  ffi.copy(memory, dataOf(self), self:getSize())
  return wrap(newForm(view, count, false, memory), memory, nil, self._tag)
end

local tensor = { setExtents = setExtents, typeName = typeName, found = found, foundTag = foundTag }

--- Zeros, a copy of a list, or the memory of a LÖVE Data itself.
function tensor.new(type, shape, source)
  local view = View(typeNumber(type))
  local rank, count = setExtents(view.shape, shape)
  view.rank = rank
  local bytes = count * elementOf(view).size
  if native.isLove(source, "Data") then
    if source:getSize() < bytes then
      fail("the tensor needs %.0f bytes, but the Data has %d", bytes, source:getSize())
    end
    return wrap(newForm(view, count, false, native.retain(source)), source:getFFIPointer())
  end
  local memory = allocate(bytes)
  local made = wrap(newForm(view, count, false, memory), memory)
  return source and made:set(source) or made
end

--- With no loop, which would end the compiler's trace.
local function sameForm(a, b)
  local x, y = a.shape, b.shape
  return a.type == b.type and a.rank == b.rank and x[0] == y[0] and x[1] == y[1] and x[2] == y[2]
    and x[3] == y[3] and x[4] == y[4] and x[5] == y[5] and x[6] == y[6] and x[7] == y[7]
end

--- A view, which is stale once the owner's `_version` changes; or `list`, filled, if there is one.
function tensor.ofOutput(owner, port, list)
  if not (port.form and sameForm(port.form.view, found)) then
    local count = 1
    for axis = 0, found.rank - 1 do count = count * tonumber(found.shape[axis]) end
    port.form = newForm(View(found), count, owner)
  end
  if list then return toList(ffi.cast(port.form.element.pointer, found.data), port.form, list) end
  return wrap(port.form, found.data, owner._version, tonumber(foundTag[0]))
end

--- The hunch_view of a tensor. That of an output holds until the next call.
function tensor.view(value)
  if getmetatable(value) ~= meta then fail("expected a tensor, found %s", tostring(value)) end
  local view = value._form.view
  view.data = dataOf(value)
  return view
end

--- The same for one that is to be written, or read later.
function tensor.lastingView(value)
  local view = tensor.view(value)
  writable(value)
  return view
end

--- Gives `view` the port's shape with `count` elements; or if that is not decided a flat one, which
--- the library then refuses by name.
local function fitToPort(view, port, count)
  ffi.copy(view, port.declared, ffi.sizeof(View))
  if port.dynamicAxis and count % port.fixedCount == 0 then
    view.shape[port.dynamicAxis] = count / port.fixedCount
  elseif count ~= port.fixedCount then
    view.rank, view.shape[0] = 1, count
  end
end

local reshaped = View()

--- A hunch_view of a tensor or a list, until the next call. A list takes the type of `port`, and
--- unless it is given a shape that too, with one dynamic dimension at most.
function tensor.passing(value, port, shape)
  local view, count
  if getmetatable(value) == meta then
    view, count = tensor.view(value), value._form.count
  elseif type(value) == "table" then
    count = #value
    local staging = port.staging
    if not staging or staging.capacity < count then
      local element = elementOf(port.declared)
      local memory = allocate(count * element.size)
      staging = { view = View(), capacity = count, element = element, memory = memory }
      staging.data, port.staging = ffi.cast(element.pointer, memory), staging
    end
    view = staging.view
    if staging.count ~= count then
      fitToPort(view, port, count)
      view.data, staging.count = staging.data, count
    end
    fill(staging.data, staging.element, value, count)
  else
    fail("expected a tensor or a list, found %s", tostring(value))
  end
  if not shape then return view end
  reshaped.type, reshaped.data = view.type, view.data
  reshape(reshaped, shape, count)
  return reshaped
end

return tensor
