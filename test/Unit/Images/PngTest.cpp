// Tests PNG decoding on generated files and, where it is present, on PngSuite.

#include "Fixtures.h"

#include <gmock/gmock.h>
#include <spng.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace pipec::runtime::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct PngStyle {
  uint8_t colorType = SPNG_COLOR_TYPE_GRAYSCALE;
  uint8_t depth = 8;
  bool interlaced = false;
  std::optional<spng_plte> palette;
  std::optional<spng_trns> transparency;
  std::string exif;
};

std::vector<uint8_t> packSamples(const Picture &picture, int depth) {
  int64_t length = picture.width * picture.channels, rowBytes = (length * depth + 7) / 8;
  std::vector<uint8_t> bytes(rowBytes * picture.height);
  for (int64_t i = 0; i < std::ssize(picture.samples); ++i) {
    auto sample = static_cast<uint16_t>(picture.samples[i]);
    int64_t bit = i / length * rowBytes * 8 + i % length * depth;
    if (depth == 16)
      std::memcpy(&bytes[bit / 8], &sample, sizeof sample);
    else
      bytes[bit / 8] |= sample << (8 - depth - bit % 8);
  }
  return bytes;
}

std::string encodePng(const Picture &picture, PngStyle style) {
  spng_ctx *context = spng_ctx_new(SPNG_CTX_ENCODER);
  spng_set_option(context, SPNG_ENCODE_TO_BUFFER, 1);
  spng_ihdr header{.width = static_cast<uint32_t>(picture.width),
                   .height = static_cast<uint32_t>(picture.height),
                   .bit_depth = style.depth,
                   .color_type = style.colorType,
                   .interlace_method = style.interlaced};
  spng_exif exif{style.exif.size(), style.exif.data()};
  int status = spng_set_ihdr(context, &header);
  status |= style.palette ? spng_set_plte(context, &*style.palette) : 0;
  status |= style.transparency ? spng_set_trns(context, &*style.transparency) : 0;
  status |= exif.length ? spng_set_exif(context, &exif) : 0;
  std::vector<uint8_t> bytes = packSamples(picture, style.depth);
  status |=
      spng_encode_image(context, bytes.data(), bytes.size(), SPNG_FMT_PNG, SPNG_ENCODE_FINALIZE);
  EXPECT_EQ(status, 0);
  size_t size = 0;
  void *buffer = spng_get_png_buffer(context, &size, &status);
  std::string data(static_cast<char *>(buffer), size);
  std::free(buffer);
  spng_ctx_free(context);
  return data;
}

TEST(Png, EveryTypeAndDepthDecodesThroughAnyWindow) {
  struct Kind {
    uint8_t colorType, depth;
    int channels;
  };
  constexpr Kind kKinds[] = {{0, 1, 1},  {0, 2, 1}, {0, 4, 1},  {0, 8, 1}, {0, 16, 1}, {4, 8, 2},
                             {4, 16, 2}, {2, 8, 3}, {2, 16, 3}, {6, 8, 4}, {6, 16, 4}};
  for (auto [colorType, depth, channels] : kKinds) {
    std::mt19937 random(colorType + depth);
    int white = (1 << depth) - 1;
    Picture stored = makePicture(19, 27, channels), scaled = stored;
    for (size_t i = 0; i < stored.samples.size(); ++i) {
      stored.samples[i] = static_cast<int>(drawInteger(random, 0, white));
      scaled.samples[i] = static_cast<int>(std::lround(stored.samples[i] * 255.0 / white));
    }
    for (bool interlaced : {false, true}) {
      SCOPED_TRACE(testing::Message() << +colorType << ", " << +depth << ", " << interlaced);
      std::string data = encodePng(stored, {colorType, depth, interlaced});
      EXPECT_EQ(decode(data, {.channels = channels, .raw = true, .sixteenBit = true}), stored);
      for (int i = 0; i < 10; ++i) {
        ImageWindow window = drawWindow(random, 19, 27);
        EXPECT_EQ(decode(data, {.channels = channels}, window), scaled.crop(window));
      }
    }
  }
}

TEST(Png, SixteenBitsAreRoundedOrKept) {
  std::string data = encodePng({1, 3, 1, {0, 32896, 65535}}, {.depth = 16});
  EXPECT_THAT(decode(data, {.channels = 1}).samples, ElementsAre(0, 128, 255));
  EXPECT_THAT(decode(data, {.channels = 1, .sixteenBit = true}).samples,
              ElementsAre(0, 32896, 65535));
  EXPECT_THAT(errorOf(data, {.channels = 1, .raw = true}),
              HasSubstr("32896, which does not fit in u8"));
}

TEST(Png, APaletteGivesItsColoursOrItsIndices) {
  for (uint8_t depth : {1, 2, 4, 8}) {
    std::string data = encodePng(
        {1, 2, 1, {1, 0}}, {.colorType = SPNG_COLOR_TYPE_INDEXED,
                            .depth = depth,
                            .palette = spng_plte{2, {{10, 20, 30}, {200, 100, 50}}},
                            .transparency = spng_trns{.n_type3_entries = 1, .type3_alpha = {7}}});
    EXPECT_THAT(decode(data).samples, ElementsAre(200, 100, 50, 10, 20, 30));
    EXPECT_THAT(decode(data, {.channels = 4}).samples,
                ElementsAre(200, 100, 50, 255, 10, 20, 30, 7));
    EXPECT_THAT(decode(data, {.channels = 1}).samples, ElementsAre(124, 18));
    EXPECT_THAT(decode(data, {.channels = 1, .raw = true}).samples, ElementsAre(1, 0));
  }
}

TEST(Png, AColourKeyBecomesAlpha) {
  std::string gray = encodePng({1, 2, 1, {1, 2}}, {.depth = 2, .transparency = spng_trns{2}});
  EXPECT_THAT(decode(gray, {.channels = 2}).samples, ElementsAre(85, 255, 170, 0));
  std::string color = encodePng({1, 2, 3, {1, 2, 3, 1, 2, 4}},
                                {.colorType = SPNG_COLOR_TYPE_TRUECOLOR,
                                 .transparency = spng_trns{.red = 1, .green = 2, .blue = 3}});
  EXPECT_THAT(decode(color, {.channels = 4}).samples, ElementsAre(1, 2, 3, 0, 1, 2, 4, 255));
}

TEST(Png, OrientationIsReadBeforeOrAfterThePixels) {
  std::string exif = makeExif(6, false);
  std::string before = encodePng({2, 3, 1, {1, 2, 3, 4, 5, 6}}, {.exif = exif}), after = before;
  size_t chunk = before.find("eXIf") - 4, length = exif.size() + 12;
  after.erase(chunk, length);
  after.insert(after.size() - 12, before, chunk, length);
  for (const std::string &data : {before, after})
    EXPECT_EQ(decode(data, {.channels = 1}), (Picture{3, 2, 1, {4, 1, 5, 2, 6, 3}}));
}

TEST(Png, DamageIsAnErrorWhateverTheWindow) {
  std::string data = encodePng(makePicture(20, 20, 1), {});
  size_t pixelsEnd = data.size() - 16; // A CRC and the end chunk follow.
  for (size_t size = 8; size < pixelsEnd; ++size)
    ASSERT_THAT(errorOf(data.substr(0, size), {}, {{0, 0, 1, 1}}), HasSubstr("cut short")) << size;
  EXPECT_THAT(errorOf(data, {.maxPixels = 399}), HasSubstr("--max-pixels"));
  data[pixelsEnd - 30] ^= 1;
  EXPECT_THAT(errorOf(data, {}, {{0, 0, 1, 1}}), HasSubstr("the PNG is corrupt"));
}

std::string readFile(const std::filesystem::path &path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

TEST(Png, MatchesPngSuite) {
  if (!std::filesystem::exists(PIPEC_PNGSUITE))
    GTEST_SKIP() << "PngSuite is not at " PIPEC_PNGSUITE;
  int files = 0;
  for (std::filesystem::path path : std::filesystem::directory_iterator(PIPEC_PNGSUITE)) {
    if (path.extension() != ".png")
      continue;
    ++files;
    Picture picture =
        decode(readFile(path), {.channels = 4, .sixteenBit = path.stem().string().ends_with("16")});
    std::string list = readFile(path.replace_extension(".json"));
    std::ranges::replace_if(list, [](char c) { return c < '0' || c > '9'; }, ' ');
    std::vector<int> expected;
    std::istringstream numbers(list);
    for (int value = 0; numbers >> value;)
      expected.push_back(value);
    EXPECT_EQ(picture.samples, expected) << path;
  }
  EXPECT_GT(files, 0);
}

} // namespace
} // namespace pipec::runtime::test
