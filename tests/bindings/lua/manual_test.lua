-- The programs of docs/lua.md that the runes sample does not have.
local hunch = require("hunch")
local testing = require("testing")
local test, same = testing.test, testing.same

local context = hunch.newContext()

test("a scheduler runs a worker in every fourth frame", function()
  local worker = context:newWorker(hunch.importModel("policy.onnx"))
  local love, thrusts = {}, {}
  local function observe() return { 2, 0, 0, 0 } end
  local function act(action) table.insert(thrusts, action[1]) end

  local scheduler = context:newScheduler()
  scheduler:add(worker, {
    everyNFrames = 4, -- also: priority, deadlineFrames, maxWaitFrames
    onStart = function() worker:setInput("obs", observe()) end, -- false puts the run off
    onDone = function() act(worker:getOutput("action")) end,
    onError = print,
  })

  function love.update() scheduler:tick(0.002) end

  for _ = 1, 100 do love.update() end
  assert(#thrusts >= 2 and #thrusts <= 25 and thrusts[1] > 0.5)
end)

test("images go in and come out", function()
  local worker = context:newWorker(hunch.importModel("upscaler.onnx"))
  local function grey(side, value)
    local pixels = hunch.newTensor("uint8", { side, side })
    for i = 1, #pixels do pixels[i] = value end
    return { pixels = pixels, width = side, height = side, format = "r8" }
  end
  local frame, result = grey(16, 100), grey(32, 0)

  local mapping = worker:setImage("image", frame, { fit = "letterbox" })
  worker:bindImage("upscaled", result)
  worker:run()
  local x, y = mapping:toImage(8, 8) -- from the tensor's pixels to the frame's

  same({ x, y }, { 8, 8 })
  assert(math.abs(result.pixels[16 * 33] - 100) < 5)
end)

test("a quantised model takes and gives real values", function()
  local worker, values = context:newWorker(hunch.loadModel("quantized.hunch")), {}

  worker:setInput("in", { 1.4, -2 }) -- real values, which Hunch quantises
  worker:run()
  worker:readOutput("out", values) -- real values again, into a list

  same(values, { 1.5, -2 })
end)
