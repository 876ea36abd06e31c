find_package(Threads REQUIRED)

# The code that builds, edits and plans models is optimised for size. So is the host's side of a
# GPU, whose time goes into the driver.
set(cold src/asset/writer.cpp src/backends src/base/format.cpp src/edit src/graph src/ir src/layers
         src/passes src/plan src/reload)
# A frame runs these after all, or in the builder's case they hash weights.
list(APPEND cold EXCEPT src/ir/builder.cpp src/ir/dim.cpp src/plan/cell.cpp src/plan/custom_step.cpp
                        src/plan/denormals.cpp src/plan/plan.cpp)
hunch_sources(small ${cold})
set(options -Os)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND HUNCH_PROCESSOR STREQUAL "x86_64")
  list(APPEND options -mstringop-strategy=libcall)  # `rep movs` is slow for small structs
endif()
if(NOT MSVC)
  set_source_files_properties(${small} PROPERTIES
                              COMPILE_OPTIONS "$<$<NOT:$<CONFIG:Debug>>:${options}>")
endif()

# process.cpp is in no bundle, so that only the tools link what it needs of Windows.
hunch_sources(cold_files APART ${cold})
hunch_sources(sources src EXCEPT src/platform/process.cpp ${cold_files})
add_library(hunch_runtime STATIC src/platform/process.cpp ${sources} ${small})
add_library(hunch::runtime ALIAS hunch_runtime)
target_include_directories(hunch_runtime PUBLIC include)
target_compile_features(hunch_runtime PUBLIC cxx_std_20)
target_link_libraries(hunch_runtime PRIVATE hunch_kernels Threads::Threads ${CMAKE_DL_LIBS})
hunch_use_internals(hunch_runtime)
hunch_use_headers(hunch_runtime xxhash.h libxxhash-dev)
hunch_use_headers(hunch_runtime CL/cl.h opencl-c-headers)
hunch_use_schema(hunch_runtime hunch_schema "${PROJECT_SOURCE_DIR}/assets/schema/asset.fbs"
                 --gen-mutable)
