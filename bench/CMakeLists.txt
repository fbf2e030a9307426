add_executable(pipec-image-costs ImageCosts.cpp)
target_link_libraries(pipec-image-costs PRIVATE pipec_codecs pipec_kernels)
