add_subdirectory(c)

# The packages for Lua, Unity and NuGet, in bindings/ of the build folder. None is built by default.

# What .NET calls the platform. The Lua folder uses the same names.
if(WIN32)
  set(system win)
elseif(APPLE)
  set(system osx)
else()
  string(TOLOWER "${CMAKE_SYSTEM_NAME}" system)
endif()
string(TOLOWER "${CMAKE_SYSTEM_PROCESSOR}" processor)
string(REGEX REPLACE "^(x86_64|amd64)$" x64 processor "${processor}")
string(REPLACE aarch64 arm64 processor "${processor}")

include("${PROJECT_SOURCE_DIR}/cmake/notices.cmake")
set(notices "${PROJECT_BINARY_DIR}/bindings/third-party")
hunch_gather_notices("${notices}")

# Through this file, the packages of another build folder take this one's library too.
set(description "${PROJECT_BINARY_DIR}/bindings/native-$<CONFIG>.cmake")
file(GENERATE OUTPUT "${description}" CONTENT
     "add_native(${system}-${processor} [[$<TARGET_FILE:hunch_c>]] [[${CMAKE_STRIP}]] [[${notices}]])\n")

# Given -DKIND=lua, unity or nuget, -DOUT=folder and -P with the script, it makes that package.
set(HUNCH_PACKAGER "${CMAKE_COMMAND}" "-DVERSION=${PROJECT_VERSION}" "-DNATIVE=${description}"
    CACHE INTERNAL "")
set(HUNCH_PACKAGER_SCRIPT "${CMAKE_CURRENT_SOURCE_DIR}/package.cmake" CACHE INTERNAL "")

foreach(kind lua unity nuget)
  add_custom_target(bindings_${kind}
    COMMAND ${HUNCH_PACKAGER} -DKIND=${kind} "-DOUT=${PROJECT_BINARY_DIR}/bindings/${kind}"
            -DUPDATE=ON -P "${HUNCH_PACKAGER_SCRIPT}"
    USES_TERMINAL  # one at a time, since they build in the same folders
    VERBATIM)
  add_dependencies(bindings_${kind} hunch_c)
endforeach()
