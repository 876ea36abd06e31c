-- Finds and loads the native library.
local ffi = require("ffi")

local file = ({ Windows = "hunch.dll", OSX = "libhunch.dylib" })[ffi.os] or "libhunch.so"
local system = ({ Windows = "win", OSX = "osx" })[ffi.os] or ffi.os:lower()
local folder = debug.getinfo(1, "S").source:match("^@(.*[/\\])") or ""
local bundled = ("%snative/%s-%s/%s"):format(folder, system, ffi.arch, file)

--- The system cannot load from inside a .love archive or a fused game. The copy is named for its
--- content, so that none that another running game has loaded is ever replaced.
local function unpacked()
  local bytes = assert(love.filesystem.read(bundled))
  local name = love.data.encode("string", "hex", love.data.hash("md5", bytes)) .. "-" .. file
  if love.filesystem.read(name) ~= bytes then assert(love.filesystem.write(name, bytes)) end
  return love.filesystem.getSaveDirectory() .. "/" .. name
end

local function exists(path)
  local opened = io.open(path, "rb")
  return opened and opened:close()
end

local function find()
  if love and love.filesystem and love.filesystem.getInfo(bundled) then
    local path = love.filesystem.getRealDirectory(bundled) .. "/" .. bundled
    return exists(path) and path or unpacked()
  end
  return exists(bundled) and bundled or file
end

--- ffi.load takes the ANSI code page on Windows, but finds by its name what is loaded already.
local function load(path)
  if ffi.os ~= "Windows" then return ffi.load(path) end
  ffi.cdef([[
    int hunch_widen(unsigned, unsigned, const char*, int, wchar_t*, int) asm("MultiByteToWideChar");
    void* hunch_load_wide(const wchar_t*) asm("LoadLibraryW");
  ]])
  local UTF8, wide = 65001, ffi.new("wchar_t[?]", #path + 1)
  ffi.C.hunch_widen(UTF8, 0, path:gsub("/", "\\"), -1, wide, #path + 1)
  return ffi.load(ffi.C.hunch_load_wide(wide) ~= nil and path:match("[^/\\]*$") or path)
end

local loaded, library = pcall(function() return load(os.getenv("HUNCH_LIBRARY") or find()) end)
if not loaded then
  error(("hunch: cannot load the native library, which belongs at %s: %s"):format(bundled, library), 0)
end
return library
