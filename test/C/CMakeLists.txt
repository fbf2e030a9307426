# test/Integration/test_c_interface.py runs it.
add_executable(c-interface-test BatchTest.c ErrorTest.c Harness.c LoaderTest.c OptionsTest.c
                                ProfileTest.c ProgramTest.c StallTest.c)
target_compile_definitions(c-interface-test PRIVATE _POSIX_C_SOURCE=200809L
                                                    PIPEC_RELEASE="${PROJECT_VERSION}")
target_compile_options(c-interface-test PRIVATE -O0 -pedantic-errors -Wstrict-prototypes)
find_package(Threads REQUIRED)
target_link_libraries(c-interface-test PRIVATE pipec_rt Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(c-interface-test PROPERTIES
  C_STANDARD 99 C_EXTENSIONS OFF RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
