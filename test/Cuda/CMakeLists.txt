# The test driver, and the programs that call it. None of them is installed.
if(NOT PIPEC_CUDA_INCLUDE_DIR)
  return()
endif()

add_library(test-driver SHARED
  Driver/Kernels.cpp
  Driver/Memory.cpp
  Driver/Session.cpp
  Driver/Streams.cpp)
target_include_directories(test-driver SYSTEM PUBLIC ${PIPEC_CUDA_INCLUDE_DIR})
target_compile_options(test-driver PRIVATE -O1)
# It has a folder of its own, so that nothing finds it by accident.
set_target_properties(test-driver PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/driver)

pipec_add_unit_test(cuda-declarations-test DeclarationsTest.cpp)
target_include_directories(cuda-declarations-test PRIVATE ${PROJECT_SOURCE_DIR}/lib/Runtime)
target_include_directories(cuda-declarations-test SYSTEM PRIVATE ${PIPEC_CUDA_INCLUDE_DIR})

find_package(GTest REQUIRED)
add_executable(cuda-consumer ConsumerTest.cpp)
target_compile_options(cuda-consumer PRIVATE -O0)
target_link_libraries(cuda-consumer PRIVATE pipec_rt test-driver GTest::gmock GTest::gtest_main)
set_target_properties(cuda-consumer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
