find_package(GTest REQUIRED)

# pipec_add_unit_test(<name> <source>... [LINK <library>...])
function(pipec_add_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LINK)
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE ${arg_LINK} GTest::gmock GTest::gtest_main)
  # Optimising the assertions costs more to compile than it saves to run.
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/unit)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

add_subdirectory(Cli)
add_subdirectory(Images)
add_subdirectory(Runtime)
