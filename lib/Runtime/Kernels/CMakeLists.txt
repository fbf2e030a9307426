add_library(pipec_kernels OBJECT AxisFilter.cpp BytePasses.cpp ResizeBytes.cpp ResizeFloat.cpp)
# Highway includes a source file again, by name, for each instruction set.
target_include_directories(pipec_kernels PRIVATE .)
target_link_libraries(pipec_kernels PUBLIC ${PIPEC_HWY_LIBRARY})
