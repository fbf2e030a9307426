# What `cmake --install` copies. The parts find one another by relative paths, so the folders have
# fixed names and the installed tree can be moved.

install(TARGETS pipec_rt LIBRARY DESTINATION lib)
install(FILES include/pipec/Abi.h include/pipec/Callbacks.h include/pipec/Runtime.h
        DESTINATION include/pipec)
install(DIRECTORY include/pipec/Runtime DESTINATION include/pipec)

if(PIPEC_BUILD_COMPILER)
  set_target_properties(pipec PROPERTIES INSTALL_RPATH $ORIGIN/../lib INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS pipec RUNTIME DESTINATION bin)
  install(DIRECTORY std DESTINATION share/pipec)

  # The build tree has the same layout.
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/pipec)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/std ${PROJECT_BINARY_DIR}/share/pipec/std SYMBOLIC)
endif()
