# Instruments the runtime, the commands and the tests. The compiler is left as it is: it spends its
# time in MLIR and LLVM, which are not instrumented, and ccache can then reuse its objects.

set(PIPEC_SANITIZE "" CACHE STRING "address (with UBSan and libFuzzer), thread, or empty for none")
if(NOT PIPEC_SANITIZE)
  return()
elseif(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "PIPEC_SANITIZE needs clang. Use the preset asan or tsan.")
elseif(PIPEC_SANITIZE STREQUAL "address")
  set(sanitizers -fsanitize=address,undefined)
  # With the fuzzers' coverage, so that they and the tests share one build.
  set(PIPEC_COVERAGE_OPTIONS -fsanitize=fuzzer-no-link)
  # The check `function` reads the 8 bytes before a callee, which for a kernel may be unmapped, and
  # takes the CUDA driver's enums and handles for other types than the runtime's own declarations.
  set(checks -fno-sanitize-recover=all -fno-sanitize=function -D_GLIBCXX_ASSERTIONS)
elseif(PIPEC_SANITIZE STREQUAL "thread")
  set(sanitizers -fsanitize=thread)
  find_package(TBB QUIET NO_DEFAULT_PATH
    PATHS $ENV{XDG_CACHE_HOME}/pipec-dev/tbb-tsan $ENV{HOME}/.cache/pipec-dev/tbb-tsan)
  if(NOT TBB_FOUND)
    message(FATAL_ERROR "ThreadSanitizer needs its own oneTBB. Run: tools/setup.sh --sanitizers")
  endif()
else()
  message(FATAL_ERROR "PIPEC_SANITIZE is '${PIPEC_SANITIZE}', but must be address or thread")
endif()

add_link_options(${sanitizers})
set(PIPEC_SANITIZER_OPTIONS
  ${sanitizers} ${checks} -O1 -gline-tables-only -fno-omit-frame-pointer -UNDEBUG)

# pipec_sanitize_folder(<folder> <option>...)
function(pipec_sanitize_folder folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(NOT type MATCHES "INTERFACE_LIBRARY|UTILITY")
      target_compile_options(${target} BEFORE PRIVATE ${PIPEC_SANITIZER_OPTIONS} ${ARGN})
    endif()
    if(type STREQUAL "SHARED_LIBRARY")
      # The sanitizer's own functions are in the executable.
      target_link_options(${target} PRIVATE LINKER:-z,undefs)
    endif()
  endforeach()
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    pipec_sanitize_folder(${child} ${ARGN})
  endforeach()
endfunction()

# The runtime is built once more for each preset, and most of its files are small beside these.
set(common_headers algorithm array atomic bit charconv chrono cmath condition_variable cstring deque
    functional map memory mutex numeric optional set span stop_token string thread unordered_map
    variant vector fmt/core.h)
list(TRANSFORM common_headers REPLACE ".+" "<\\0>" OUTPUT_VARIABLE PIPEC_COMMON_HEADERS)

# Once all targets exist.
cmake_language(DEFER CALL target_precompile_headers pipec_rt_objects PRIVATE ${PIPEC_COMMON_HEADERS})
cmake_language(DEFER CALL target_compile_options pipec_rt_objects PRIVATE
               "SHELL:-Xclang -fno-pch-timestamp")
cmake_language(DEFER CALL pipec_sanitize_folder lib/Runtime ${PIPEC_COVERAGE_OPTIONS})
cmake_language(DEFER CALL pipec_sanitize_folder lib/Cli)
if(PIPEC_BUILD_TESTS)
  cmake_language(DEFER CALL pipec_sanitize_folder test)
endif()
