-- Loading, importing and saving models.
local here = (...):match("^(.*%.)")
local ffi = require("ffi")
local Ports = require(here .. "ports")
local native = require(here .. "native")
local C, check, fail = native.C, native.check, native.fail

local Model = native.class(Ports)

function Model:getMetadata()
  local count, texts, metadata = ffi.new("size_t[1]"), ffi.new("const char*[2]"), {}
  check(C.hunch_model_count_metadata(self._handle, count))
  for index = 0, tonumber(count[0]) - 1 do
    check(C.hunch_model_get_metadata(self._handle, index, texts, texts + 1))
    metadata[ffi.string(texts[0])] = ffi.string(texts[1])
  end
  return metadata
end

--- The bytes of a .hunch asset, as a string.
function Model:encode()
  local size = ffi.new("size_t[1]")
  check(C.hunch_model_save_memory(self._handle, nil, 0, size))
  local asset = ffi.new("char[?]", size[0])
  check(C.hunch_model_save_memory(self._handle, asset, size[0], size))
  return ffi.string(asset, size[0])
end

local model = {}

local function inLove() return love and love.filesystem end

--- Where the system has a file: in LÖVE, the one that love.filesystem would read.
function model.realPath(path)
  native.text(path, "a path")
  if not inLove() then return path end
  local root = love.filesystem.getRealDirectory(path) or fail("%s: there is no such file", path)
  return root .. "/" .. path
end

--- `source` is a path, a LÖVE Data, or a table with a string of `bytes`.
local function open(source, fromFile, fromMemory, options)
  local path = type(source) == "string" and native.text(source, "a path")
  if path and not inLove() then
    return Ports._new(Model, function(box) return fromFile(path, options, box) end)
  end
  if path then
    local data, problem = love.filesystem.newFileData(path)
    source = data or fail("%s", problem)
  end
  local isData = native.isLove(source, "Data")
  if not isData and (type(source) ~= "table" or type(source.bytes) ~= "string") then
    fail("expected a path, a Data or a table with bytes, found %s", tostring(source))
  end
  return Ports._new(Model, function(box)
    local status = isData and fromMemory(source:getFFIPointer(), source:getSize(), options, box)
      or fromMemory(source.bytes, #source.bytes, options, box)
    if path then source:release() end
    check(status, path)
    return status
  end)
end

model.loadOptions = native.options("hunch_load_options", { limits = native.limits })

function model.load(source, given)
  return open(source, C.hunch_model_load, C.hunch_model_load_memory, model.loadOptions(given))
end

local importOptions = native.options("hunch_import_options", {
  weightsFolder = "string", settings = "string", signature = "string", optimize = "boolean",
  limits = native.limits,
})

--- The library cannot see love.filesystem, and so not the settings beside a source there.
local function settingsBeside(source)
  local path = source .. ".import.json"
  if source:lower():find("%.hunch$") or not love.filesystem.getInfo(path) then return nil end
  local text, problem = love.filesystem.read(path)
  if not text then fail("%s", problem) end
  if text:find("\0", 1, true) then fail("%s: it holds a zero byte; save it as UTF-8", path) end
  return text
end

function model.import(source, given)
  local options = importOptions(given)
  -- In this table, the strings outlive the call that reads them.
  local held = { given = given }
  if type(source) == "string" and inLove() then
    if options.weights_folder == nil then
      held.folder = model.realPath(source):match("^(.*)/")
      options.weights_folder = held.folder
    end
    if options.settings == nil then
      held.settings = settingsBeside(source)
      options.settings = held.settings
    end
  end
  held.model = open(source, C.hunch_model_import, C.hunch_model_import_memory, options)
  return held.model
end

--- The other files that importing `path` reads or looks for, relative to its folder.
function model.listImportFiles(path)
  local real, size, files = model.realPath(path), ffi.new("size_t[1]"), {}
  check(C.hunch_list_import_files(real, nil, nil, 0, size))
  local names = ffi.new("char[?]", size[0])
  check(C.hunch_list_import_files(real, nil, names, size[0], size))
  for name in ffi.string(names, size[0]):gmatch("%Z+") do files[#files + 1] = name end
  return files
end

return model
