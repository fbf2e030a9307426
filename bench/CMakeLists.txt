add_executable(pipec-image-costs ImageCosts.cpp)
target_link_libraries(pipec-image-costs PRIVATE pipec_codecs pipec_kernels)

add_executable(pipec-time-loader TimeLoader.cpp)
target_compile_definitions(pipec-time-loader PRIVATE PIPEC_BENCH_VERSION="${PROJECT_VERSION}")
target_link_libraries(pipec-time-loader PRIVATE pipec_rt)

add_executable(pipec-time-libjpeg TimeLibjpeg.cpp)
target_link_libraries(pipec-time-libjpeg PRIVATE pipec_codecs pipec_kernels)

add_executable(pipec-probe-loader ProbeLoader.cpp)
target_link_libraries(pipec-probe-loader PRIVATE pipec_rt ${CMAKE_DL_LIBS})
add_library(pipec-lock-times MODULE LockTimes.c)
target_link_libraries(pipec-lock-times PRIVATE ${CMAKE_DL_LIBS})

add_executable(pipec-time-profiler TimeProfiler.cpp)
target_link_libraries(pipec-time-profiler PRIVATE pipec_rt)

add_library(pipec-sleepers MODULE latency/Sleepers.c)

find_package(fmt REQUIRED)
add_executable(pipec-gpu-checks gpu/Compare.cpp gpu/Figures.cpp gpu/Main.cpp)
target_include_directories(pipec-gpu-checks PRIVATE ${PROJECT_SOURCE_DIR}/lib/Runtime)
target_compile_options(pipec-gpu-checks PRIVATE -O1)
# It calls the driver through the runtime's own functions, which the shared library hides.
target_link_libraries(pipec-gpu-checks PRIVATE pipec_rt_static fmt::fmt ${CMAKE_DL_LIBS})
