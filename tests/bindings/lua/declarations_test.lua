-- Writes layouts.c, and checks that the bindings, whose sources are the arguments, call all of the
-- C API but what they leave out on purpose.
local ffi = require("ffi")
local declarations = require("hunch.declarations")
local C = require("hunch.native").C

local layouts = assert(io.open("layouts.c", "w"))
layouts:write("#include <hunch/hunch.h>\n")
local function expect(expression, value)
  layouts:write(('_Static_assert(%s == %d, "in Lua");\n'):format(expression, value))
end
for struct, body in declarations:gmatch("typedef struct ([%w_]+) (%b{})") do
  expect(("sizeof(%s)"):format(struct), ffi.sizeof(struct))
  local last
  for field in body:gmatch("[^;]+;") do
    last = field:match("%(%*([%w_]+)%)") or field:gsub("%b[]", ""):match("([%w_]+);")
    expect(("offsetof(%s, %s)"):format(struct, last), ffi.offsetof(struct, last))
  end
  -- A later field in the padding at the end would not change the size, which tells the version.
  expect(("sizeof(((%s*)0)->%s)"):format(struct, last), ffi.sizeof(struct) - ffi.offsetof(struct, last))
end
layouts:close()

local both = "layer without_data tensor_buffer"
local leftOut = {
  cs = both .. " hunch_find_",
  lua = both .. " hunch_tensor_[^t] output_tensor load_reader model_save$ bind_device _on_device"
    .. " device_output enqueue tune",
}
for suffix, patterns in pairs(leftOut) do
  local sources = {}
  for _, path in ipairs(arg) do
    if path:find("%." .. suffix .. "$") and not path:find("declarations.lua$") and not path:find("%.g%.cs$") then
      sources[#sources + 1] = assert(io.open(path)):read("*a")
    end
  end
  sources = table.concat(sources)
  for name in declarations:gmatch("\n[^\n(]* (hunch_[%w_]+)%(") do
    assert(C[name])
    -- Lua puts some names together.
    local used = sources:find(name .. "[^%w_]") or suffix == "lua"
      and (name:find("_init$") or sources:find('"' .. name:gsub("%a+put$", "") .. '" ..', 1, true))
    for pattern in patterns:gmatch("%S+") do used = used or name:find(pattern) end
    assert(used, ("no .%s file calls %s"):format(suffix, name))
  end
end
