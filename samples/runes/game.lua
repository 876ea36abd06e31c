-- The rules. Shades drift towards the crystal, and each is banished by the rune that it wears.
local recognize = require("recognizer")

local game = { runes = {}, crystal = { x = 480, y = 420 }, odds = {}, time = 0 }

for line in love.filesystem.lines("runes.txt") do
  local rune = { name = line:match("%a+") }
  for x, y in line:gmatch("(%d+),(%d+)") do
    table.insert(rune, { x = x / 100 - 0.5, y = y / 100 - 0.5 })
  end
  table.insert(game.runes, rune)
end

local function addShade(distance)
  local angle = love.math.random() * 2.7 + 0.22
  table.insert(game.shades, {
    x = game.crystal.x + math.cos(angle) * distance * 1.3,
    y = game.crystal.y - math.sin(angle) * distance,
    rune = game.runes[love.math.random(#game.runes)],
    phase = love.math.random() * 7,
  })
end

function game.restart()
  game.shades, game.score, game.lives, game.untilNextShade = {}, 0, 5, 1
  for i = 1, 5 do addShade(220 + 35 * i) end
end

--- A stroke is a list of close points, with the centre and size of the box around them.
function game.beginStroke(x, y)
  game.stroke = { { x = x, y = y }, left = x, right = x, top = y, bottom = y }
  game.extendStroke(x, y)
end

function game.extendStroke(x, y)
  local s, last = game.stroke, game.stroke[#game.stroke]
  local count = math.ceil(math.sqrt((x - last.x) ^ 2 + (y - last.y) ^ 2) / 2)
  for i = 1, count do
    table.insert(s, { x = last.x + (x - last.x) * i / count, y = last.y + (y - last.y) * i / count })
  end
  s.left, s.right = math.min(s.left, x), math.max(s.right, x)
  s.top, s.bottom = math.min(s.top, y), math.max(s.bottom, y)
  s.x, s.y = (s.left + s.right) / 2, (s.top + s.bottom) / 2
  s.width, s.height = s.right - s.left, s.bottom - s.top
  s.name = nil
end

local function readStroke()
  local s = game.stroke
  if s.name then return end
  s.name, game.odds = recognize(s)
  if game.odds[s.name] < 0.6 or math.max(s.width, s.height) < 24 then s.name = "none" end
end

--- Returns the spell: the stroke, with its `name` and the shades that it `banished`.
function game.cast()
  readStroke()
  local spell = game.stroke
  game.stroke, game.spell, spell.banished, spell.time = nil, spell, {}, game.time
  for i = #game.shades, 1, -1 do
    if game.shades[i].rune.name == spell.name then
      table.insert(spell.banished, table.remove(game.shades, i))
    end
  end
  game.score = game.score + #spell.banished
  return spell
end

function game.update(dt)
  game.time = game.time + dt
  if game.lives <= 0 then return end
  if game.stroke then readStroke() end
  game.untilNextShade = game.untilNextShade - dt
  if game.untilNextShade <= 0 then
    addShade(470)
    game.untilNextShade = 0.7 + 1.8 * 0.98 ^ game.score
  end
  for i = #game.shades, 1, -1 do
    local shade = game.shades[i]
    local dx, dy = game.crystal.x - shade.x, game.crystal.y - shade.y
    local distance = math.sqrt(dx * dx + dy * dy)
    local step = (20 + game.score / 3) * dt / distance
    shade.x, shade.y = shade.x + dx * step, shade.y + dy * step
    if distance < 30 then
      table.remove(game.shades, i)
      game.lives = game.lives - 1
    end
  end
end

game.restart()
return game
