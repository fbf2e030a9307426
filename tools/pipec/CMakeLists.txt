add_executable(pipec
  Completion.cpp
  EditingCommands.cpp
  Options.cpp
  ProfileCommand.cpp
  ViewCommands.cpp
  pipec.cpp)
target_link_libraries(pipec PRIVATE pipec_commands CLI11::CLI11 fmt::fmt)
target_compile_definitions(pipec PRIVATE PIPEC_VERSION="${PROJECT_VERSION}")
# Optimising the option parser costs more to compile than it saves to run.
target_compile_options(pipec PRIVATE -O0)
# The compile cache knows the compiler by it.
target_link_options(pipec PRIVATE LINKER:--build-id=sha1)

foreach(shell bash zsh fish)
  set(script ${PROJECT_SOURCE_DIR}/editors/shells/pipec.${shell})
  file(READ ${script} script_${shell})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
endforeach()
configure_file(ShellScripts.h.in ShellScripts.h @ONLY)
set_source_files_properties(EditingCommands.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
