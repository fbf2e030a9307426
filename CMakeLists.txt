cmake_minimum_required(VERSION 3.25)
project(pipec VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A compiler and runtime for the input pipelines of ML training")

option(PIPEC_BUILD_COMPILER "Build the compiler, which needs MLIR 22" ON)
option(PIPEC_BUILD_PYTHON "Build the Python package, which needs nanobind" OFF)
option(PIPEC_BUILD_TESTS "Build the tests" ON)
option(PIPEC_FETCH_MISSING "Download and build libspng, FarmHash and protozero if missing" OFF)
option(PIPEC_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The type of build" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# A contracted multiply-add would make results depend on the instruction set.
add_compile_options(-Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers
                    -ffp-contract=off $<$<BOOL:${PIPEC_WERROR}>:-Werror>)
include_directories(include)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(PipecDependencies)
include(PipecCuda)
include(PipecSanitizers)
add_subdirectory(lib/Runtime)
add_subdirectory(lib/Cli)

if(PIPEC_BUILD_COMPILER)
  include(PipecCompiler)
  add_subdirectory(include/pipec)
  add_subdirectory(lib)
  add_subdirectory(tools)
endif()

include(PipecInstall)
if(PIPEC_BUILD_PYTHON)
  add_subdirectory(python)
endif()
add_subdirectory(examples)
add_subdirectory(bench)

if(PIPEC_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
