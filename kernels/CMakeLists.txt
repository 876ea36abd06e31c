add_library(hunch_kernels INTERFACE)
