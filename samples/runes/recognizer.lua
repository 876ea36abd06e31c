-- Names the rune that a stroke shows. All of the game's use of Hunch is here.
local hunch = require("hunch")

local model = hunch.loadModel("runes.hunch")
local worker = hunch.newContext():newWorker(model)
local labels = model:getLabels("spell")
worker:prepare()

local SIDE = 64 -- Hunch shrinks this to the model's size, and makes it grey
local canvas = love.graphics.newCanvas(SIDE, SIDE, { dpiscale = 1 })

--- White on black, centred, and filling 80% of the image, as in training.
local function render(stroke)
  local scale = 0.8 * SIDE / math.max(stroke.width, stroke.height, 1)
  love.graphics.push("all")
  love.graphics.setCanvas(canvas)
  love.graphics.clear(0, 0, 0)
  love.graphics.setColor(1, 1, 1)
  for _, point in ipairs(stroke) do
    local x, y = (point.x - stroke.x) * scale, (point.y - stroke.y) * scale
    love.graphics.circle("fill", SIDE / 2 + x, SIDE / 2 + y, 2)
  end
  love.graphics.pop()
  return canvas:newImageData()
end

--- Returns the likeliest name, which may be "none", and each name's probability.
return function(stroke)
  worker:setImage("ink", render(stroke))
  worker:run()
  local scores, odds, best = worker:getOutput("spell"), {}, labels[1]
  for i, name in ipairs(labels) do
    odds[name] = scores[i]
    if odds[name] > odds[best] then best = name end
  end
  return best, odds
end
