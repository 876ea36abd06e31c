# Headers are included as "editor/FOLDER/NAME.h"; only include/ is public.

find_package(Threads REQUIRED)

# What the panels show, with no ImGui.
hunch_sources(sources document)
add_library(hunch_editor_document STATIC ${sources})
target_link_libraries(hunch_editor_document PUBLIC hunch_runtime PRIVATE Threads::Threads)
hunch_use_internals(hunch_editor_document)
if(TARGET hunch_tool_io)
  target_link_libraries(hunch_editor_document PUBLIC hunch_tool_io)
else()
  # A game gets these without the importers, and without a second copy of stb.
  target_sources(hunch_editor_document PRIVATE ../tools/io/elements.cpp ../tools/io/amounts.cpp
                 ../tools/io/statistics.cpp ../tools/io/machine_speed.cpp ../tools/io/nearness.cpp)
endif()

# Dear ImGui has no stable binary interface, so the panels are compiled against the game's own.
add_library(hunch_imgui INTERFACE)
if(HUNCH_IMGUI_TARGET)
  target_link_libraries(hunch_imgui INTERFACE ${HUNCH_IMGUI_TARGET})
else()
  find_path(HUNCH_IMGUI_INCLUDE imgui.h PATH_SUFFIXES imgui)
  find_library(HUNCH_IMGUI_LIBRARY imgui)
  if(NOT HUNCH_IMGUI_INCLUDE OR NOT HUNCH_IMGUI_LIBRARY)
    message(FATAL_ERROR "Dear ImGui was not found. On Debian and Ubuntu it is in libimgui-dev. "
                        "Or turn HUNCH_BUILD_EDITOR off.")
  endif()
  target_include_directories(hunch_imgui SYSTEM INTERFACE "${HUNCH_IMGUI_INCLUDE}")
  if(EXISTS "${HUNCH_IMGUI_INCLUDE}/backends")
    target_include_directories(hunch_imgui SYSTEM INTERFACE "${HUNCH_IMGUI_INCLUDE}/backends")
  endif()
  target_link_libraries(hunch_imgui INTERFACE "${HUNCH_IMGUI_LIBRARY}" ${CMAKE_DL_LIBS})
  # Debian's archive leaves its font rasteriser to this library.
  find_library(HUNCH_STB_LIBRARY stb)
  if(HUNCH_STB_LIBRARY AND HUNCH_IMGUI_LIBRARY MATCHES "\\.a$")
    target_link_libraries(hunch_imgui INTERFACE "${HUNCH_STB_LIBRARY}")
  endif()
endif()

hunch_sources(sources panels graph)
add_library(hunch_editor_panels STATIC ${sources})
add_library(hunch::editor_panels ALIAS hunch_editor_panels)
target_include_directories(hunch_editor_panels PUBLIC include)
target_link_libraries(hunch_editor_panels PUBLIC hunch_runtime $<BUILD_INTERFACE:hunch_imgui>
                                          PRIVATE hunch_editor_document)
hunch_use_internals(hunch_editor_panels)
hunch_optimize(speed hunch_editor_document hunch_editor_panels)

if(NOT HUNCH_BUILD_EDITOR)
  return()
endif()
if(NOT TARGET hunch_tool_io)
  message(FATAL_ERROR "The editor reads files as the hunch command does: turn HUNCH_BUILD_CLI on, "
                      "or HUNCH_BUILD_EDITOR off.")
endif()
find_package(glfw3 3.3 QUIET)
find_package(OpenGL QUIET)
if(NOT glfw3_FOUND OR NOT OPENGL_FOUND)
  message(FATAL_ERROR "GLFW or OpenGL was not found. On Debian and Ubuntu they are in libglfw3-dev "
                      "and libgl-dev. Or turn HUNCH_BUILD_EDITOR off.")
endif()

# All but `main`, so that tests can drive the real window and look inside it.
hunch_sources(sources app EXCEPT app/main.cpp)
add_library(hunch_editor_app STATIC ${sources})
target_link_libraries(hunch_editor_app PUBLIC hunch_editor_panels hunch_editor_document
                                       PRIVATE glfw OpenGL::GL)
hunch_use_internals(hunch_editor_app)
# ImGui's back ends call GLFW, so it comes after them for the linker.
target_link_libraries(hunch_editor_app INTERFACE hunch_imgui glfw)

add_executable(hunch_editor app/main.cpp)
set_target_properties(hunch_editor PROPERTIES OUTPUT_NAME hunch-editor)
target_link_libraries(hunch_editor PRIVATE hunch_editor_app)
target_compile_definitions(hunch_editor PRIVATE HUNCH_EDITOR_VERSION="${PROJECT_VERSION}")
hunch_use_internals(hunch_editor)
hunch_optimize(tool hunch_editor_app hunch_editor)
