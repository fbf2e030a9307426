add_executable(train-fashion-mnist TrainFashionMnist.cpp Perceptron.cpp)
target_link_libraries(train-fashion-mnist PRIVATE pipec_rt)

add_executable(read-photos ReadPhotos.cpp)
target_link_libraries(read-photos PRIVATE pipec_rt)

add_library(words MODULE externs/Words.c)

add_executable(encode-words externs/Words.cpp)
target_link_libraries(encode-words PRIVATE pipec_rt)
