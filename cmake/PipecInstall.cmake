# What `cmake --install` copies, in the components runtime, development and compiler. The parts find
# one another by relative paths, so the folders have fixed names and the installed tree can be moved.

include(CMakePackageConfigHelpers)

# A build that includes this one has the names of the installed package.
add_library(pipec::runtime ALIAS pipec_rt)
include(${CMAKE_CURRENT_LIST_DIR}/package/pipecAddPipeline.cmake)

set_target_properties(pipec_rt PROPERTIES EXPORT_NAME runtime INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS pipec_rt EXPORT pipec
        LIBRARY DESTINATION lib COMPONENT runtime NAMELINK_COMPONENT development
        INCLUDES DESTINATION include)

install(FILES include/pipec/Abi.h include/pipec/Callbacks.h include/pipec/Runtime.h
              include/pipec/pipec.h
        DESTINATION include/pipec COMPONENT development)
install(DIRECTORY include/pipec/Runtime DESTINATION include/pipec COMPONENT development)

set(generated ${PROJECT_BINARY_DIR}/package-files)
# As with the soname, a release serves all that came before it with the same major version.
write_basic_package_version_file(${generated}/pipecConfigVersion.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES cmake/package/pipecConfig.cmake cmake/package/pipecAddPipeline.cmake
              cmake/package/Linked.h.in ${generated}/pipecConfigVersion.cmake
        DESTINATION lib/cmake/pipec COMPONENT development)
install(EXPORT pipec NAMESPACE pipec:: FILE pipecTargets.cmake
        DESTINATION lib/cmake/pipec COMPONENT development)

configure_file(cmake/package/pipec.pc.in ${generated}/pipec.pc @ONLY)
install(FILES ${generated}/pipec.pc DESTINATION lib/pkgconfig COMPONENT development)

if(PIPEC_BUILD_COMPILER)
  add_executable(pipec::compiler ALIAS pipec)
  set_target_properties(pipec PROPERTIES INSTALL_RPATH $ORIGIN/../lib INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS pipec RUNTIME DESTINATION bin COMPONENT compiler)
  install(DIRECTORY std editors/vscode DESTINATION share/pipec COMPONENT compiler)
  install(FILES editors/shells/pipec.bash DESTINATION share/bash-completion/completions
          RENAME pipec COMPONENT compiler)
  install(FILES editors/shells/pipec.fish DESTINATION share/fish/vendor_completions.d
          COMPONENT compiler)
  # Debian's zsh looks in the first under /usr, and all others in the second.
  foreach(folder vendor-completions site-functions)
    install(FILES editors/shells/pipec.zsh DESTINATION share/zsh/${folder}
            RENAME _pipec COMPONENT compiler)
  endforeach()

  # The build tree has the same layout.
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/pipec)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/std ${PROJECT_BINARY_DIR}/share/pipec/std SYMBOLIC)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(PipecPack)
endif()
