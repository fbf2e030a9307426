# pipec_add_pipeline(<target> <file.pipe> [SYMBOL <name> | OUTPUT <file.so>]
#                    [PIPELINE <name>] [CPU <level>] [OPTIONS <option of pipec build>...])
#
# Compiles a program at build time. If <target> is an executable or a library, the program is linked
# into it. Otherwise <target> is made, and builds a file to load. See docs/cmake.md.

cmake_policy(PUSH)
cmake_policy(VERSION 3.21...3.25)

function(pipec_add_pipeline target source)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "SYMBOL;OUTPUT;PIPELINE;CPU" OPTIONS)
  if(DEFINED arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "pipec_add_pipeline takes a target, one file, and SYMBOL, OUTPUT, PIPELINE, "
                        "CPU or OPTIONS with a value, but got: ${ARGV}")
  endif()
  if(NOT TARGET pipec::compiler)
    message(FATAL_ERROR "pipec_add_pipeline needs the pipec command. Install pipec's component "
                        "'compiler', or set PIPEC_EXECUTABLE to its path.")
  endif()

  set(options ${arg_OPTIONS})
  if(DEFINED arg_PIPELINE)
    list(APPEND options --pipeline ${arg_PIPELINE})
  endif()
  if(DEFINED arg_CPU)
    list(APPEND options --cpu ${arg_CPU})
  elseif(PIPEC_CPU)
    list(PREPEND options --cpu ${PIPEC_CPU})
  endif()

  if(TARGET ${target})
    if(DEFINED arg_OUTPUT)
      message(FATAL_ERROR "OUTPUT is for a file to load, which needs a new target, but '${target}' "
                          "exists.")
    endif()
    _pipec_link_pipeline(${target} "${source}" "${arg_SYMBOL}" ${options})
  else()
    if(DEFINED arg_SYMBOL)
      message(FATAL_ERROR "SYMBOL is for a pipeline that is linked in, but there is no target "
                          "'${target}'. Call add_executable or add_library first.")
    endif()
    if(NOT DEFINED arg_OUTPUT)
      set(arg_OUTPUT ${target}.so)
    endif()
    cmake_path(ABSOLUTE_PATH arg_OUTPUT BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE)
    _pipec_compile("${source}" "${arg_OUTPUT}" ${options})
    add_custom_target(${target} ALL DEPENDS "${arg_OUTPUT}")
    set_target_properties(${target} PROPERTIES PIPEC_ARTIFACT "${arg_OUTPUT}")
  endif()
endfunction()

function(_pipec_link_pipeline target source symbol)
  get_target_property(type ${target} TYPE)
  if(NOT type MATCHES "^(EXECUTABLE|(STATIC|SHARED|MODULE)_LIBRARY)$")
    message(FATAL_ERROR "'${target}' exists, and is no executable and no static, shared or module "
                        "library, so '${source}' cannot be linked into it.")
  endif()
  if(symbol STREQUAL "")
    cmake_path(GET source STEM LAST_ONLY stem)
    string(MAKE_C_IDENTIFIER "${stem}_pipe" symbol)
  elseif(NOT symbol MATCHES "^[A-Za-z_][A-Za-z0-9_]*$")
    message(FATAL_ERROR "SYMBOL needs an identifier of C, but got '${symbol}'.")
  endif()
  if(TARGET ${target}-${symbol})
    message(FATAL_ERROR "'${target}' has a pipeline called '${symbol}' already. Give '${source}' "
                        "another name with SYMBOL.")
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}-pipelines")
  set(object "${folder}/${symbol}.o")
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/Linked.h.in" "${folder}/${symbol}.h" @ONLY)
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")

  _pipec_compile("${source}" "${object}" --symbol ${symbol} ${ARGN})
  # A rule is known only in its own directory, and the target may be of another.
  add_custom_target(${target}-${symbol} DEPENDS "${object}")
  add_dependencies(${target} ${target}-${symbol})
  set_source_files_properties("${object}" TARGET_DIRECTORY ${target} PROPERTIES GENERATED TRUE)
  target_sources(${target} PRIVATE "${object}")
endfunction()

# The compiler gets the path as it was written, since the artifact keeps it for its messages.
function(_pipec_compile source output)
  cmake_path(GET output PARENT_PATH folder)
  cmake_path(ABSOLUTE_PATH source OUTPUT_VARIABLE absolute)
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND pipec::compiler build "${source}" -o "${output}" --depfile "${output}.d" ${ARGN}
    DEPENDS "${absolute}" "$<TARGET_FILE:pipec::compiler>"
    DEPFILE "${output}.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Compiling pipeline ${source}"
    VERBATIM)
endfunction()

cmake_policy(POP)
