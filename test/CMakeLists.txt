add_subdirectory(Unit)
add_subdirectory(C)
add_subdirectory(Cuda)

if(PIPEC_BUILD_COMPILER)
  add_subdirectory(Fuzz)
  configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
  add_test(NAME lit COMMAND ${LLVM_TOOLS_BINARY_DIR}/lit -v ${CMAKE_CURRENT_BINARY_DIR})
endif()

add_library(test-plugin MODULE Integration/plugin.c)
add_library(test-future-plugin MODULE Integration/plugin.c)
target_compile_definitions(test-future-plugin PRIVATE FUTURE)
add_library(test-kill-writer MODULE Integration/kill_writer.c)
add_library(test-count-work MODULE Integration/count_work.c)
target_link_libraries(test-count-work PRIVATE ${CMAKE_DL_LIBS})

# The tests complete this file and compile it themselves. The target tells clang-tidy its flags.
add_library(test-grid OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tools/differential/grid.c)
target_compile_options(test-grid PRIVATE -Wno-undefined-internal)
add_subdirectory(${PROJECT_SOURCE_DIR}/tools/campaigns campaigns)
