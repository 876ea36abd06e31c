# Headers are included as "editor/FOLDER/NAME.h"; only include/ is public.

find_package(Threads REQUIRED)

# What the panels show, with no ImGui.
hunch_sources(sources document)
add_library(hunch_editor_document STATIC ${sources})
target_link_libraries(hunch_editor_document PUBLIC hunch_runtime PRIVATE Threads::Threads)
hunch_use_internals(hunch_editor_document)
hunch_use_headers(hunch_editor_document nlohmann/json.hpp nlohmann-json3-dev)
if(TARGET hunch_tool_io)
  target_link_libraries(hunch_editor_document PUBLIC hunch_tool_io)
else()
  # A game gets these without the importers, and without a second copy of stb.
  target_sources(hunch_editor_document PRIVATE ../cli/io/elements.cpp ../cli/io/printable.cpp)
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
target_link_libraries(hunch_editor_panels PUBLIC hunch_runtime hunch_imgui
                                          PRIVATE hunch_editor_document)
hunch_use_internals(hunch_editor_panels)
