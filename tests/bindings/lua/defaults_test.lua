-- What a program gets that leaves options alone, and treats tensors as lists.
local hunch = require("hunch")
local testing = require("testing")
local test, same, fails = testing.test, testing.same, testing.fails

local context = hunch.newContext()

local function load(name) return hunch.loadModel(name .. ".hunch") end
local function newWorker(name, options) return context:newWorker(load(name), options) end

local function run(worker, output)
  worker:run()
  return worker:readOutput(output or "out", {})
end

local function rounded(list)
  for i, value in ipairs(list) do list[i] = math.floor(value * 100 + 0.5) / 100 end
  return list
end

local function greys(...)
  return { pixels = hunch.newTensor("uint8", { select("#", ...) }, { ... }), width = 1, height = select("#", ...),
    format = "r8" }
end

test("tensors have a length, and loops go through them", function()
  local worker = newWorker("sum")
  worker:setInput("x", { 1, 2, 3, 4 })
  worker:setInput("memory", { 10, 20, 30, 40 })
  worker:run()
  local output = worker:getOutput("y")
  for _, tensor in ipairs({ output, output:clone() }) do
    for _, loop in ipairs({ ipairs, pairs }) do
      local seen = {}
      for i, value in loop(tensor) do seen[i] = value end
      same({ #tensor, table.concat(seen, " ") }, { 4, "11 22 33 44" })
    end
  end
  same({ #hunch.newTensor("int8", { 0 }), hunch.newTensor("int8", { 4 }, output) }, { 0, { 11, 22, 33, 44 } })
  fails("table expected", function() return unpack(output) end)
  fails("table expected", function() return table.concat(output) end)
  worker:run()
  fails("stale", function() for _, value in ipairs(output) do print(value) end end)
end)

test("no number is cut or wrapped", function()
  local worker, bytes = newWorker("picker"), hunch.newTensor("uint8", { 1 })
  fails("element 1 is 0.9", function() worker:setInput("index", { 0.9 }) end)
  for _, value in ipairs({ 256, -1, 0.5, 0 / 0, math.huge, 256LL }) do
    fails("uint8 holds whole numbers", function() bytes[1] = value end)
  end
  fails("bool holds", function() hunch.newTensor("bool", { 1 }, { 0.5 }) end)
  fails("should be a number", function() hunch.newTensor("float32", { 1 }, { bytes }) end)
  local large = { 2 ^ 53 - 1, 9007199254740993LL, 9223372036854775807LL }
  same(hunch.newTensor("int64", { 3 }, large), large)
  for _, seed in ipairs({ 0.5, 0 / 0 }) do
    fails("option 'seed' should be a whole number", function() newWorker("noise", { seed = seed }) end)
  end
  fails("option 'threads' should be a whole number", function() hunch.newContext({ threads = 2 ^ 32 + 1 }) end)
  fails("a tag should be a whole number", function() worker:run(0.5) end)
  fails("count from 1", function() newWorker("sum"):setInput("x", { [0] = 1, 2, 3 }) end)
  fails("count from 1", function() newWorker("sum"):setInput("x", { left = 1, right = 2 }) end)
end)

test("a call's texture options override the asset's", function()
  local worker = newWorker("normalizer")
  local function sees(options)
    worker:setImage("in", greys(64, 192), options)
    local planes = rounded(run(worker))
    return { planes[1], planes[3], planes[5] }
  end
  same({ sees(), sees({}), sees(worker:getInputs()[1].texture) }, { { 1, 2, 4 }, { 1, 2, 4 }, { 1, 2, 4 } })
  same(sees({ flipY = false }), { -1, -2, -4 })
  same(sees({ mean = { 0 } }), { 3, 6, 12 })
  same(sees({ mean = 64, deviation = { 1 } }), { 128, 128, 128 })
  same(sees({ crop = { 0, -1, 1, 2 }, fill = { 1 }, mean = 0, deviation = 255 }), { 1, 1, 1 })
  fails("mean", function() sees({ mean = { 1, 2 } }) end)
end)

test("pixels of floats are linear RGBA", function()
  local worker = newWorker("flipper")
  local pixel = { pixels = hunch.newTensor("float32", { 4 }, { 0.214, 0, 1, 1 }), width = 1, height = 1 }
  worker:setImage("in", pixel, worker:getInputs()[1].texture)
  same(rounded(run(worker)), { 0.5, 0, 1 })
  worker:setImage("in", pixel, { imageSpace = "srgb" })
  same(rounded(run(worker)), { 0.21, 0, 1 })
end)

test("a quantised port takes and gives real values", function()
  local worker = newWorker("quantized")
  local port = worker:getInputs()[1]
  same({ port.tensor, port.quantization.scales, port.quantization.zeroPoints },
    { "serving_default_in:0", { 0.5 }, { 3 } })
  same({ newWorker("sum"):getInputs()[1].quantization == nil, port.quantization.axis == nil }, { true, true })
  worker:setInput("serving_default_in:0", { 1.4, -1000 })
  same({ run(worker, "PartitionedCall:0"), worker:getOutput("out") }, { { 1.5, -65.5 }, { 6, -128 } })
  worker:setInput("in", hunch.newTensor("int8", { 1, 2 }, { 5, 1 }))
  worker:run(9)
  local floats = worker:readOutput("out")
  same({ floats, floats:getShape(), floats:getTag() }, { { 1, -1 }, { 1, 2 }, 9 })
  same(worker:readOutput("out", hunch.newTensor("float32", { 2 })), { 1, -1 })
  fails("float32 tensor of 2", function() worker:readOutput("out", hunch.newTensor("float32", { 3 })) end)

  local columns = newWorker("per_column")
  local how = columns:getOutputs()[1].quantization
  columns:setInput("in", { 1.5, -9 })
  same({ how.scales, how.zeroPoints, how.axis, run(columns) }, { { 0.5, 4 }, { 1, 100 }, 2, { 1.5, -8 } })

  local batcher = context:newBatcher(load("quantized"))
  batcher:addAgent(4)
  batcher:submit(4, "in", { 1.4, 2 })
  batcher:run()
  same(batcher:readOutput(4, "out"), { 1.5, 2 })

  local camera = newWorker("quantized_image")
  for options, stored in pairs({ [camera:getInputs()[1].texture] = 127, [{ mean = 0 }] = 14 }) do
    camera:setImage("in", greys(255), options)
    camera:run()
    same(camera:getOutput("out")[1], stored)
  end
end)

test("a reload with another scale keeps what values mean", function()
  local function save(name)
    local file = assert(io.open("next.hunch", "wb"))
    file:write(load(name):encode())
    file:close()
    assert(os.rename("next.hunch", "watched.hunch"))
  end
  save("quantized")
  local reloader, worker = context:newReloader("watched.hunch", { interval = 0.001 }), newWorker("watched")
  worker:setInput("in", { 1.5, -2 })
  same(run(worker), { 1.5, -2 })
  save("requantized")
  local deadline = os.time() + 60
  repeat assert(os.time() < deadline, "nothing was reloaded") until reloader:update(worker)
  same(run(worker), { 1.5, -2 })
  worker:setInput("in", { 1.25, -2 })
  same({ run(worker), worker:getOutputs()[1].quantization.scales }, { { 1.25, -2 }, { 0.25 } })
end)

test("importing applies the settings beside the file", function()
  same(hunch.importModel("runes.onnx"):getLabels("spell")[4], "ward")
  same(hunch.importModel("runes.onnx", { settings = "{}" }):getLabels("spell"), {})
  same(hunch.listImportFiles("./runes.onnx"), { "runes.onnx.import.json" })
end)

test("a signature is chosen, and names the ports", function()
  fails("drive", function() hunch.importModel("two_signatures.tflite") end)
  local worker = context:newWorker(hunch.importModel("two_signatures.tflite", { signature = "rest" }))
  worker:setInput("rest_x:0", { 3 })
  same({ run(worker, "y"), worker:getInputs()[1].name }, { { -3 }, "x" })
end)

test("workers with no seed draw apart", function()
  local function draw(options)
    local worker = newWorker("noise", options)
    worker:setInput("in", { 0, 0 })
    return run(worker)[1]
  end
  assert(draw() ~= draw() and draw({ threads = 1 }) ~= draw({ threads = 1 }))
  same(draw({ seed = 0 }), draw({ seed = 0 }))
end)

test("workers connect", function()
  for _, connect in ipairs({
    function(second, first) second:bindInput("x", first:getOutput("y")) end,
    function(second, first) second:connectInput("x", first, "y") end,
  }) do
    local first, second, seen = newWorker("sum"), newWorker("sum"), {}
    first:feedBack("y", "memory", { 0, 0 })
    first:setInput("x", { 10, 0 })
    first:run()
    connect(second, first)
    second:setInput("memory", { 2, 0 })
    for frame = 1, 4 do
      seen[frame] = run(second, "y")[1]
      first:run()
    end
    same(seen, { 12, 22, 32, 42 })
    first = nil -- luacheck: no unused
    collectgarbage()
    collectgarbage()
    collectgarbage()
    same(run(second, "y")[1], 52)
  end
end)

test("a compiled model keeps its back end", function()
  local compiled = context:compile(load("sum"), "reference")
  same(context:newWorker(compiled, { threads = 1 }):getStats().backend, "reference")
  fails("reference", function() context:newWorker(compiled, { backend = "cpu" }) end)
end)

test("a worker gives the same view until it is stale", function()
  local worker = newWorker("sum")
  worker:feedBack("y", "memory", { 0, 0 })
  worker:setInput("x", { 10, 1 })
  worker:run(1)
  local first = worker:getOutput("y")
  worker:schedule(2)
  assert(rawequal(worker:getOutput("y"), first))
  worker:finish()
  same({ worker:getOutput("y"), worker:getOutput("y"):getTag() }, { { 20, 2 }, 2 })
  fails("stale", function() return first[1] end)
end)

test("a frame of lists makes no garbage", function()
  local worker, observation, action = newWorker("quantized"), { 1, 2 }, {}
  local function frames(count)
    for _ = 1, count do
      worker:setInput("in", observation)
      worker:run()
      worker:readOutput("out", action)
    end
  end
  collectgarbage("stop")
  frames(10000) -- by its end the compiler, which allocates too, has done nearly all its work
  local before = collectgarbage("count")
  frames(10000)
  local bytes = 1024 * (collectgarbage("count") - before)
  collectgarbage("restart")
  assert(bytes < 10000, ("%d bytes in 10,000 frames"):format(bytes))
end)
