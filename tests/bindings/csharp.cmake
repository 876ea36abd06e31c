# Packs the NuGet package, and runs the tests and the minimal program from it on .NET. Then runs the
# tests on Mono, compiled with the Unity package's sources, as Unity itself would compile them.
include("${CMAKE_CURRENT_LIST_DIR}/common.cmake")
include("${root}/runtime/bindings/dotnet.cmake")
if(NOT DOTNET)
  skip("the .NET 8 SDK was not found; with micromamba on the PATH, ./dev test installs it")
endif()
make_models("${WORK}")

make_package(nuget "${WORK}/feed")
dotnet(build "${tests}/csharp/Tests.csproj" "${WORK}/tests" "${WORK}/feed")
run("${DOTNET}" tests/bin/Tests/release/Tests.dll WORKING_DIRECTORY "${WORK}")
check_layouts("${WORK}/layouts.c")

dotnet(build "${root}/samples/minimal/Minimal.csproj" "${WORK}/minimal" "${WORK}/feed")
run_for_output(said "${DOTNET}" "${WORK}/minimal/bin/Minimal/release/Minimal.dll"
               WORKING_DIRECTORY "${SAMPLES}/minimal")
if(NOT said MATCHES "^ward, (9[0-9]|100)%$")
  message(FATAL_ERROR "The minimal program said: ${said}")
endif()

make_package(unity "${WORK}")
set(unity "${WORK}/org.hunch.runtime")
file(GLOB_RECURSE paths LIST_DIRECTORIES true "${unity}/*")
foreach(path IN LISTS paths)
  if(path MATCHES "[.](json|asmdef)$")
    file(READ "${path}" text)
    string(JSON name GET "${text}" name)
  endif()
  if(NOT path MATCHES "[.]meta$" AND NOT EXISTS "${path}.meta")
    message(FATAL_ERROR "${path} has no .meta file.")
  endif()
endforeach()

need_program(mono)
file(GLOB_RECURSE sources "${unity}/*.cs" "${tests}/csharp/*.cs")
compile_for_mono("${WORK}/Tests.exe" -define:UNITY_PACKAGE ${sources})
file(READ "${NATIVE}" native)
string(REGEX MATCH "\\[\\[([^]]*)/" native "${native}")
run("${CMAKE_COMMAND}" -E env "LD_LIBRARY_PATH=${CMAKE_MATCH_1}" "DYLD_LIBRARY_PATH=${CMAKE_MATCH_1}"
    mono Tests.exe WORKING_DIRECTORY "${WORK}")
check_layouts("${WORK}/layouts.c")
