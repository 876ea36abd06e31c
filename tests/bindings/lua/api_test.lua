local hunch = require("hunch")
local testing = require("testing")
local test, same, fails = testing.test, testing.same, testing.fails

local context = hunch.newContext({ threads = 2 })
local sum = hunch.loadModel("sum.hunch")

local function read(path) return assert(io.open(path, "rb")):read("*a") end

local function write(path, bytes)
  local file = assert(io.open(path, "wb"))
  file:write(bytes)
  file:close()
end

--- Adds 1 and 2 to its memory in each run.
local function accumulator(options)
  local worker = context:newWorker(sum, options)
  worker:feedBack("y", "memory", { 0, 0 })
  worker:setInput("x", { 1, 2 })
  return worker
end

local function picker(index)
  local worker = context:newWorker(hunch.loadModel("picker.hunch"))
  worker:setInput("values", { 0.1, -65504, 2 ^ -24 })
  worker:setInput("index", { index })
  return worker
end

local function picture(width, height)
  local pixels = hunch.newTensor("uint8", { height, width, 4 })
  for i = 1, pixels:getCount() do pixels[i] = i % 4 == 0 and 255 or i * 7 % 256 end
  return { pixels = pixels, width = width, height = height }
end

test("models", function()
  assert(hunch.getVersion():find("^%d+%.%d+%.%d+$"))
  same(context:getInfo(), 2)
  local copy = hunch.loadModel({ bytes = sum:encode() })
  local x = copy:getInputs()[1]
  same({ x.name, x.type, x.shape, x.dimensionNames }, { "x", "float32", { -1, 2 }, { "batch", "" } })
  same(copy:getLabels("y"), { "Add", "été" })
  same(copy:getMetadata().licence, "MIT")
  local runes = hunch.importModel("runes.onnx", { settings = read("runes.onnx.import.json") })
  same(runes:getLabels("spell")[1], "fire")
  fails("absent.hunch", function() hunch.loadModel("absent.hunch") end)
  fails("zero byte", function() hunch.loadModel("sum.hunch\0") end)
  fails("colour", function() hunch.importModel("runes.onnx", { settings = '{"colour": 1}' }) end)
  fails("no option 'thread'", function() hunch.newContext({ thread = 2 }) end)
  fails("should be a number", function() hunch.newContext({ threads = "2" }) end)
  fails("use cpu, reference, opencl", function() context:newWorker(sum, { backend = "gpu" }) end)
  fails("found a context", function() context:newWorker(context) end)
end)

test("tensors", function()
  local t = hunch.newTensor("int64", { 2, 2 }, { 1, 2, 3, -4 })
  t[1] = 9
  same({ t, t:getShape(), t:getSize(), t:clone({ 4 }):getShape() }, { { 9, 2, 3, -4 }, { 2, 2 }, 32, { 4 } })
  same(t:toList({ 1, 1, 1, 1, 1 }), { 9, 2, 3, -4 })
  same(hunch.newTensor("bool", { 2 }, { true, 0 }), { true, false })
  same(hunch.newTensor("float16", { 6 }, { 2049, 2051, 65520, -0.0, 2 ^ -25, 1 / 3 }),
    { 2048, 2052, math.huge, -0.0, 0, 1365 / 4096 })
  same(hunch.newTensor("bfloat16", { 2 }, { 257, -3 }), { 256, -3 })
  for _, index in ipairs({ 0, 5, 1.5, 0 / 0 }) do
    fails("out of range", function() return t[index] end)
    fails("out of range", function() t[index] = 1 end)
  end
  fails("whole number", function() hunch.newTensor("float32", { -1 }) end)
  fails("too large", function() hunch.newTensor("float32", { 2 ^ 40, 2 ^ 40 }) end)
  fails("at most 8", function() hunch.newTensor("uint8", { 1, 1, 1, 1, 1, 1, 1, 1, 1 }) end)
end)

test("inputs and outputs", function()
  local worker = context:newWorker(context:compile(sum))
  worker:prepare({ x = { 4, 2 }, memory = { 4, 2 } })
  local memory, y = hunch.newTensor("float32", { 2, 2 }, { 10, 20, 30, 40 }), hunch.newTensor("float32", { 4 })
  worker:setInput("x", { 1, 2, 3, 4 })
  worker:bindInput("memory", memory)
  worker:run(7)
  local output = worker:getOutput("y")
  same({ output, output:getShape(), output:getTag(), output[4] }, { { 11, 22, 33, 44 }, { 2, 2 }, 7, 44 })
  same(worker:getOutput("y", { 1, 2, 3, 4, 5 }), { 11, 22, 33, 44 })
  worker:setInput("x", output)
  worker:bindOutput("y", y)
  memory[1] = 100
  worker:run()
  same(y, { 111, 42, 63, 84 })
  same(worker:getStats().plans, 1)
  fails("its inputs are: 'x', 'memory'", function() worker:setInput("z", {}) end)
  fails("input 'x' should be float32", function() worker:setInput("x", { 1, 2, 3 }) end)
  fails("2 elements do not make", function() worker:setInput("x", { 1, 2 }, { 9, 2 }) end)
  fails("element 2 should be a number", function() worker:setInput("x", { 1, "2" }) end)
  fails("the tensor is int32", function() worker:bindOutput("y", hunch.newTensor("int32", { 4 })) end)
  fails("cannot be written or bound", function() worker:bindOutput("y", worker:getOutput("y")) end)

  for index, expected in ipairs({ 1638 / 16384, -65504, 2 ^ -24 }) do
    worker = picker(index - 1)
    worker:run()
    same(worker:getOutput("picked"), { expected })
  end
  fails("only", function() picker(3):run() end)
end)

test("stale views and released objects", function()
  local worker = accumulator()
  worker:run()
  local view = worker:getOutput("y")
  local clone = view:clone()
  worker:schedule()
  same(view, { 1, 2 })
  worker:finish()
  fails("stale", function() return view[1] end)
  fails("stale", function() worker:setInput("x", view) end)
  view = worker:getOutput("y")
  same({ worker:release(), worker:release(), clone }, { true, false, { 1, 2 } })
  fails("stale", function() view:toList() end)
  fails("a worker that was destroyed", function() worker:run() end)
  fails("a worker that was destroyed", function() worker:setInput("x", { 1, 2 }) end)
end)

test("finalisers", function()
  local C = require("hunch.native").C
  local handles, views = {}, {}
  for i = 1, 50 do
    local own = hunch.newContext()
    local worker, scheduler = own:newWorker(hunch.loadModel("sum.hunch")), own:newScheduler()
    worker:bindInput("x", hunch.newTensor("float32", { 1, 2 }, { i, 0 }))
    worker:setInput("memory", { 0, 1 })
    scheduler:add(worker, { onDone = function() return scheduler, worker end })
    collectgarbage()
    worker:run()
    if i % 2 == 0 then views[i] = worker:getOutput("y") end
    worker:runInBackground()
    handles[i] = worker._handle
  end
  jit.flush() -- compiled code holds on to the closures that it has seen
  collectgarbage()
  collectgarbage()
  for i, handle in ipairs(handles) do
    same(C.hunch_progress(handle, nil, nil), views[i] and C.HUNCH_OK or C.HUNCH_INVALID_HANDLE)
    if views[i] then same(views[i], { i, 1 }) end
  end
end)

test("state and timings", function()
  local worker = accumulator({ profile = true, traceSlices = 8 })
  worker:run()
  local state = worker:saveState()
  worker:runInBackground()
  repeat until worker:poll()
  same(worker:getOutput("y"), { 2, 4 })
  worker:resetState()
  worker:schedule()
  repeat until worker:stepLayer()
  same(worker:getOutput("y"), { 1, 2 })
  worker:run()
  worker:restoreState(state)
  worker:run()
  same(worker:getOutput("y"), { 2, 4 })
  fails("state", function() worker:restoreState(state:sub(1, -2)) end)
  local step = worker:getProfile()[1]
  same({ step.type, step.layers, step.runs, step.backend }, { "Add", { "only" }, 5, "cpu" })
  assert(step.totalTime > 0 and worker:getTrace():find("traceEvents"))
end)

test("images and budgets", function()
  local flipper = context:newWorker(hunch.loadModel("flipper.hunch"))
  local source, target = picture(1, 2), picture(1, 2)
  flipper:setImage("in", source)
  flipper:bindImage("out", target)
  flipper:run()
  same(target.pixels, { 35, 42, 49, 255, 7, 14, 21, 255 })
  local options = flipper:getInputs()[1].texture
  options.flipY, options.swizzle = false, { "blue", "green", "red" }
  flipper:setImage("in", source, options)
  flipper:run()
  same(target.pixels, { 21, 14, 7, 255, 49, 42, 35, 255 })
  source.height = 3
  fails("needs 12 bytes, but this has 8", function() flipper:setImage("in", source) end)

  local planes = hunch.newTensor("float32", { 1, 3, 48, 48 })
  local mapping = hunch.imageToTensor(picture(64, 64), planes, { crop = { 4, 6, 24, 24 } })
  same({ { mapping:toImage(1, 2) }, { mapping:toTensor(4.5, 7) } }, { { 4.5, 7 }, { 1, 2 } })
  local worker, whole, sliced = context:newWorker(hunch.importModel("upscaler.onnx")), picture(96, 96), picture(96, 96)
  worker:setInput("image", planes)
  worker:run()
  hunch.tensorToImage(worker:getOutput("upscaled"), whole)
  worker:bindImage("upscaled", sliced)
  local frames, run = 0, coroutine.create(function() worker:runSliced(0) end)
  while coroutine.status(run) ~= "dead" do
    assert(coroutine.resume(run))
    if worker:getProgress() < 1 then frames = frames + 1 end
  end
  assert(frames > 3)
  same(sliced.pixels, whole.pixels)
  worker:schedule()
  worker:cancel()
  fails("no run", function() worker:step(0.001) end)
end)

test("batchers and schedulers", function()
  local batcher = context:newBatcher(sum, { capacity = 2, state = { y = "memory" }, inputs = { x = { axis = 1 } } })
  local scheduler, finished = context:newScheduler(), 0
  batcher:addAgent(7)
  batcher:addAgent(2 ^ 40)
  fails("capacity is 2", function() batcher:addAgent(1) end)
  fails("whole number", function() batcher:addAgent("orc") end)
  scheduler:add(batcher, {
    everyNFrames = 2,
    onStart = function()
      batcher:submit(7, "x", { 1, 2 })
      if finished > 0 then batcher:submit(2 ^ 40, "x", { 10, 20 }) end
    end,
    onDone = function() finished = finished + 1 end,
  })
  for _ = 1, 2000 do scheduler:tick(1) end -- enough for the loop to be compiled
  local view = batcher:getOutput(7, "y")
  same({ view, view:getTag(), batcher:getOutput(2 ^ 40, "y", {}) }, { { 1000, 2000 }, 1999, { 9990, 19980 } })
  same({ scheduler:getStats(batcher).runs, scheduler:getFrame() }, { 1000, 2000 })
  scheduler:tick(1)
  fails("stale", function() return view[1] end)
  batcher:resetAgent(7)
  batcher:removeAgent(2 ^ 40)
  same(batcher:getAgentCount(), 1)
  scheduler:remove(batcher)
  fails("not in this scheduler", function() scheduler:remove(batcher) end)
end)

test("loading and preparing in the background, and all agents in one call", function()
  local loading = context:loadInBackground("sum.hunch")
  repeat until loading:poll()
  same({ loading:poll() }, { true, 1 })
  local program = loading:take()
  fails("taken already", function() loading:take() end)
  fails("absent", function() context:loadInBackground("absent.hunch"):take() end)

  local worker = context:newWorker(program, { planInFrame = false })
  worker:prepareInBackground({ x = { 4, 2 }, memory = { 4, 2 } })
  repeat until worker:poll()
  worker:setInput("x", { 1, 2 })
  worker:setInput("memory", { 3, 4 })
  worker:run()
  same(worker:getOutput("y", {}), { 4, 6 })

  local batcher = context:newBatcher(program, { capacity = 2, state = { y = "memory" } })
  batcher:addAgent(7)
  batcher:addAgent(9)
  batcher:submitAll({ 9, 7 }, "x", { 1, 2, 3, 4 })
  batcher:run()
  batcher:submitAll({ 7, 9 }, "x", hunch.newTensor("float32", { 2, 2 }, { 10, 10, 20, 20 }))
  batcher:run()
  same(batcher:readAll({ 7, 9 }, "y", {}), { 13, 14, 21, 22 })
  same(batcher:readAll({ 9 }, "y"):getShape(), { 1, 2 })
  fails("no agent 8", function() batcher:submitAll({ 8 }, "x", { 1, 2 }) end)
end)

test("errors inside a tick", function()
  local function tick(worker, options)
    local scheduler = context:newScheduler()
    options.everyNFrames = 1
    scheduler:add(worker, options)
    options.scheduler = scheduler
    scheduler:tick(1)
    return scheduler
  end
  fails("no mana", function() tick(accumulator(), { onStart = function() error("no mana") end }) end)
  fails("only", function() tick(picker(3), {}) end)
  local heard
  tick(picker(3), { onError = function(message) heard = message end })
  assert(heard:find("only"))
  local worker = accumulator()
  same(tick(worker, { onStart = function() return false end }):getStats(worker).runs, 0)
  tick(worker, { onStart = function() worker:release() end }):tick(1)
  local options = {}
  function options.onDone() options.scheduler:tick(1) end
  fails("cannot tick from a callback", function() tick(accumulator(), options) end)
  options = { onDone = function() options.scheduler:release() end }
  fails("cannot be destroyed by its callback", function() tick(accumulator(), options) end)
end)

test("hot reload", function()
  write("watched.hunch", read("sum.hunch"))
  local reloader, worker = context:newReloader("watched.hunch", { interval = 0.001 }), accumulator()
  local function wait()
    local deadline = os.time() + 60
    repeat assert(os.time() < deadline, "nothing was reloaded") until reloader:update(worker)
  end
  worker:run()
  worker:run()
  write("next.hunch", read("picker.hunch"))
  assert(os.rename("next.hunch", "watched.hunch"))
  fails("values", wait)
  write("next.hunch", read("product.hunch"))
  assert(os.rename("next.hunch", "watched.hunch"))
  wait()
  worker:run()
  same({ worker:getOutput("y"), worker:getLabels("y")[1] }, { { 2, 8 }, "Mul" })
end)

test("limits", function()
  fails("raise layers", function() hunch.loadModel("sum.hunch", { limits = { layers = 2 } }) end)
  fails("raise file_bytes", function() hunch.importModel("upscaler.onnx", { limits = { fileBytes = 9 } }) end)
  fails("from 0 to", function() hunch.newContext({ limits = { layers = -1 } }) end)
  local worker = hunch.newContext({ limits = { tensorBytes = 8, memoryBytes = math.huge } }):newWorker(sum)
  worker:setInput("x", { 1, 2 })
  fails("raise tensor_bytes", function() worker:setInput("x", { 1, 2, 3, 4 }) end)
end)

test("OpenCL", function()
  local lacking = hunch.newContext({ openclDevice = "no such device" })
  same(lacking:newWorker(sum, { backend = { "opencl", "reference" } }):getStats().backend, "reference")
  local found, devices = pcall(hunch.getDevices)
  if not found then return assert(os.getenv("CI") ~= "true", devices) end
  fails("no such device", function() lacking:getDevice() end)
  same(hunch.newContext({ openclDevice = "0" }):getDevice().name, devices[1].name)
  local worker = accumulator({ backend = { "opencl", "cpu" } })
  worker:run()
  worker:run()
  local onCpu = context:getDevice().kind == "cpu" and not os.getenv("HUNCH_OPENCL_DEVICE")
  same({ worker:getOutput("y"), worker:getStats().backend }, { { 2, 4 }, onCpu and "cpu" or "opencl" })
  same(context:newWorker(sum, { backend = "opencl" }):getStats().backend, "opencl")
end)

-- The state closes with this run under way.
local running = context:newWorker(hunch.importModel("upscaler.onnx"))
running:setImage("image", picture(256, 256))
running:runInBackground()
