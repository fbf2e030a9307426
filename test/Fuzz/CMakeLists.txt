# Every build has `replay`. The preset asan adds the same targets under libFuzzer. They lie one
# folder below the root of the build, from where the front end finds the standard library.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
find_package(fmt REQUIRED)

set(artifact ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/stored.so)
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
add_custom_command(OUTPUT ${artifact}
  COMMAND pipec build -O0 stored.pipe -o ${artifact}
  DEPENDS pipec stored.pipe
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
add_custom_target(fuzz-artifact ALL DEPENDS ${artifact})

add_library(fuzz-support OBJECT Fuzz.cpp)
add_library(fuzz-main OBJECT LibFuzzer.cpp)
add_library(fuzz-targets OBJECT
  Cache.cpp
  Example.cpp
  Images.cpp
  Index.cpp
  Inspect.cpp
  Listing.cpp
  Reading.cpp
  Records.cpp
  State.cpp
  Tables.cpp)
target_include_directories(fuzz-targets PRIVATE ${PROJECT_SOURCE_DIR}/lib/Runtime)
target_link_libraries(fuzz-targets PUBLIC pipec_rt_static fmt::fmt)
if(NOT PIPEC_SANITIZE)
  # Replaying a few inputs takes less time than optimising would.
  target_compile_options(fuzz-targets PRIVATE -O0)
endif()

# Built as the rest of the compiler is, whose inline functions it shares.
add_library(fuzz-language OBJECT Language.cpp)
target_link_libraries(fuzz-language PUBLIC pipec_frontend)
if(PIPEC_SANITIZE)
  target_compile_options(fuzz-language PRIVATE -fno-sanitize=all -DNDEBUG)
endif()

add_executable(replay Replay.cpp)
target_link_libraries(replay PRIVATE fuzz-support fuzz-targets fuzz-language)

if(NOT PIPEC_SANITIZE STREQUAL "address")
  return()
endif()

add_executable(fuzzer)
target_link_libraries(fuzzer PRIVATE fuzz-main fuzz-support fuzz-targets)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)

# A copy of the front end of its own, since nothing else needs that instrumented.
get_target_property(sources pipec_frontend SOURCES)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/lib/Frontend/)
add_executable(language-fuzzer EXCLUDE_FROM_ALL Language.cpp ${sources})
add_dependencies(language-fuzzer pipec_generated)
target_include_directories(language-fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/lib/Frontend)
target_compile_definitions(language-fuzzer PRIVATE PIPEC_INSTRUMENTS_FRONTEND)
# The layout of MLIR's classes depends on NDEBUG, and the time goes to MLIR anyway.
target_compile_options(language-fuzzer PRIVATE ${PIPEC_COVERAGE_OPTIONS} -O0 -DNDEBUG)
get_target_property(headers pipec_precompiled PRECOMPILE_HEADERS)
target_precompile_headers(language-fuzzer PRIVATE ${headers})
get_target_property(libraries pipec_frontend LINK_LIBRARIES)
target_link_libraries(language-fuzzer PRIVATE fuzz-main fuzz-support pipec_rt_static ${libraries})
target_link_options(language-fuzzer PRIVATE -fsanitize=fuzzer)
