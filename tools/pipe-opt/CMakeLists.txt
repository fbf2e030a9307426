add_executable(pipe-opt pipe-opt.cpp)
target_link_libraries(pipe-opt PRIVATE pipec_driver)
