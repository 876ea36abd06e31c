-- Images, texture options and mappings.
local here = (...):match("^(.*%.)")
local ffi = require("ffi")
local native = require(here .. "native")
local tensor = require(here .. "tensor")
local C, check, fail = native.C, native.check, native.fail

local pixelFormat, yuvEncoding = native.enum("FORMAT", "pixel format"), native.enum("YUV", "YUV encoding")
local channel, channelName = native.enum("CHANNEL", "channel")
local layout, layoutName = native.enum("LAYOUT", "layout")
local space, spaceName = native.enum("SPACE", "colour space")
local fit, fitName = native.enum("FIT", "fit")

local function number(value)
  return type(value) == "number" and value or fail("expected a number, found %s", tostring(value))
end

--- `rest` is for the elements that the list leaves out; without it, they are not given.
local function upToFour(field, convert, rest)
  return function(options, values)
    if type(values) ~= "table" or #values > 4 or #values == 0 and next(values) ~= nil then
      fail("option '%s' should be a list of at most 4 values", field)
    end
    for i = 1, rest and 4 or #values do options[field][i - 1] = values[i] and convert(values[i]) or rest end
  end
end

--- One number, alone or in a list, stands for all channels. `first` is how many of them it sets.
local function perChannel(field, first)
  local setList = upToFour(field, number)
  return function(options, values)
    if type(values) == "table" and #values ~= 1 then return setList(options, values) end
    local value = number(type(values) == "table" and values[1] or values)
    for i = 0, first - 1 do options[field][i] = value end
  end
end

local fillOptions = native.options("hunch_texture_options", {
  width = "integer", height = "integer", channels = "integer", scale = "number", cropAngle = "number",
  flipY = "boolean", raw = "boolean",
  layout = function(options, name) options.layout = layout(name) end,
  imageSpace = function(options, name) options.image_space = space(name) end,
  tensorSpace = function(options, name) options.tensor_space = space(name) end,
  fit = function(options, name) options.fit = fit(name) end,
  swizzle = upToFour("swizzle", channel), crop = upToFour("crop", number, 0),
  mean = perChannel("mean", 1), deviation = perChannel("deviation", 1), fill = perChannel("fill", 3),
})

-- What the pixels of a tensor are, by its type, unless the image says.
local formatOfType = { float32 = "rgba32f", float16 = "rgba16f" }

local image = { layoutName = layoutName }
local options, pixels = ffi.new("hunch_texture_options"), ffi.new("hunch_image")

--- A hunch_texture_options, until the next call. Nil stays nil, which overrides nothing.
function image.options(given) return given and fillOptions(given, options) end

--- What the model carries for a port, as a table of options.
function image.storedOptions(handle, binding)
  check(C.hunch_get_texture_options(handle, binding, options, ffi.sizeof(options)))
  local o = native.record(options, { "width", "height", "channels", "scale", "cropAngle" })
  o.flipY, o.layout, o.fit = options.flip_y ~= 0, layoutName(options.layout), fitName(options.fit)
  o.imageSpace, o.tensorSpace = spaceName(options.image_space), spaceName(options.tensor_space)
  o.raw, o.swizzle = options.raw ~= 0, native.list(options.swizzle, 4, channelName)
  for _, key in ipairs({ "mean", "deviation", "crop", "fill" }) do
    o[key] = native.list(options[key], 4, tonumber)
  end
  return o
end

--- A hunch_image, until the next call, of an ImageData or of a table with a tensor of `pixels`.
function image.pixels(source)
  if native.isLove(source, "ImageData") then
    pixels.data, pixels.bytes = source:getFFIPointer(), source:getSize()
    pixels.width, pixels.height = source:getDimensions()
    pixels.format, pixels.pitch, pixels.yuv = pixelFormat(source:getFormat()), 0, 0
  elseif type(source) == "table" and source.pixels then
    tensor.lastingView(source.pixels)
    pixels.data, pixels.bytes = source.pixels:getFFIPointer(), source.pixels:getSize()
    if source.pixels:getSize() == 0 then fail("the image has no pixels") end
    pixels.width = native.natural(source.width, 2 ^ 31, "an image's width")
    pixels.height = native.natural(source.height, 2 ^ 31, "an image's height")
    pixels.pitch = native.natural(source.pitch or 0, 2 ^ 31, "an image's pitch")
    pixels.format = pixelFormat(source.format or formatOfType[source.pixels:getType()] or "rgba8")
    pixels.yuv = yuvEncoding(source.yuv or "bt601")
  else
    fail("expected an ImageData or a table with pixels, found %s", tostring(source))
  end
  return pixels
end

--- What keeps the pixels alive. `before` is what this gave for the same port, if anything.
function image.keep(source, before)
  if type(source) == "table" then return source.pixels end
  if type(before) == "table" and before.source == source then return before end
  return { source = source, memory = native.retain(source) }
end

local point = ffi.new("float[2]")

local function mover(call)
  return function(mapping, x, y)
    point[0], point[1] = x, y
    check(call(mapping, point, 1))
    return point[0], point[1]
  end
end

-- A type of its own, since a metatable is for good and the module may be loaded again.
local Mapping = ffi.metatype("struct { hunch_mapping native[1]; }", {
  __index = {
    toImage = mover(function(self, ...) return C.hunch_map_to_image(self.native, ...) end),
    toTensor = mover(function(self, ...) return C.hunch_map_to_tensor(self.native, ...) end),
    getDimensions = function(self) return self.native[0].width, self.native[0].height end,
  },
})

-- For the library to fill, before a call of `image.mapping`.
local found = ffi.new("hunch_mapping")
image.found = found

--- The mapping that was found. That is `before` if they are equal, so that a frame makes no garbage.
function image.mapping(before)
  if before then
    local a, x, y = before.native[0], before.native[0].matrix, found.matrix
    if a.width == found.width and a.height == found.height and x[0] == y[0] and x[1] == y[1]
      and x[2] == y[2] and x[3] == y[3] and x[4] == y[4] and x[5] == y[5] then
      return before
    end
  end
  local mapping = Mapping()
  mapping.native[0] = found
  return mapping
end

local latest

function image.toTensor(source, target, given)
  check(C.hunch_image_to_tensor(image.pixels(source), tensor.lastingView(target), target:getFFIPointer(),
    target:getSize(), image.options(given), found))
  latest = image.mapping(latest)
  return latest
end

function image.fromTensor(source, target, given)
  check(C.hunch_tensor_to_image(tensor.view(source), image.pixels(target), image.options(given)))
end

return image
