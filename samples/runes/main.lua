-- Draw a rune with the mouse, and a classifier casts the spell.
local game = require("game")
local view = require("view")

function love.mousepressed(x, y)
  if game.lives > 0 then game.beginStroke(x, y) else game.restart() end
end

function love.mousemoved(x, y)
  if game.stroke then game.extendStroke(x, y) end
end

function love.mousereleased()
  if game.stroke then view.burst(game.cast()) end
end

function love.keypressed(key)
  if key == "escape" then love.event.quit() end
end

function love.update(dt)
  dt = math.min(dt, 0.1)
  game.update(dt)
  view.update(dt)
end

function love.draw() view.draw(game) end
