cmake_minimum_required(VERSION 3.22)
project(hunch VERSION 0.1.0 LANGUAGES C CXX)

option(HUNCH_BUILD_IMPORTER "Build the importer library" ON)
option(HUNCH_BUILD_CLI "Build the hunch command" ${PROJECT_IS_TOP_LEVEL})
option(HUNCH_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(HUNCH_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
set(HUNCH_TEST_DATA "${PROJECT_SOURCE_DIR}/../shared"
    CACHE PATH "Folder with real models and ONNX's test suite; tests skip what is absent")

include(cmake/settings.cmake)

add_subdirectory(kernels)
add_subdirectory(runtime)
if(HUNCH_BUILD_IMPORTER)
  add_subdirectory(importer)
endif()
if(HUNCH_BUILD_CLI)
  add_subdirectory(cli)
endif()
if(HUNCH_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
