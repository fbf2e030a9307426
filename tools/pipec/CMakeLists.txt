add_executable(pipec pipec.cpp)
target_link_libraries(pipec PRIVATE pipec_commands CLI11::CLI11 fmt::fmt)
target_compile_definitions(pipec PRIVATE PIPEC_VERSION="${PROJECT_VERSION}")
# Optimising the option parser costs more to compile than it saves to run.
target_compile_options(pipec PRIVATE -O0)
# The compile cache knows the compiler by it.
target_link_options(pipec PRIVATE LINKER:--build-id=sha1)
