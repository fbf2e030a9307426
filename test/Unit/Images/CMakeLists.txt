pipec_add_unit_test(images-test
  Fixtures.cpp
  JpegDamageTest.cpp
  JpegHookTest.cpp
  JpegTest.cpp
  PngTest.cpp
  ResizeTest.cpp
  LINK pipec_codecs pipec_kernels)
target_include_directories(images-test PRIVATE
  ${PROJECT_SOURCE_DIR}/lib/Runtime/Codecs ${PROJECT_SOURCE_DIR}/lib/Runtime/Kernels)
target_compile_definitions(images-test PRIVATE
  PIPEC_PNGSUITE="${PROJECT_SOURCE_DIR}/../shared/data/pngsuite")
