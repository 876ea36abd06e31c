function love.conf(t)
  t.version = "11.4"
  t.window.title = "Runes"
  t.window.width, t.window.height = 960, 600
  t.modules.audio, t.modules.sound, t.modules.physics = false, false, false
end
