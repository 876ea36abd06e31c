-- Plays the runes sample through LÖVE's mouse events, and leaves screenshots in the folder arg[2].
-- Its strokes are its own, and owe nothing to those that the model was trained on.
function love.errorhandler(message)
  print(debug.traceback(tostring(message)))
  return function() return 1 end
end

love.math.setRandomSeed(5)
require("sample")
local game = require("game")

local function curve(count, point)
  local points = {}
  for i = 0, count do points[i + 1] = { point(i / count) } end
  return points
end

local strokes = {
  { "fire", { { 300, 380 }, { 395, 170 }, { 520, 370 }, { 310, 392 } } },
  { "ward", curve(40, function(t) return 600 + 70 * math.cos(6.5 * t), 250 + 82 * math.sin(6.5 * t) end) },
  { "bolt", { { 250, 150 }, { 190, 260 }, { 275, 255 }, { 205, 380 } } },
  { "frost", { { 700, 330 }, { 705, 200 }, { 520, 335 }, { 525, 195 }, { 695, 325 } } },
  { "gale", curve(70, function(t)
    return 330 + (125 - 110 * t) * math.cos(14 * t), 280 - (115 - 100 * t) * math.sin(14 * t)
  end) },
  { "star", { { 560, 400 }, { 645, 160 }, { 715, 405 }, { 520, 250 }, { 760, 245 }, { 565, 395 } } },
  { "fire", { { 100, 100 }, { 125, 150 }, { 72, 148 }, { 99, 103 } } },
  { "none", { { 200, 300 }, { 600, 340 } } },
  { "none", { { 200, 200 }, { 210, 400 }, { 380, 405 } } },
  { "none", { { 400, 300 } } },
}

local function screenshot(name)
  local shot
  love.graphics.captureScreenshot(function(image) shot = image end)
  repeat coroutine.yield("draw") until shot
  local file = assert(io.open(("%s/%s.png"):format(arg[2], name), "wb"))
  file:write(shot:encode("png"):getString())
  file:close()
  return shot
end

local function wearing(name)
  local count = 0
  for _, shade in ipairs(game.shades) do count = count + (shade.rune.name == name and 1 or 0) end
  return count
end

local function play(name, points, photograph)
  local x, y = unpack(points[1])
  love.event.push("mousepressed", x, y, 1)
  for _, point in ipairs(points) do
    x, y = unpack(point)
    love.event.push("mousemoved", x, y)
  end
  coroutine.yield()
  if photograph then
    local ink = { screenshot("drawing"):getPixel(x, y) }
    assert(math.min(unpack(ink)) > 0.9, "the stroke is not on the screen")
  end
  local score, targets = game.score, wearing(name)
  love.event.push("mousereleased", x, y, 1)
  coroutine.yield("events")
  print(("drew %s, cast %s at %.2f"):format(name, game.spell.name, game.odds[game.spell.name]))
  assert(game.spell.name == name, "the wrong spell was cast")
  assert(game.score == score + targets and wearing(name) == 0, "its shades were not banished")
  for _ = 1, 4 do coroutine.yield() end
  if photograph then screenshot("casting") end
end

local script = coroutine.wrap(function()
  for i, stroke in ipairs(strokes) do play(stroke[1], stroke[2], i == 1) end
  assert(game.score >= 5, "some of the first shades are left")
  while game.lives > 0 do coroutine.yield() end
  screenshot("over")
  love.event.push("mousepressed", 10, 10, 1)
  coroutine.yield()
  assert(game.lives == 5 and game.score == 0, "a click did not begin a new game")
  return "quit"
end)

-- LÖVE's own loop, but with a fixed time step, and drawing only when the script asks.
function love.run()
  return function()
    local wish = script()
    if wish == "quit" then return 0 end
    for name, a, b, c in love.event.poll() do love.handlers[name](a, b, c) end
    if wish ~= "events" then love.update(0.05) end
    if wish == "draw" then
      love.draw()
      love.graphics.present()
    end
  end
end
