add_library(hunch_test_support STATIC)
hunch_sources(sources APART support)
target_sources(hunch_test_support PRIVATE ${sources})
target_link_libraries(hunch_test_support PUBLIC hunch_importer)
target_include_directories(hunch_test_support PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_definitions(hunch_test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
hunch_use_headers(hunch_test_support doctest/doctest.h doctest-dev)
hunch_use_internals(hunch_test_support)

# Tests spend their time in the library, and compile several times faster unoptimised.
if(NOT MSVC)
  target_compile_options(hunch_test_support PUBLIC -O0)
endif()

# One doctest program, test_NAME, from the sources in the folder NAME.
function(hunch_add_test_program name)
  hunch_sources(sources "${CMAKE_CURRENT_SOURCE_DIR}")
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE hunch_test_support)
  hunch_use_headers(test_${name} doctest/doctest.h doctest-dev)
  hunch_use_internals(test_${name})
  add_test(NAME ${name} COMMAND test_${name} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  get_filename_component(folder "${suite}" DIRECTORY)
  add_subdirectory("${folder}")
endforeach()
