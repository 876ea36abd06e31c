-- Tensors: memory of their own or of a LÖVE Data, or a checked view of an output.
local here = (...):match("^(.*%.)")
local ffi = require("ffi")
local elements = require(here .. "elements")
local native = require(here .. "native")
local fail = native.fail

local View, Bytes = ffi.typeof("hunch_view"), ffi.typeof("uint8_t[?]")
local FLOAT32 = native.C.HUNCH_TYPE_FLOAT32
local MAX_RANK, MAX_BYTES = native.C.HUNCH_MAX_RANK, 2 ^ 31 - 1024 -- the second is LuaJIT's

-- For the library to fill, before a call of `tensor.ofOutput` or during `tensor.read`.
local found, foundTag = View(), ffi.new("uint64_t[1]")

--- Writes a list of extents into a view or a range. Returns its rank and number of elements.
local function setExtents(extents, shape)
  if type(shape) ~= "table" or #shape > MAX_RANK then
    fail("a shape should be a list of at most %d extents", MAX_RANK)
  end
  local count = 1
  for axis = 1, #shape do
    local extent = shape[axis]
    if type(extent) ~= "number" or not native.isWhole(extent, 0, 2 ^ 53) then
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

local function allocatable(bytes)
  if bytes > MAX_BYTES then fail("a tensor of %.0f bytes is too large for LuaJIT", bytes) end
  return bytes
end

-- A tensor is a struct of the FFI, since LuaJIT lets no table decide what `#` and `ipairs` give.
local Struct = ffi.typeof([[struct {
  hunch_view _view;
  double _count, _version;
  uint64_t _tag;
  int32_t _type, _binding;
  bool _isOutput, _hasTag;
  double _memory[?];
}]])

-- A struct cannot refer to a Lua value, so this holds what each needs: a Data, or a runner's life.
local anchors = setmetatable({}, { __mode = "k" })

--- The interpreter allocates whenever it reads a pointer or a struct from a field. This keeps one
--- for each tensor until the next collection.
local function cache(make)
  return setmetatable({}, {
    __mode = "kv",
    __index = function(kept, self)
      local made = make(self)
      kept[self] = made
      return made
    end,
  })
end

local views = cache(function(self) return self._view end)
local function pointerOf(self) return ffi.cast(elements.of(self._type).pointer, self._view.data) end
local pointers = cache(pointerOf)

--- Of the type and shape of `view`. Given `bytes`, it has that much memory of its own.
local function new(view, count, bytes)
  local self = Struct(math.ceil(allocatable(bytes or 0) / 8))
  ffi.copy(self, view, ffi.sizeof(View))
  self._count, self._type = count, view.type
  if bytes then self._view.data = self._memory end
  return self
end

local function isStale(self) return self._isOutput and anchors[self].version ~= self._version end

local function fresh(self)
  if isStale(self) then fail("this view of an output is stale; get the output again, or keep a clone") end
  return self
end

--- The view of an output is too short-lived for the cache to pay.
local function readable(self) return self._isOutput and pointerOf(fresh(self)) or pointers[self] end

local function writable(self)
  if self._isOutput then fail("an output cannot be written or bound here; use a clone") end
  return self
end

local function inRange(self, index)
  local count = self._count
  if type(index) ~= "number" or not (index >= 1 and index <= count and index % 1 == 0) then
    fail("index %s is out of range: the tensor has %d elements", tostring(index), count)
  end
  return index
end

local Tensor, meta = {}, {}

function meta:__index(key)
  if type(key) ~= "number" then return Tensor[key] end
  return elements.of(self._type).decode(readable(self)[inRange(self, key) - 1])
end

function meta:__newindex(index, value)
  elements.put(pointers[writable(self)], elements.of(self._type), inRange(self, index), value)
end

function meta:__len() return self._count end

local function following(self, index)
  if index < self._count then return index + 1, self[index + 1] end
end

function meta:__ipairs() return following, self, 0 end
meta.__pairs = meta.__ipairs

function meta:__tostring()
  return ("%s [%s]"):format(self:getType(), table.concat(self:getShape(), ", "))
end

function Tensor:getType() return elements.typeName(self._type) end
function Tensor:getCount() return self._count end
function Tensor:getSize() return self._count * elements.of(self._type).size end

function Tensor:getShape()
  local shape = {}
  for axis = 1, self._view.rank do shape[axis] = tonumber(self._view.shape[axis - 1]) end
  return shape
end

--- Of an output: what its run was started with.
function Tensor:getTag() return self._hasTag and elements.exact(self._tag) or nil end

--- A typed pointer that counts from 0. Nothing checks it, and it does not keep the tensor alive.
function Tensor:getFFIPointer() return readable(self) end

--- Replaces all elements with those of a list, or of another tensor.
function Tensor:set(values)
  if #values ~= self._count then
    fail("the tensor has %d elements, but the list %d", self._count, #values)
  end
  elements.fill(pointers[writable(self)], elements.of(self._type), values, self._count)
  return self
end

--- The elements as a list: a new one, or `list` with its old items dropped.
function Tensor:toList(list)
  list = elements.toList(readable(self), elements.of(self._type), self._count, list)
  fresh(self) -- using it here keeps its memory from the collector until now
  return list
end

--- A copy that owns its elements, if wanted in another shape of the same count.
function Tensor:clone(shape)
  local copy = new(self._view, self._count, self:getSize())
  if shape then reshape(copy._view, shape, self._count) end
  ffi.copy(copy._memory, fresh(self)._view.data, self:getSize())
  copy._tag, copy._hasTag = self._tag, self._hasTag
  return copy
end

ffi.metatype(Struct, meta)

local function isTensor(value) return ffi.istype(Struct, value) end

local tensor = { setExtents = setExtents, found = found, foundTag = foundTag }

--- Zeros, a copy of a list, or the memory of a LÖVE Data itself.
function tensor.new(type, shape, source)
  local view = View(elements.typeNumber(type))
  local rank, count = setExtents(view.shape, shape)
  view.rank = rank
  local bytes = count * elements.of(view.type).size
  if native.isLove(source, "Data") then
    if source:getSize() < bytes then
      fail("the tensor needs %.0f bytes, but the Data has %d", bytes, source:getSize())
    end
    view.data = source:getFFIPointer()
    local made = new(view, count)
    anchors[made] = native.retain(source)
    return made
  end
  local made = new(view, count, bytes)
  return source and made:set(source) or made
end

-- The halves of the extents in `found`, since the interpreter allocates for each 64-bit integer.
local halves, LOW = ffi.cast("uint32_t*", found.shape), ffi.abi("le") and 0 or 1

local function extent(axis)
  return axis < found.rank and halves[2 * axis + LOW] + halves[2 * axis + 1 - LOW] * 2 ^ 32 or 1
end

--- With no loop, which would end the compiler's trace.
local function foundCount()
  return extent(0) * extent(1) * extent(2) * extent(3) * extent(4) * extent(5) * extent(6) * extent(7)
end

--- Room that `port` keeps from frame to frame, for the elements of a list on their way.
local function stagingOf(port, type, count)
  local staging = port.staging
  if staging and staging.type == type and staging.capacity >= count then return staging end
  local element = elements.of(type)
  local memory = Bytes(allocatable(count * element.size))
  port.staging = {
    type = type, capacity = count, element = element, view = View(),
    memory = memory, data = ffi.cast(element.pointer, memory),
  }
  return port.staging
end

--- A view, which is stale once the owner is outdated; or `list`, filled, if there is one.
function tensor.ofOutput(owner, port, list)
  local count, life = foundCount(), owner._life
  if list then
    local staging = stagingOf(port, found.type, count)
    ffi.copy(staging.data, found.data, count * staging.element.size)
    return elements.toList(staging.data, staging.element, count, list)
  end
  -- A stale view is never used again, since whoever still holds it must get an error.
  local last = port.view
  if last and not isStale(last) and last._view.data == found.data and last._tag == foundTag[0] then
    return last
  end
  local self = new(found, count)
  self._isOutput, self._version, self._binding = true, life.version, port.binding
  self._hasTag, self._tag = true, foundTag[0]
  anchors[self], port.view = life, self
  return self
end

--- Has `read(owner, port, floats, capacity, agent)` write an output as floats. Returns a new tensor
--- of them, or `target`, which is a list or a tensor.
function tensor.read(read, owner, port, target, agent)
  read(owner, port, nil, 0, agent)
  local count = foundCount()
  if type(target) == "table" then
    local staging = stagingOf(port, FLOAT32, count)
    read(owner, port, staging.data, count, agent)
    return elements.toList(staging.data, staging.element, count, target)
  end
  if not target then
    target = new(found, count, count * ffi.sizeof("float"))
  elseif not isTensor(target) or target._type ~= FLOAT32 or target._count ~= count then
    fail("expected a list or a float32 tensor of %d elements, found %s", count, tostring(target))
  end
  read(owner, port, pointers[writable(target)], count, agent)
  target._hasTag, target._tag = true, foundTag[0]
  return target
end

--- If `value` is an output: its runner's life, and its binding.
function tensor.origin(value)
  if isTensor(value) and value._isOutput then return anchors[value], value._binding end
end

--- The hunch_view of a tensor, which holds as long as that does.
function tensor.view(value)
  if not isTensor(value) then fail("expected a tensor, found %s", tostring(value)) end
  return views[fresh(value)]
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

--- A hunch_view of a tensor or a list, until the next call. A list takes the `listType` of `port`,
--- and unless it is given a shape also the port's, with one dynamic dimension at most.
function tensor.passing(value, port, shape)
  local view, count
  if type(value) == "table" then
    count = #value
    if value[0] ~= nil or count == 0 and next(value) ~= nil then
      fail("a list's keys should count from 1")
    end
    local staging = stagingOf(port, port.listType, count)
    view = staging.view
    if staging.count ~= count then
      fitToPort(view, port, count)
      view.type, view.data, staging.count = port.listType, staging.data, count
    end
    elements.fill(staging.data, staging.element, value, count)
  elseif isTensor(value) then
    view, count = tensor.view(value), value._count
  else
    fail("expected a tensor or a list, found %s", tostring(value))
  end
  if not shape then return view end
  ffi.copy(reshaped, view, ffi.sizeof(View))
  reshape(reshaped, shape, count)
  return reshaped
end

return tensor
