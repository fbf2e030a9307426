add_executable(train-fashion-mnist TrainFashionMnist.cpp Perceptron.cpp)
target_link_libraries(train-fashion-mnist PRIVATE pipec_rt)

add_executable(read-photos ReadPhotos.cpp)
target_link_libraries(read-photos PRIVATE pipec_rt)

add_executable(mean-colours c/MeanColours.c)
target_link_libraries(mean-colours PRIVATE pipec_rt)

add_library(words MODULE externs/Words.c)

add_executable(encode-words externs/Words.cpp)
target_link_libraries(encode-words PRIVATE pipec_rt)

if(PIPEC_BUILD_COMPILER)
  add_subdirectory(cmake EXCLUDE_FROM_ALL)
endif()

# CMake's support for CUDA would add seconds to every configuration, for this one file.
find_program(PIPEC_NVCC_HOST_COMPILER g++)
if(PIPEC_NVCC AND PIPEC_CUDART AND PIPEC_NVCC_HOST_COMPILER)
  add_custom_command(
    OUTPUT TrainOnGpu.o
    COMMAND ${PIPEC_NVCC} -ccbin ${PIPEC_NVCC_HOST_COMPILER} -std=c++20 -arch=compute_75
            -Xcompiler -fPIC -I${PROJECT_SOURCE_DIR}/include -MD -MF TrainOnGpu.d
            -c ${CMAKE_CURRENT_SOURCE_DIR}/cuda/TrainOnGpu.cu -o TrainOnGpu.o
    DEPENDS cuda/TrainOnGpu.cu
    DEPFILE TrainOnGpu.d
    COMMENT "Building CUDA object TrainOnGpu.o")
  add_executable(train-on-gpu TrainOnGpu.o)
  set_target_properties(train-on-gpu PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(train-on-gpu PRIVATE pipec_rt ${PIPEC_CUDART} ${CMAKE_DL_LIBS} rt pthread)
endif()
