-- Checks for the Lua tests.
local testing = {}

local function show(value)
  local isTensor = type(value) == "cdata" and not tonumber(value)
  if type(value) ~= "table" and not isTensor then return tostring(value) end
  local items = {}
  for i, item in ipairs(value) do items[i] = show(item) end
  return "{" .. table.concat(items, ", ") .. "}"
end

--- Lists and tensors are compared by their elements.
function testing.same(found, expected)
  if show(found) ~= show(expected) then
    error(("expected %s, found %s"):format(show(expected), show(found)), 2)
  end
end

--- The error must hold `cause`, and point at the test's own file rather than into the binding.
function testing.fails(cause, body)
  local ok, message = pcall(function() local _ = body() end)
  if ok or not message:find(cause, 1, true) or message:find("^[^\n]-hunch/%w+%.lua") then
    error(("expected an error with '%s', found %s"):format(cause, tostring(message)), 2)
  end
end

function testing.test(name, body)
  local ok, message = xpcall(body, debug.traceback)
  if not ok then error(name .. ": " .. message, 0) end
  collectgarbage()
end

return testing
