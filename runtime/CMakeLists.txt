find_package(Threads REQUIRED)

# Apart, so that only the tools link what it needs of Windows.
hunch_sources(sources src EXCEPT src/platform/process.cpp)
add_library(hunch_runtime STATIC src/platform/process.cpp ${sources})
add_library(hunch::runtime ALIAS hunch_runtime)
target_include_directories(hunch_runtime PUBLIC include)
target_compile_features(hunch_runtime PUBLIC cxx_std_20)
target_link_libraries(hunch_runtime PRIVATE hunch_kernels Threads::Threads ${CMAKE_DL_LIBS})
hunch_use_internals(hunch_runtime)
hunch_use_headers(hunch_runtime xxhash.h libxxhash-dev)
hunch_use_headers(hunch_runtime CL/cl.h opencl-c-headers)
hunch_use_schema(hunch_runtime hunch_schema "${PROJECT_SOURCE_DIR}/assets/schema/asset.fbs"
                 --gen-mutable)

# This code never runs in a frame, and is a third smaller like this.
if(NOT MSVC)
  list(FILTER sources INCLUDE REGEX "src[/_](backends[/_]cpu[/_]narrow|backends[/_]gpu[/_]bind|edit|passes|reload)[/_]")
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-Os>)
endif()
