function love.conf(t)
  t.identity = "hunch-test"
  for _, name in ipairs({ "audio", "graphics", "joystick", "window" }) do t.modules[name] = false end
end

function love.errorhandler(message)
  print(message)
  return function() return 1 end
end
