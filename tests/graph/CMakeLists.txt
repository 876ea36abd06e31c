hunch_add_test_program(graph)

# Games often build without exceptions and RTTI, so the public headers must compile that way.
if(NOT MSVC)
  file(CONFIGURE OUTPUT public_headers.cpp
       CONTENT "#include <hunch/hunch.hpp>\n#include <hunch/import.h>\n")
  add_library(public_headers OBJECT "${CMAKE_CURRENT_BINARY_DIR}/public_headers.cpp")
  target_link_libraries(public_headers PRIVATE hunch_importer)
  target_compile_options(public_headers PRIVATE -fno-exceptions -fno-rtti)
endif()
