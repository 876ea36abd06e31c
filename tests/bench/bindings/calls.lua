-- Arguments: the model, and "lists" or "tensors".
local ffi = require("ffi")
local hunch = require("hunch")

local worker = hunch.newContext():newWorker(hunch.importModel(arg[1]))
local lists = arg[2] == "lists"
local observation = lists and {} or hunch.newTensor("float32", { 1, 153 })
local state, action = lists and { 0 } or hunch.newTensor("float32", { 1 }), {}
for i = 1, 153 do observation[i] = (i - 1) / 256 end

ffi.cdef("void compare_calls(const char* path, const char* name, float (*calls)(int count));")
local bench = ffi.load("bench_calls")
bench.compare_calls(arg[1], "LuaJIT, with " .. arg[2], function(count)
  for _ = 1, count do
    worker:setInput("obs", observation)
    worker:setInput("state_ins", state)
    worker:run()
    if lists then worker:getOutput("output", action) else worker:getOutput("output"):toList(action) end
  end
  return action[11]
end)
