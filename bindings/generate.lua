-- Writes the Lua and C# declarations of hunch.h. From the repository's root:
--
--   luajit bindings/generate.lua [--check]
--
-- With --check it writes nothing, and fails if either file is out of date.

local notice = "Generated from hunch.h by bindings/generate.lua. Do not edit."

local function read(path)
  local file = io.open(path, "rb")
  if not file then return nil end
  local text = file:read("*a"):gsub("\r\n", "\n")
  file:close()
  return text
end

local function trim(text) return (text:gsub("%s+", " "):match("^ ?(.-) ?$")) end

--- The parts of `text` between the separators that stand outside all brackets.
local function split(text, separator)
  local parts, depth, start = {}, 0, 1
  text = text .. separator
  for at, char in text:gmatch("()([(){}" .. separator .. "])") do
    if char ~= separator then
      depth = depth + (char:find("[({]") and 1 or -1)
    elseif depth == 0 then
      local part = trim(text:sub(start, at - 1))
      if part ~= "" then parts[#parts + 1] = part end
      start = at + 1
    end
  end
  return parts
end

local function declarations()
  local header = assert(read("runtime/include/hunch/hunch.h"), "run this in the repository's root")
  header = header:gsub("/%*.-%*/", ""):gsub("#ifdef __cplusplus.-#endif", ""):gsub("#[^\n]*", "")
  return split(header:gsub("HUNCH_API", ""):gsub("HUNCH_MUST_CHECK", ""), ";")
end

local function lua_source()
  local lines = { "-- " .. notice, "return [[" }
  for _, declaration in ipairs(declarations()) do
    lines[#lines + 1] = declaration:gsub("%b{}", function(body)
      return (body:gsub(body:find(";") and "([{;]) " or "([{,]) ", "%1\n  "):gsub("%s*}", "\n}"))
    end) .. ";"
  end
  return table.concat(lines, "\n") .. "\n]]\n"
end

-- The C# name of each C type. The header's own are added as they are declared.
local types = {
  void = "void", char = "byte", float = "float", double = "double", size_t = "nuint",
  int32_t = "int", uint32_t = "uint", int64_t = "long", uint64_t = "ulong",
}
local keywords = { base = true, event = true, object = true, params = true, string = true }

local function csharp_type(c_type)
  local name, stars = c_type:gsub("%f[%w_]const%f[^%w_]", ""):gsub(" ", ""):match("^([%w_]+)(%**)$")
  return (types[name] or error("C# has no type for " .. c_type)) .. stars
end

--- The C# type and name of "const char* name".
local function variable(text)
  local c_type, name = text:match("^(.-)([%w_]+)$")
  return csharp_type(c_type), keywords[name] and "@" .. name or name
end

local function signature(result, name, parameters)
  local converted = {}
  for i, parameter in ipairs(parameters == "void" and {} or split(parameters, ",")) do
    converted[i] = ("%s %s"):format(variable(parameter))
  end
  return ("%s %s(%s);"):format(csharp_type(result), name, table.concat(converted, ", "))
end

local function csharp_source()
  local outer, inner, constants = {}, {}, {}
  local function add(lines, ...) lines[#lines + 1] = string.format(...) end
  local callback = "^(.-) %(%*([%w_]+)%)%((.*)%)$"

  local function add_delegate(result, name, parameters)
    add(outer, "[UnmanagedFunctionPointer(CallingConvention.Cdecl)]")
    add(outer, "internal unsafe delegate %s\n", signature(result, name, parameters))
  end

  local function add_struct(name, body)
    local fields = {}
    types[name] = name
    for _, field in ipairs(split(body, ";")) do
      local result, pointer, parameters = field:match(callback)
      local element, length = field:match("^(.*)%[(.*)%]$")
      if pointer then
        add_delegate(result, name .. "_" .. pointer, parameters)
        add(fields, "    public IntPtr %s;", pointer)
      elseif not element then
        add(fields, "    public %s %s;", variable(field))
      else
        local item, array = variable(element)
        length = constants[length] or length
        if item:find("%*") or item == "nuint" then -- which a fixed buffer cannot hold
          for i = 0, length - 1 do add(fields, "    public %s %s_%d;", item, array, i) end
        else
          add(fields, "    public fixed %s %s[%d];", item, array, length)
        end
      end
    end
    add(outer, "internal unsafe struct %s\n{\n%s\n}\n", name, table.concat(fields, "\n"))
  end

  for _, declaration in ipairs(declarations()) do
    local typedef = declaration:match("^typedef (.*)")
    if declaration:find("^enum") then
      for name, value in declaration:gmatch("([%w_]+) = (%-?%d+)") do
        constants[name] = value
        add(inner, "    public const int %s = %s;", name, value)
      end
    elseif not typedef then
      add(inner, "    [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]")
      add(inner, "    public static extern %s",
        signature(declaration:match("^(.-)([%w_]+)%((.*)%)$")))
    elseif typedef:find("{") then
      add_struct(typedef:match("^struct ([%w_]+) {(.*)}"))
    elseif typedef:find(callback) then
      add_delegate(typedef:match(callback))
      types[select(2, typedef:match(callback))] = "IntPtr"
    else
      local c_type, name = typedef:match("^(.-)([%w_]+)$")
      types[name] = c_type:find("^struct") and "void" or csharp_type(c_type)
    end
  end

  add(outer, 'internal static unsafe class Native\n{\n    private const string Library = "hunch";\n')
  add(outer, "%s\n}", table.concat(inner, "\n"))
  return ([[
// <auto-generated>%s</auto-generated>
#pragma warning disable CS0649 // fields that only the library writes
using System;
using System.Runtime.InteropServices;

namespace Hunch.Interop
{
%s
}
]]):format(notice, (table.concat(outer, "\n"):gsub("[^\n]+", "    %0")))
end

for path, text in pairs({
  ["bindings/lua/hunch/declarations.lua"] = lua_source(),
  ["bindings/csharp/Hunch/Interop/Native.g.cs"] = csharp_source(),
}) do
  if arg[1] ~= "--check" then
    local file = assert(io.open(path, "wb"))
    assert(file:write(text))
    assert(file:close())
  elseif read(path) ~= text then
    io.stderr:write(path, " differs from hunch.h; run: luajit bindings/generate.lua\n")
    os.exit(1)
  end
end
