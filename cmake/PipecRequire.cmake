# How the libraries of PipecDependencies.cmake are found, fetched, or reported as missing.

include(FetchContent)

if(/usr/include IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
  set(pipec_debian_llvm /usr/lib/llvm-22)
elseif(NOT CMAKE_SYSROOT)
  # A compiler that brings its own C library, as conda's does, cannot use the system's packages.
  list(APPEND CMAKE_IGNORE_PREFIX_PATH / /usr /usr/local)
endif()

# pipec_require(<name> DEBIAN <package>... [CONDA <package>...] <what to find>... [<source>])
#
#   PACKAGE <argument>...  calls find_package
#   HEADER <file>          adds its folder to the include path
#   LIBRARIES <name>...    sets PIPEC_<NAME>_LIBRARY for each
#   LLVM_PROJECT <name>    sets <name>_DIR, for a later find_package
#   LLVM_TOOL <name>       sets PIPEC_<NAME>
#
# A source is URL <archive> SHA256 <hash> FOLDER <of the headers> [SOURCE <file> [LINK <library>...]].
function(pipec_require name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "HEADER;LLVM_PROJECT;LLVM_TOOL;URL;SHA256;FOLDER;SOURCE"
                        "DEBIAN;CONDA;PACKAGE;LIBRARIES;LINK")
  set(results)
  if(arg_PACKAGE)
    find_package(${arg_PACKAGE} QUIET)
    list(GET arg_PACKAGE 0 package)
    list(APPEND results ${package}_FOUND)
  endif()
  if(arg_HEADER)
    pipec_name_variable(headers ${arg_HEADER}_DIR)
    find_path(${headers} ${arg_HEADER})
    list(APPEND results ${headers})
  endif()
  foreach(library IN LISTS arg_LIBRARIES)
    pipec_name_variable(library_variable ${library}_LIBRARY)
    find_library(${library_variable} ${library})
    list(APPEND results ${library_variable})
  endforeach()
  if(arg_LLVM_PROJECT)
    string(TOLOWER ${arg_LLVM_PROJECT} folder)
    find_path(${arg_LLVM_PROJECT}_DIR ${arg_LLVM_PROJECT}Config.cmake
              HINTS ${MLIR_DIR}/../../.. ${pipec_debian_llvm}
              PATH_SUFFIXES lib/cmake/${folder} lib64/cmake/${folder})
    list(APPEND results ${arg_LLVM_PROJECT}_DIR)
  endif()
  if(arg_LLVM_TOOL)
    pipec_name_variable(tool ${arg_LLVM_TOOL})
    find_program(${tool} ${arg_LLVM_TOOL} HINTS ${MLIR_DIR}/../../.. ${pipec_debian_llvm}
                 PATH_SUFFIXES bin)
    list(APPEND results ${tool})
  endif()

  set(found TRUE)
  foreach(result IN LISTS results)
    if(NOT ${result})
      set(found FALSE)
    endif()
  endforeach()

  if(found)
    if(arg_HEADER)
      include_directories(SYSTEM ${${headers}})
    endif()
  elseif(arg_URL AND PIPEC_FETCH_MISSING)
    pipec_fetch()
  else()
    set_property(GLOBAL APPEND PROPERTY pipec_missing_names ${name})
    set_property(GLOBAL APPEND PROPERTY pipec_missing_debian ${arg_DEBIAN})
    set_property(GLOBAL APPEND PROPERTY pipec_missing_conda ${arg_CONDA})
    if(arg_URL)
      set_property(GLOBAL APPEND PROPERTY pipec_missing_fetchable ${name})
    endif()
  endif()
endfunction()

function(pipec_name_variable result subject)
  string(MAKE_C_IDENTIFIER PIPEC_${subject} name)
  string(TOUPPER ${name} name)
  set(${result} ${name} PARENT_SCOPE)
endfunction()

# The part of pipec_require that builds a library from its one source file, to be linked statically.
macro(pipec_fetch)
  string(TOLOWER ${name} content)
  # A folder that is not there keeps the library's own build out of this one.
  FetchContent_Declare(${content} URL ${arg_URL} URL_HASH SHA256=${arg_SHA256} SOURCE_SUBDIR none)
  FetchContent_MakeAvailable(${content})
  set(folder ${${content}_SOURCE_DIR}/${arg_FOLDER})
  include_directories(SYSTEM ${folder})
  if(arg_SOURCE)
    add_library(pipec_${content} STATIC ${folder}/${arg_SOURCE})
    target_compile_options(pipec_${content} PRIVATE -w)
    target_link_libraries(pipec_${content} PRIVATE ${arg_LINK})
    set(${library_variable} pipec_${content} PARENT_SCOPE)
  endif()
endmacro()

function(pipec_report_missing)
  foreach(list names debian conda fetchable)
    get_property(${list} GLOBAL PROPERTY pipec_missing_${list})
    list(REMOVE_DUPLICATES ${list})
  endforeach()
  if(NOT names)
    return()
  endif()
  list(JOIN names ", " names)
  list(JOIN debian " " debian)
  list(JOIN conda " " conda)
  list(JOIN fetchable ", " fetchable)

  # CMake does not wrap a line that is indented.
  set(text " pipec needs these, which were not found: ${names}\n")
  string(APPEND text " On Debian 12:\n   sudo apt-get install ${debian}\n")
  if(conda)
    string(APPEND text " With conda:\n   conda install -c conda-forge ${conda}\n")
  endif()
  if(fetchable)
    string(APPEND text " With conda or on another system, to download and build ${fetchable}:\n"
                       "   cmake -DPIPEC_FETCH_MISSING=ON ...\n"
                       "   CMAKE_ARGS=-DPIPEC_FETCH_MISSING=ON pip install ...\n")
  endif()
  message(FATAL_ERROR "${text}")
endfunction()
