-- Draws the game.
local g = love.graphics
local WIDTH, HEIGHT = g.getDimensions()

-- Each spell's colour, and how its sparks fall and swirl.
local looks = {
  fire = { 1.0, 0.42, 0.12, fall = -420, swirl = 0 },
  frost = { 0.45, 0.82, 1.0, fall = 120, swirl = 0 },
  bolt = { 1.0, 0.9, 0.3, fall = 900, swirl = 0 },
  ward = { 0.75, 0.5, 1.0, fall = 0, swirl = 0 },
  gale = { 0.35, 1.0, 0.65, fall = 0, swirl = 900 },
  star = { 1.0, 0.45, 0.75, fall = 260, swirl = -300 },
  none = { 0.5, 0.55, 0.75, fall = 60, swirl = 0 },
}
local small, large = g.newFont(14), g.newFont(30)

local backdrop = g.newCanvas(WIDTH, HEIGHT)
backdrop:renderTo(function()
  g.setShader(g.newShader("night.glsl"))
  g.rectangle("fill", 0, 0, WIDTH, HEIGHT)
  g.setShader()
end)

local spot = love.image.newImageData(64, 64)
spot:mapPixel(function(x, y)
  return 1, 1, 1, math.max(0, 1 - math.sqrt((x - 31.5) ^ 2 + (y - 31.5) ^ 2) / 32) ^ 2.5
end)
spot = g.newImage(spot)

for _, look in pairs(looks) do
  local sparks = g.newParticleSystem(spot, 2000)
  sparks:setParticleLifetime(0.5, 1.4)
  sparks:setSpread(2 * math.pi)
  sparks:setLinearDamping(2.5)
  sparks:setLinearAcceleration(0, look.fall / 2, 0, look.fall)
  sparks:setTangentialAcceleration(look.swirl)
  sparks:setSizes(0.4, 0.25, 0.05)
  sparks:setColors({ 1, 1, 1, 1 }, { look[1], look[2], look[3], 1 }, { look[1], look[2], look[3], 0 })
  look.sparks = sparks
end

local function tint(look, alpha) g.setColor(look[1], look[2], look[3], alpha) end

local function glow(x, y, radius, look, alpha)
  tint(look, alpha)
  g.draw(spot, x, y, 0, radius / 32, radius / 32, 32, 32)
end

local function drawRune(rune, x, y, size, alpha)
  local points = {}
  for i, point in ipairs(rune) do
    points[2 * i - 1], points[2 * i] = x + point.x * size, y + point.y * size
  end
  glow(x, y, size * 1.5, looks[rune.name], 0.4 * alpha)
  tint(looks[rune.name], alpha)
  g.line(points)
end

local function drawStroke(stroke, alpha)
  for _, point in ipairs(stroke) do
    glow(point.x, point.y, 26, looks[stroke.name or "none"], 0.16 * alpha)
    glow(point.x, point.y, 6, { 1, 1, 1 }, 0.7 * alpha)
  end
end

local function drawShade(shade, time)
  local x, y = shade.x, shade.y + 5 * math.sin(2 * time + shade.phase)
  glow(x, y + 6, 64, looks[shade.rune.name], 0.45)
  g.setColor(0.03, 0.02, 0.07)
  for i = 0, 22 do
    g.circle("fill", x + i * 0.4 * math.sin(4 * time + shade.phase - i / 5), y + 2 * i, 18 - i * 0.8)
  end
  tint(looks[shade.rune.name], 1)
  g.ellipse("fill", x - 7, y - 2, 3, 4.5)
  g.ellipse("fill", x + 7, y - 2, 3, 4.5)
  drawRune(shade.rune, x, y - 42, 28, 1)
end

local function drawCrystal(game)
  local x, y = game.crystal.x, game.crystal.y + 4 * math.sin(1.5 * game.time)
  glow(x, y, 60 + 24 * game.lives, looks.frost, 0.6)
  for face = 1, 6 do
    local angle = 0.7 * game.time + face * math.pi / 3
    local left, right = x + 19 * math.sin(angle - math.pi / 6), x + 19 * math.sin(angle + math.pi / 6)
    if left < right then
      local light = 0.65 + 0.35 * math.cos(angle + 0.6)
      g.setColor(0.75 * light, 0.95 * light, light)
      g.polygon("fill", left, y - 8, x, y - 36, right, y - 8)
      g.setColor(0.4 * light, 0.7 * light, light)
      g.polygon("fill", left, y - 8, x, y + 38, right, y - 8)
    end
  end
end

local function drawSpell(spell, age)
  local look, fade = looks[spell.name], 1 - age / 0.9
  drawStroke(spell, fade)
  if spell.name == "none" then return end
  glow(spell.x, spell.y, 420, look, 0.4 * fade ^ 2)
  tint(look, 0.6 * fade ^ 2)
  g.circle("line", spell.x, spell.y, 60 + 420 * math.sqrt(age), 96)
  for _, shade in ipairs(spell.banished) do
    glow(shade.x, shade.y, 130, look, fade)
    for t = 0, 1, 1 / 160 do
      local bend = 70 * math.sin(t * math.pi) * (love.math.noise(6 * t, 5 * age, shade.phase) - 0.5)
      local x, y = spell.x + (shade.x - spell.x) * t, spell.y + (shade.y - spell.y) * t
      glow(x + bend, y - bend, 10, look, 0.7 * fade ^ 2)
    end
  end
end

--- The runes, each with the network's belief in it.
local function drawPanel(game)
  g.setFont(small)
  for i, rune in ipairs(game.runes) do
    local x, odds = WIDTH / 2 + (i - 3.5) * 92, game.odds[rune.name] or 0
    drawRune(rune, x, HEIGHT - 66, 32, 0.55 + 0.45 * odds)
    g.printf(rune.name, x - 40, HEIGHT - 42, 80, "center")
    g.rectangle("fill", x - 28, HEIGHT - 19, 56 * odds, 4)
    tint(looks[rune.name], 0.2)
    g.rectangle("fill", x - 28, HEIGHT - 19, 56, 4)
  end
  for life = 1, 5 do
    tint(looks.frost, life <= game.lives and 1 or 0.2)
    g.circle("fill", WIDTH - 140 + 20 * life, HEIGHT - 40, 8, 4)
  end
  g.setColor(0.9, 0.9, 1)
  local hint = game.lives <= 0 and "The crystal has gone dark. Click to begin again."
    or game.score == 0 and "Draw a shade's rune, in one stroke, to banish it."
  g.printf(hint or "", 0, 18, WIDTH, "center")
  g.print(game.score, large, 32, HEIGHT - 58)
end

local view = {}

function view.burst(spell)
  local sparks = looks[spell.name].sparks
  local function emit(at, count, speed)
    sparks:setPosition(at.x, at.y)
    sparks:setSpeed(0, speed)
    sparks:emit(count)
  end
  for i = 1, #spell, 2 do emit(spell[i], 1, 110) end
  for _, shade in ipairs(spell.banished) do emit(shade, 140, 380) end
end

function view.update(dt)
  for _, look in pairs(looks) do look.sparks:update(dt) end
end

function view.draw(game)
  g.setLineJoin("bevel")
  g.setLineWidth(2)
  g.setColor(1, 1, 1)
  g.draw(backdrop)
  drawCrystal(game)
  for _, shade in ipairs(game.shades) do drawShade(shade, game.time) end
  g.setBlendMode("add")
  if game.stroke then drawStroke(game.stroke, 1) end
  local age = game.spell and game.time - game.spell.time or math.huge
  if age < 0.9 then drawSpell(game.spell, age) end
  g.setColor(1, 1, 1)
  for _, look in pairs(looks) do g.draw(look.sparks) end
  g.setBlendMode("alpha")
  drawPanel(game)
end

return view
