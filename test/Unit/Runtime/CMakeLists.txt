find_package(fmt REQUIRED)
find_package(ZLIB REQUIRED)

add_library(pipec_sample_artifact MODULE SampleArtifact.cpp)
set_target_properties(pipec_sample_artifact PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(resume-check ResumeCheck.cpp)
target_link_libraries(resume-check PRIVATE pipec_cli fmt::fmt)
set_target_properties(resume-check PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

pipec_add_unit_test(runtime-test
  ByteFinderTest.cpp
  CsvSyntaxTest.cpp
  Files.cpp
  Harness.cpp
  Kernels.cpp
  KeysTest.cpp
  LoaderTest.cpp
  MemoryTest.cpp
  ParametersTest.cpp
  PoisonTest.cpp
  PartsTest.cpp
  SourcesTest.cpp
  StateTest.cpp
  StagesTest.cpp
  LINK pipec_rt_static fmt::fmt ZLIB::ZLIB)

# Operators on elements, and nested datasets.
target_sources(runtime-test PRIVATE
  NestedTest.cpp
)

# Batching, sources of files and slices, and caches.
target_sources(runtime-test PRIVATE
  ReadersTest.cpp
  SegmentTest.cpp
)

# Externs, tuning and profiling.
target_sources(runtime-test PRIVATE
  ExternsTest.cpp
  ProfileTest.cpp
  StallTest.cpp
  TunerTest.cpp
)

target_include_directories(runtime-test PRIVATE ${PROJECT_SOURCE_DIR}/lib/Runtime)
target_compile_definitions(runtime-test PRIVATE
  PIPEC_SAMPLE_ARTIFACT="$<TARGET_FILE:pipec_sample_artifact>")
add_dependencies(runtime-test pipec_sample_artifact)
