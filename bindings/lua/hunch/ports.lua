-- The base class of models, and of all that is made from them.
local here = (...):match("^(.*%.)")
local ffi = require("ffi")
local elements = require(here .. "elements")
local image = require(here .. "image")
local native = require(here .. "native")
local C, check = native.C, native.check

local Ports = native.class(native.Object)

local function describe(self, kind, index)
  local port = ffi.new("hunch_port")
  check(C["hunch_describe_" .. kind](self._handle, index, port, ffi.sizeof(port)))
  return port
end

local function count(self, kind)
  local counts = ffi.new("size_t[2]")
  check(C.hunch_count_ports(self._handle, counts, counts + 1))
  return tonumber(counts[kind == "input" and 0 or 1])
end

--- What `tensor.passing` needs to shape a list.
local function learn(port, index)
  local known = { index = index, binding = port.binding, declared = ffi.new("hunch_view", port.type) }
  -- A list holds real values, which the library quantises.
  known.listType = port.scale_count > 0 and C.HUNCH_TYPE_FLOAT32 or port.type
  known.fixedCount, known.declared.rank = port.rank >= 0 and 1 or -1, math.max(port.rank, 0)
  for axis = 0, port.rank - 1 do
    local extent = tonumber(port.shape[axis])
    known.declared.shape[axis] = extent
    if extent >= 0 then
      known.fixedCount = known.fixedCount * extent
    elseif known.dynamicAxis then
      known.fixedCount, known.dynamicAxis = -1, nil
      break
    else
      known.dynamicAxis = axis
    end
  end
  return known
end

--- A table of the ports by name. The library finds a tensor's name, and refuses a wrong one.
local function byName(self, kind)
  local ports, byBinding, handle = {}, {}, self._handle
  for index = 0, count(self, kind) - 1 do
    local port = describe(self, kind, index)
    byBinding[port.binding] = learn(port, index)
    ports[ffi.string(port.name)] = byBinding[port.binding]
  end
  return setmetatable(ports, {
    __index = function(_, name)
      local binding = ffi.new("hunch_binding[1]")
      check(C["hunch_find_" .. kind](handle, native.text(name, "a name"), binding))
      ports[name] = byBinding[binding[0]]
      return ports[name]
    end,
  })
end

function Ports:_learnPorts() self._inputs, self._outputs = byName(self, "input"), byName(self, "output") end

--- As `native.new`.
function Ports._new(class, create)
  local self = native.new(class, create)
  self:_learnPorts()
  return self
end

local function quantization(port)
  return {
    scales = native.list(port.scales, port.scale_count, tonumber),
    zeroPoints = native.list(port.zero_points, port.scale_count, tonumber),
    axis = port.quantization_axis >= 0 and port.quantization_axis + 1 or nil,
  }
end

local function portTable(self, kind, index)
  local port = describe(self, kind, index)
  return {
    name = ffi.string(port.name),
    tensor = port.tensor[0] ~= 0 and ffi.string(port.tensor) or nil,
    type = elements.typeName(port.type),
    layout = image.layoutName(port.layout),
    shape = port.rank >= 0 and native.list(port.shape, port.rank, tonumber) or nil,
    dimensionNames = native.list(port.dimension_names, port.rank, ffi.string),
    labels = native.list(port.labels, port.label_count, ffi.string),
    texture = port.has_texture ~= 0 and image.storedOptions(self._handle, port.binding) or nil,
    quantization = port.scale_count > 0 and quantization(port) or nil,
    isState = port.is_state ~= 0,
  }
end

local function portTables(self, kind)
  local ports = {}
  for i = 1, count(self, kind) do ports[i] = portTable(self, kind, i - 1) end
  return ports
end

function Ports:getInputs() return portTables(self, "input") end
function Ports:getOutputs() return portTables(self, "output") end

--- What each class of an output is called.
function Ports:getLabels(output) return portTable(self, "output", self._outputs[output].index).labels end

return Ports
