# The Python package. In the build tree and in the install component `python` alike, its folder
# holds the modules, the extension, and the command with all that it needs.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
if(NOT nanobind_DIR)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/pipec)

nanobind_add_module(pipec_python NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN pipec
  native/Arrays.cpp
  native/Dlpack.cpp
  native/Externs.cpp
  native/Interpreter.cpp
  native/Module.cpp
  native/Options.cpp
  native/Outputs.cpp
  native/Session.cpp)
target_link_libraries(pipec_python PRIVATE pipec_rt ${CMAKE_DL_LIBS})
set_source_files_properties(native/Module.cpp PROPERTIES
  COMPILE_DEFINITIONS PIPEC_VERSION="${PROJECT_VERSION}")
set_target_properties(pipec_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)
# A RUNPATH would hide the interpreter's RPATH. Under conda that loads the system's older libstdc++,
# which breaks a later `import torch`.
foreach(library pipec_python pipec_rt)
  target_link_options(${library} PRIVATE LINKER:--disable-new-dtags)
endforeach()

file(GLOB modules CONFIGURE_DEPENDS pipec/*.py pipec/*.pyi pipec/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(target IN LISTS modules ITEMS ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/bin
                                      ${PROJECT_BINARY_DIR}/lib ${PROJECT_BINARY_DIR}/share)
  cmake_path(GET target FILENAME name)
  file(CREATE_LINK ${target} ${package}/${name} SYMBOLIC)
endforeach()

set(component COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${modules} DESTINATION pipec ${component})
install(TARGETS pipec_python LIBRARY DESTINATION pipec ${component})
install(TARGETS pipec_rt LIBRARY DESTINATION pipec/lib ${component} NAMELINK_SKIP)
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/pipec/*.h)
install(FILES ${headers} DESTINATION pipec/include/pipec ${component})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/pipec/Runtime DESTINATION pipec/include/pipec
        ${component})

if(PIPEC_BUILD_COMPILER)
  add_dependencies(pipec_python pipec)
  install(TARGETS pipec RUNTIME DESTINATION pipec/bin ${component})
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/std ${PROJECT_SOURCE_DIR}/editors/vscode
          DESTINATION pipec/share/pipec ${component})
endif()
