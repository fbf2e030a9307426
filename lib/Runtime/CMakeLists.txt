add_subdirectory(Codecs)
add_subdirectory(Kernels)
