add_subdirectory(pipe-opt)
add_subdirectory(pipec)
