add_library(test-mishaps MODULE mishaps.c)
target_link_libraries(test-mishaps PRIVATE ${CMAKE_DL_LIBS})

add_executable(pipec-soak Soak.cpp)
target_link_libraries(pipec-soak PRIVATE pipec_rt)
