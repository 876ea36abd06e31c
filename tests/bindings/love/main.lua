-- What the binding does with LÖVE's files and objects.
local hunch = require("libraries.hunch")
local testing = require("testing")
local test, same, fails = testing.test, testing.same, testing.fails

local context = hunch.newContext()

test("models come through love.filesystem", function()
  local sum = hunch.loadModel("models/sum.hunch")
  assert(love.filesystem.write("saved.hunch", sum:encode()))
  same(hunch.loadModel("saved.hunch"):getMetadata().licence, "MIT")
  same(hunch.importModel("models/runes.onnx"):getInputs()[1].shape, { 1, 1, 32, 32 })
  same(hunch.importModel(love.filesystem.newFileData("models/runes.onnx")):getOutputs()[1].name, "spell")
  fails("absent.hunch", function() hunch.loadModel("absent.hunch") end)
  fails("main.lua: ", function() hunch.loadModel("main.lua") end)
end)

test("the settings beside a source come through love.filesystem too", function()
  same(hunch.importModel("models/runes.onnx"):getLabels("spell")[4], "ward")
  same(hunch.importModel("models/runes.onnx", { settings = "{}" }):getLabels("spell"), {})
end)

test("an output has a length, and ipairs goes through it", function()
  local worker = context:newWorker(hunch.loadModel("models/sum.hunch"))
  worker:setInput("x", { 1, 2 })
  worker:setInput("memory", { 10, 20 })
  worker:run()
  local output, seen = worker:getOutput("y"), {}
  for i, value in ipairs(output) do seen[i] = value end
  same({ #output, seen }, { 2, { 11, 22 } })
end)

test("an ImageData of floats is linear", function()
  local worker = context:newWorker(hunch.loadModel("models/flipper.hunch"))
  local source = love.image.newImageData(1, 1, "rgba32f")
  source:setPixel(0, 0, 0.214, 0, 0, 1)
  worker:setImage("in", source)
  worker:run()
  assert(math.abs(worker:getOutput("out")[1] - 0.5) < 0.001)
end)

test("ImageData is read and written where it lies", function()
  for _, format in ipairs({ "rgba8", "rgba16f", "rgba32f" }) do
    local worker = context:newWorker(hunch.loadModel("models/flipper.hunch"))
    local source, target = love.image.newImageData(3, 2, format), love.image.newImageData(3, 2, format)
    worker:setImage("in", source)
    worker:bindImage("out", target)
    source:setPixel(2, 0, 1, 0, 1, 1) -- after the call, which thus made no copy
    worker:run()
    same({ { target:getPixel(2, 1) }, { target:getPixel(2, 0) } }, { { 1, 0, 1, 1 }, { 0, 0, 0, 1 } })
    fails("'rgb565' is no pixel format", function()
      worker:setImage("in", love.image.newImageData(2, 2, "rgb565"))
    end)
  end
end)

test("a worker keeps the pixels of an ImageData that is released", function()
  local worker = context:newWorker(hunch.loadModel("models/flipper.hunch"))
  local source, target = love.image.newImageData(512, 512), love.image.newImageData(512, 512)
  source:setPixel(0, 511, 1, 1, 1, 1)
  worker:setImage("in", source)
  worker:bindImage("out", target)
  source:release()
  target:release()
  collectgarbage()
  worker:run()
  same(worker:getOutput("out")[1], 1)
  assert(not pcall(worker.setImage, worker, "in", source))
end)

test("a tensor over a Data shares its memory", function()
  local data = love.data.newByteData(love.data.pack("string", "ff", 1.5, -2))
  local tensor = hunch.newTensor("float32", { 1, 2 }, data)
  tensor[1] = 4
  same(love.data.unpack("f", data:getString()), 4)
  fails("needs 12 bytes", function() hunch.newTensor("float32", { 3 }, data) end)
  data:release()
  same(tensor, { 4, -2 })
end)

function love.run() return function() return 0 end end
