# A project of its own, in C alone. To build it against an installed pipec:
#   cmake -S examples/cmake -B sums -DCMAKE_PREFIX_PATH=PREFIX && cmake --build sums && sums/sums

cmake_minimum_required(VERSION 3.21)
project(sums LANGUAGES C)

if(PROJECT_IS_TOP_LEVEL)
  find_package(pipec 0.1 REQUIRED)
endif()

add_executable(sums Sums.c)
target_link_libraries(sums PRIVATE pipec::runtime)
pipec_add_pipeline(sums powers.pipe PIPELINE squares SYMBOL squares_pipe)
pipec_add_pipeline(sums powers.pipe PIPELINE cubes SYMBOL cubes_pipe)
