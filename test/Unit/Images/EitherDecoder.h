// Runs a JPEG test with pipec's entropy decoder, and again with the library's.

#ifndef PIPEC_TEST_UNIT_IMAGES_EITHERDECODER_H
#define PIPEC_TEST_UNIT_IMAGES_EITHERDECODER_H

#include "JpegHook.h"

#include <gtest/gtest.h>

namespace pipec::runtime::test {

/// The parameter says whether the hook is used.
class EitherDecoder : public testing::TestWithParam<bool> {
public:
  static std::string nameOf(const testing::TestParamInfo<bool> &info) {
    return info.param ? "Hooked" : "Library";
  }

protected:
  void SetUp() override {
    if (GetParam() && !canHookMcuDecoder())
      GTEST_SKIP() << "this release of libjpeg-turbo is not hooked";
    allowMcuHook(GetParam());
  }
  void TearDown() override { allowMcuHook(true); }
};

} // namespace pipec::runtime::test

#endif // PIPEC_TEST_UNIT_IMAGES_EITHERDECODER_H
