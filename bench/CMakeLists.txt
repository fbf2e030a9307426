add_executable(pipec-image-costs ImageCosts.cpp)
target_link_libraries(pipec-image-costs PRIVATE pipec_codecs pipec_kernels)

add_executable(pipec-time-loader TimeLoader.cpp)
target_compile_definitions(pipec-time-loader PRIVATE PIPEC_BENCH_VERSION="${PROJECT_VERSION}")
target_link_libraries(pipec-time-loader PRIVATE pipec_rt)

add_library(pipec-sleepers MODULE latency/Sleepers.c)
