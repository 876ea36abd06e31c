-- Hunch for LuaJIT and LÖVE. Put this folder and hunch.lua anywhere in the game; docs/lua.md is
-- the manual.
--
--   local hunch = require("hunch")
--   local worker = hunch.newContext():newWorker(hunch.loadModel("policy.hunch"))
--   worker:setInput("obs", { 0.5, -1, 2 })
--   worker:run()
--   print(worker:getOutput("action")[1])
local here = (...):gsub("%.init$", ""):gsub("/", ".") .. "."
local ffi = require("ffi")
local context = require(here .. "context")
local image = require(here .. "image")
local model = require(here .. "model")
local native = require(here .. "native")
local tensor = require(here .. "tensor")

return {
  getVersion = function() return ffi.string(native.C.hunch_version()) end,
  getDevices = context.devices,
  newContext = context.new,
  loadModel = model.load,
  importModel = model.import,
  listImportFiles = model.listImportFiles,
  newTensor = tensor.new,
  imageToTensor = image.toTensor,
  tensorToImage = image.fromTensor,
}
