local ffi = require("ffi")
local hunch = require("hunch")

ffi.cdef("void compare_calls(const char* path, const char* name, float (*calls)(int count));")
local bench = ffi.load("bench_calls")
local context, model = hunch.newContext(), hunch.importModel(arg[1])

local function compare(name, observation, state)
  local worker, action = context:newWorker(model), {}
  for i = 1, 153 do observation[i] = (i - 1) / 256 end
  bench.compare_calls(arg[1], name, function(count)
    for _ = 1, count do
      worker:setInput("obs", observation)
      worker:setInput("state_ins", state)
      worker:run()
      worker:getOutput("output"):toList(action)
    end
    return action[11]
  end)
end

compare("LuaJIT, from lists", {}, { 0 })
compare("LuaJIT, from tensors", hunch.newTensor("float32", { 1, 153 }), hunch.newTensor("float32", { 1 }))
