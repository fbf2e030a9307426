# Chooses the compilers for a build by pip, unless the user has. It is read before project().

if(CMAKE_CXX_COMPILER OR DEFINED ENV{CXX} OR CMAKE_TOOLCHAIN_FILE)
  return()
endif()

find_program(PIPEC_CLANG clang-22)
find_program(PIPEC_CLANGXX clang++-22)
find_program(PIPEC_CCACHE ccache)
if(NOT PIPEC_CLANG OR NOT PIPEC_CLANGXX)
  find_program(PIPEC_DEFAULT_CXX NAMES c++ g++ clang++)
  if(NOT PIPEC_DEFAULT_CXX)
    message(FATAL_ERROR " pipec needs a C++ compiler, and none was found.\n"
                        " On Debian 12:\n   sudo apt-get install g++\n"
                        " With conda:\n   conda install -c conda-forge gxx_linux-64\n")
  endif()
  return()
endif()

# The same choices as in tools/build.sh, so that the two builds share their objects.
set(CMAKE_CXX_COMPILER ${PIPEC_CLANGXX} CACHE FILEPATH "The C++ compiler")
if(NOT CMAKE_C_COMPILER AND NOT DEFINED ENV{CC})
  set(CMAKE_C_COMPILER ${PIPEC_CLANG} CACHE FILEPATH "The C compiler")
endif()
if(PIPEC_CCACHE AND CMAKE_GENERATOR STREQUAL "Ninja")
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_SOURCE_DIR}/tools/support/cached-compile.sh
      CACHE STRING "What runs the C++ compiler")
endif()
