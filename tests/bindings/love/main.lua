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
