# Makes the package KIND (lua, unity or nuget) in the folder OUT, with the native library that the
# file NATIVE describes, and with those of whichever other platforms' presets have been built.
# With UPDATE it first rebuilds those, so that no platform gets the library of an older source.
cmake_minimum_required(VERSION 3.22)
set(here "${CMAKE_CURRENT_LIST_DIR}")
get_filename_component(root "${here}/.." ABSOLUTE)

# After `strip` comes the folder of the library's third-party notices.
function(add_native platform library strip)
  if(EXISTS "${library}" AND NOT platform IN_LIST platforms)
    set(platforms ${platforms} ${platform} PARENT_SCOPE)
    set(library_${platform} "${library}" PARENT_SCOPE)
    set(strip_${platform} "${strip}" PARENT_SCOPE)
    set(notices ${notices} ${ARGN} PARENT_SCOPE)
  endif()
endfunction()

include("${NATIVE}")
foreach(preset msvc mingw aarch64 macos)
  set(folder "${root}/build-${preset}")
  cmake_path(IS_PREFIX folder "${NATIVE}" NORMALIZE is_own)
  if(UPDATE AND NOT is_own AND EXISTS "${folder}/bindings/native-Release.cmake")
    execute_process(COMMAND "${CMAKE_COMMAND}" --build "${folder}" --config Release --target hunch_c
                    COMMAND_ERROR_IS_FATAL ANY)
  endif()
  include("${folder}/bindings/native-Release.cmake" OPTIONAL)
endforeach()

# Under the name that DllImport("hunch") looks for, and without symbols.
function(copy_native platform folder)
  set(name libhunch.so)
  if(platform MATCHES "^win")
    set(name hunch.dll)
  elseif(platform MATCHES "^osx")
    set(name libhunch.dylib)
  endif()
  file(MAKE_DIRECTORY "${folder}")
  file(REAL_PATH "${library_${platform}}" library)
  file(COPY_FILE "${library}" "${folder}/${name}")
  if(strip_${platform})
    execute_process(COMMAND "${strip_${platform}}" -x "${folder}/${name}" COMMAND_ERROR_IS_FATAL ANY)
  endif()
  set(copied "${folder}/${name}" PARENT_SCOPE)
endfunction()

function(copy_notices package)
  foreach(folder IN LISTS notices)
    file(COPY "${folder}/" DESTINATION "${package}/third-party")
  endforeach()
endfunction()

# Unity ignores a file in a package that has no .meta. Scenes refer to scripts by the GUID, so it
# must be the same in every version.
function(write_meta package path text)
  string(MD5 guid "org.hunch.runtime/${path}")
  file(WRITE "${package}/${path}.meta" "fileFormatVersion: 2\nguid: ${guid}\n${text}")
endfunction()

function(write_plugin_meta package plugin system target processor)
  file(RELATIVE_PATH path "${package}" "${plugin}")
  write_meta("${package}" "${path}" "\
PluginImporter:
  serializedVersion: 2
  platformData:
  - first:
      Any:
    second:
      enabled: 0
      settings: {}
  - first:
      Editor: Editor
    second:
      enabled: 1
      settings:
        CPU: ${processor}
        DefaultValueInitialized: true
        OS: ${system}
  - first:
      Standalone: ${target}
    second:
      enabled: 1
      settings:
        CPU: ${processor}
")
endfunction()

if(KIND STREQUAL lua)
  set(package "${OUT}/hunch")
  file(REMOVE_RECURSE "${package}")
  file(COPY "${here}/lua/hunch/" "${root}/LICENSE" DESTINATION "${package}")
  file(COPY "${here}/lua/hunch.lua" DESTINATION "${OUT}")
  copy_notices("${package}")
  foreach(platform IN LISTS platforms)
    copy_native(${platform} "${package}/native/${platform}")
  endforeach()

elseif(KIND STREQUAL unity)
  set(package "${OUT}/org.hunch.runtime")
  file(REMOVE_RECURSE "${package}")
  file(COPY "${here}/unity/Editor" "${here}/unity/Runtime" DESTINATION "${package}")
  file(COPY "${here}/csharp/Hunch/" DESTINATION "${package}/Runtime" FILES_MATCHING PATTERN *.cs
       PATTERN bin EXCLUDE PATTERN obj EXCLUDE)
  file(COPY_FILE "${root}/LICENSE" "${package}/LICENSE.md")
  file(COPY_FILE "${root}/docs/csharp.md" "${package}/README.md")
  copy_notices("${package}")
  configure_file("${here}/unity/package.json.in" "${package}/package.json" @ONLY)
  set(unity_win-x64 Windows Win64 x86_64)
  set(unity_linux-x64 Linux Linux64 x86_64)
  set(unity_osx-x64 OSX OSXUniversal x86_64)
  set(unity_osx-arm64 OSX OSXUniversal ARM64)
  list(FILTER platforms INCLUDE REGEX "-x64$|^osx") # Unity has no desktop player for the others
  foreach(platform IN LISTS platforms)
    copy_native(${platform} "${package}/Plugins/${platform}")
    write_plugin_meta("${package}" "${copied}" ${unity_${platform}})
  endforeach()
  file(GLOB_RECURSE paths LIST_DIRECTORIES true RELATIVE "${package}" "${package}/*")
  foreach(path IN LISTS paths)
    if(IS_DIRECTORY "${package}/${path}")
      write_meta("${package}" "${path}" "folderAsset: yes\n")
    elseif(NOT path MATCHES "[.]meta$" AND NOT EXISTS "${package}/${path}.meta")
      write_meta("${package}" "${path}" "")
    endif()
  endforeach()

elseif(KIND STREQUAL nuget)
  include("${here}/dotnet.cmake")
  if(NOT DOTNET)
    message(FATAL_ERROR "The NuGet package needs the .NET 8 SDK, but dotnet was not found.")
  endif()
  set(package "${OUT}/Hunch.${VERSION}.nupkg")
  set(work "${OUT}-work")
  file(REMOVE_RECURSE "${work}")
  foreach(platform IN LISTS platforms)
    copy_native(${platform} "${work}/files/runtimes/${platform}/native")
  endforeach()
  copy_notices("${work}/files")
  file(COPY_FILE "${root}/LICENSE" "${work}/files/LICENSE.txt")
  dotnet(pack "${here}/csharp/Hunch/Hunch.csproj" "${work}/build" "${work}/no-packages"
         --output "${OUT}" "-p:Version=${VERSION}" "-p:HunchFiles=${work}/files")

else()
  message(FATAL_ERROR "KIND is lua, unity or nuget, not '${KIND}'.")
endif()

list(JOIN platforms ", " platforms)
message(STATUS "${package}, for ${platforms}")
