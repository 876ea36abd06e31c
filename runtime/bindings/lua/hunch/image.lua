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

local function upToFour(field, convert)
  return function(options, values)
    if type(values) ~= "table" or #values > 4 then
      fail("option '%s' should be a list of at most 4 values", field)
    end
    for i = 1, #values do options[field][i - 1] = convert(values[i]) end
  end
end

local function number(value)
  return type(value) == "number" and value or fail("expected a number, found %s", tostring(value))
end

local fillOptions = native.options("hunch_texture_options", {
  width = "number", height = "number", channels = "number", scale = "number", cropAngle = "number",
  flipY = "boolean",
  layout = function(options, name) options.layout = layout(name) end,
  imageSpace = function(options, name) options.image_space = space(name) end,
  tensorSpace = function(options, name) options.tensor_space = space(name) end,
  fit = function(options, name) options.fit = fit(name) end,
  swizzle = upToFour("swizzle", channel),
  mean = upToFour("mean", number), deviation = upToFour("deviation", number),
  crop = upToFour("crop", number), fill = upToFour("fill", number),
})

local image = { layoutName = layoutName }
local options, pixels = ffi.new("hunch_texture_options"), ffi.new("hunch_image")

--- A hunch_texture_options, until the next call. Nil stays nil, which means the model's own.
function image.options(given) return given and fillOptions(given, options) end

--- What the model carries for a port, as a table of options.
function image.storedOptions(handle, binding)
  check(C.hunch_get_texture_options(handle, binding, options, ffi.sizeof(options)))
  local o = native.record(options, { "width", "height", "channels", "scale", "cropAngle" })
  o.flipY, o.layout, o.fit = options.flip_y ~= 0, layoutName(options.layout), fitName(options.fit)
  o.imageSpace, o.tensorSpace = spaceName(options.image_space), spaceName(options.tensor_space)
  o.swizzle = native.list(options.swizzle, 4, channelName)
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
    pixels.data = ffi.cast("void*", tensor.lastingView(source.pixels).data)
    pixels.bytes = source.pixels:getSize()
    if source.pixels:getSize() == 0 then fail("the image has no pixels") end
    pixels.width, pixels.height = number(source.width), number(source.height)
    pixels.format, pixels.pitch = pixelFormat(source.format or "rgba8"), source.pitch or 0
    pixels.yuv = yuvEncoding(source.yuv or "bt601")
  else
    fail("expected an ImageData or a table with pixels, found %s", tostring(source))
  end
  return pixels
end

--- What keeps the pixels alive. `before` is what this gave for the same port, if anything.
function image.keep(source, before)
  if type(source) == "table" then return { memory = source.pixels } end
  if before and rawget(before, "source") == source then return before end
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
image.Mapping = Mapping

function image.toTensor(source, target, given)
  local view, mapping = tensor.lastingView(target), Mapping()
  check(C.hunch_image_to_tensor(image.pixels(source), view, ffi.cast("void*", view.data),
    target:getSize(), image.options(given), mapping.native))
  return mapping
end

function image.fromTensor(source, target, given)
  check(C.hunch_tensor_to_image(tensor.view(source), image.pixels(target), image.options(given)))
end

return image
