# Times one call of MODEL from each binding, in turns with the same call from C in that process.
include("${CMAKE_CURRENT_LIST_DIR}/../../bindings/common.cmake")
include("${root}/bindings/dotnet.cmake")
set(here "${CMAKE_CURRENT_LIST_DIR}")
if(NOT EXISTS "${MODEL}")
  message(FATAL_ERROR "${MODEL} is missing; set HUNCH_TEST_DATA.")
elseif(NOT DOTNET)
  message(FATAL_ERROR "The .NET 8 SDK was not found.")
endif()

# Both sides of a comparison must run the one copy of the library that CALLS is linked with.
get_filename_component(libraries "${CALLS}" DIRECTORY)
set(ENV{LD_LIBRARY_PATH} "${libraries}")
set(ENV{LUA_PATH} "${root}/bindings/lua/?.lua;${root}/bindings/lua/?/init.lua")
dotnet(build "${here}/Calls.csproj" "${WORK}/dotnet" "${WORK}/feed")
file(GLOB sources "${root}/bindings/csharp/Hunch/*.cs"
                  "${root}/bindings/csharp/Hunch/Interop/*.cs")
compile_for_mono("${WORK}/Calls.exe" "${here}/Calls.cs" ${sources})

message("One call sets two inputs, runs, and copies 11 floats out. Medians, in ns of CPU time.\n\n"
        "| From | Binding | C | Difference |\n|---|--:|--:|--:|")
run("${DOTNET}" "${WORK}/dotnet/bin/Calls/release/Calls.dll" "${MODEL}" "C# on .NET")
run(mono "${WORK}/Calls.exe" "${MODEL}" "C# on Mono")
run(luajit "${here}/calls.lua" "${MODEL}" lists)
run(luajit "${here}/calls.lua" "${MODEL}" tensors)
