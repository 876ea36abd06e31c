std = "luajit+love"
exclude_files = { "**/declarations.lua" } -- generated
files["tests"] = { ignore = { "143/love" } } -- love.handlers
