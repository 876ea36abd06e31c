hunch_sources(sources .)
add_library(hunch_c SHARED ${sources})
add_library(hunch::c ALIAS hunch_c)
set_target_properties(hunch_c PROPERTIES OUTPUT_NAME hunch VERSION ${PROJECT_VERSION}
                                         SOVERSION ${PROJECT_VERSION_MAJOR} DEFINE_SYMBOL HUNCH_EXPORTS)
if(WIN32)
  set_target_properties(hunch_c PROPERTIES PREFIX "")  # hunch.dll, from MinGW too
endif()
target_include_directories(hunch_c PUBLIC "${PROJECT_SOURCE_DIR}/runtime/include")
target_compile_definitions(hunch_c PRIVATE HUNCH_VERSION="${PROJECT_VERSION}")
target_link_libraries(hunch_c PRIVATE hunch_runtime)
hunch_use_internals(hunch_c)
hunch_optimize(speed hunch_c)
if(HUNCH_BUILD_IMPORTER)
  target_link_libraries(hunch_c PRIVATE hunch_importer)
  target_compile_definitions(hunch_c PRIVATE HUNCH_HAS_IMPORTER)
endif()

# Do not add --icf. Gold's takes two functions for the same if they differ only in which file-local
# functions they point to, as the kernels of two instruction sets do.
#
# Hidden visibility alone would still export instances of the standard library's templates.
if(APPLE)
  target_link_options(hunch_c PRIVATE "LINKER:-exported_symbol,_hunch_*" LINKER:-dead_strip)
elseif(NOT MSVC)
  target_link_options(hunch_c PRIVATE LINKER:--gc-sections)
  if(NOT WIN32)
    set(exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
    target_link_options(hunch_c PRIVATE "LINKER:--version-script=${exports}")
    set_target_properties(hunch_c PROPERTIES LINK_DEPENDS "${exports}")
  endif()
endif()
