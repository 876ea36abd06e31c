-- Plain LuaJIT looks for hunch.lua beside a program, but not for hunch/init.lua.
return require((...) .. ".init")
