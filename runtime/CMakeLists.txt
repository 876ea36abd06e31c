find_package(Threads REQUIRED)

# The code that builds, edits and plans models, or sets up workers, is optimised for size. So is the
# host's side of a GPU, whose time goes into the driver.
set(cold src/asset/writer.cpp src/backends src/base/format.cpp src/edit src/graph src/ir src/layers
         src/passes src/plan src/reload src/worker/backends.cpp src/worker/batcher_setup.cpp
         src/worker/context.cpp src/worker/explorer.cpp src/worker/pending.cpp
         src/worker/plan_task.cpp
         src/worker/preparation.cpp src/worker/prepare.cpp src/worker/rehearsal.cpp)
# A frame runs these after all, or in packing's case they walk weights.
list(APPEND cold EXCEPT src/ir/packing.cpp src/ir/dim.cpp src/plan/cell.cpp src/plan/custom_step.cpp
                        src/plan/denormals.cpp src/plan/plan.cpp src/plan/rounds.cpp)
hunch_sources(sources ${cold})
add_library(hunch_runtime_cold OBJECT ${sources})
hunch_optimize(size hunch_runtime_cold)

# process.cpp is in no bundle, so that only the tools link what it needs of Windows.
hunch_sources(cold_files APART ${cold})
hunch_sources(sources src EXCEPT src/platform/process.cpp ${cold_files})
add_library(hunch_runtime STATIC src/platform/process.cpp ${sources}
                                 $<TARGET_OBJECTS:hunch_runtime_cold>)
add_library(hunch::runtime ALIAS hunch_runtime)
hunch_optimize(speed hunch_runtime)

hunch_add_schema(hunch_schema "${PROJECT_SOURCE_DIR}/assets/schema/asset.fbs" --gen-mutable)
foreach(target hunch_runtime hunch_runtime_cold)
  target_include_directories(${target} PUBLIC include)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_link_libraries(${target} PRIVATE hunch_kernels Threads::Threads ${CMAKE_DL_LIBS})
  hunch_use_internals(${target})
  hunch_use_headers(${target} xxhash.h libxxhash-dev)
  hunch_use_headers(${target} CL/cl.h opencl-c-headers)
  hunch_use_schema(${target} hunch_schema)
endforeach()
