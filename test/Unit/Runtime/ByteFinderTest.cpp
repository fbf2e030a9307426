// Tests the vectorised search for bytes against a plain loop.

#include "Tables/ByteFinder.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <random>
#include <vector>

namespace pipec::runtime::test {
namespace {

std::vector<size_t> findAll(std::string_view text, char a, char b, char c) {
  std::vector<size_t> places;
  ByteFinder finder(text, a, b, c);
  for (size_t place = finder.next(); place != text.size(); place = finder.next())
    places.push_back(place);
  return places;
}

TEST(ByteFinder, EveryInstructionSetFindsThePlacesOfAPlainLoop) {
  // The first three are wanted. Two of the others differ from one of those in the top bit alone.
  constexpr char kAlphabet[] = {',', '\0', '\xA2', '\xAC', '"', 'x'};
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a failure must come again.
  std::mt19937 random(0);
  for (size_t size = 0; size <= 200; ++size) {
    // The text is surrounded by matches, which must not be found.
    std::vector<char> bytes(size + 128, ',');
    size_t start = 1 + size % 63;
    std::vector<size_t> expected;
    for (size_t place = 0; place < size; ++place) {
      size_t letter = random() % std::size(kAlphabet);
      bytes[start + place] = kAlphabet[letter];
      if (letter < 3)
        expected.push_back(place);
    }
    for (int64_t target : hwy::SupportedAndGeneratedTargets()) {
      hwy::SetSupportedTargetsForTest(target);
      EXPECT_EQ(findAll({&bytes[start], size}, kAlphabet[0], kAlphabet[1], kAlphabet[2]), expected)
          << size << " bytes on " << hwy::TargetName(target);
    }
    hwy::SetSupportedTargetsForTest(0);
  }
}

} // namespace
} // namespace pipec::runtime::test
