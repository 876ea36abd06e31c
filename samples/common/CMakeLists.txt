# The windowed samples use the editor's Dear ImGui.
if(NOT HUNCH_BUILD_EDITOR)
  return()
endif()
find_package(glfw3 3.3 REQUIRED)
find_package(OpenGL REQUIRED)

add_library(sample_window STATIC window.cpp)
target_include_directories(sample_window PUBLIC ..)
# ImGui's back ends call GLFW, so it comes after them for the linker.
target_link_libraries(sample_window PUBLIC hunch::runtime hunch_imgui glfw OpenGL::GL)
