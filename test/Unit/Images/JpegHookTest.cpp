// Tests that the release of the loaded libjpeg-turbo is told from all others.

#include "JpegHook.h"

#include <gtest/gtest.h>

namespace pipec::runtime::test {
namespace {

TEST(JpegHook, TellsTheLoadedReleaseFromItsNeighbours) {
  constexpr int kRelease = LIBJPEG_TURBO_VERSION_NUMBER;
  EXPECT_TRUE(isLoadedJpegRelease(kRelease));
  for (int step : {1, 1000, 1000000})
    EXPECT_FALSE(isLoadedJpegRelease(kRelease + step)) << step;
}

TEST(JpegHook, IsUsedWithTheCheckedReleaseAlone) {
#if __has_include(<jpegint.h>)
  EXPECT_EQ(canHookMcuDecoder(), isLoadedJpegRelease(2001005));
#else
  EXPECT_FALSE(canHookMcuDecoder());
#endif
}

} // namespace
} // namespace pipec::runtime::test
