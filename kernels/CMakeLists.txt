hunch_sources(sources reference)
add_library(hunch_kernels STATIC half.cpp ${sources})
target_include_directories(hunch_kernels PRIVATE "${PROJECT_SOURCE_DIR}")
