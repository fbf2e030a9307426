# find_package(pipec) gives pipec::runtime, pipec_add_pipeline and, if there is one, pipec::compiler.

if(CMAKE_VERSION VERSION_LESS 3.21)
  set(pipec_FOUND FALSE)
  set(pipec_NOT_FOUND_MESSAGE "pipec needs CMake 3.21 or later.")
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/pipecTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/pipecAddPipeline.cmake")

# The compiler is a package of its own, so it may lie elsewhere or be absent.
find_program(PIPEC_EXECUTABLE pipec PATHS "${CMAKE_CURRENT_LIST_DIR}/../../../bin" NO_DEFAULT_PATH)
find_program(PIPEC_EXECUTABLE pipec DOC "The compiler that pipec_add_pipeline runs")
if(PIPEC_EXECUTABLE AND NOT TARGET pipec::compiler)
  add_executable(pipec::compiler IMPORTED)
  set_target_properties(pipec::compiler PROPERTIES IMPORTED_LOCATION "${PIPEC_EXECUTABLE}")
endif()

foreach(_pipec_component IN LISTS pipec_FIND_COMPONENTS)
  if(TARGET pipec::${_pipec_component})
    set(pipec_${_pipec_component}_FOUND TRUE)
  elseif(pipec_FIND_REQUIRED_${_pipec_component})
    set(pipec_FOUND FALSE)
    string(CONCAT pipec_NOT_FOUND_MESSAGE "The component '${_pipec_component}' is not installed. "
           "The components are runtime, and compiler, whose path PIPEC_EXECUTABLE may give.")
  endif()
endforeach()
