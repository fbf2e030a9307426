// Tests that sound JPEGs decode as libjpeg decodes them, through any window and orientation.

#include "EitherDecoder.h"
#include "Fixtures.h"

#include <gtest/gtest.h>

namespace pipec::runtime::test {
namespace {

using Jpeg = EitherDecoder;
INSTANTIATE_TEST_SUITE_P(, Jpeg, testing::Bool(), EitherDecoder::nameOf);

std::string exifSegment(int orientation, bool bigEndian) {
  return std::string("Exif\0\0", 6) + makeExif(orientation, bigEndian);
}

JpegStyle drawStyle(std::mt19937 &random) {
  constexpr int kSamplings[][2] = {{1, 1}, {2, 1}, {1, 2}, {2, 2}, {4, 1}, {1, 4}, {4, 2}, {3, 2}};
  constexpr int kQualities[] = {3, 50, 90, 100};
  constexpr J_COLOR_SPACE kSpaces[] = {JCS_YCbCr, JCS_YCbCr, JCS_GRAYSCALE, JCS_RGB};
  const int *sampling = kSamplings[random() % std::size(kSamplings)];
  return {.colorSpace = kSpaces[random() % 4],
          .horizontalSampling = sampling[0],
          .verticalSampling = sampling[1],
          .quality = kQualities[random() % 4],
          .restartInterval = random() % 2 ? 0 : static_cast<int>(drawInteger(random, 1, 20)),
          .progressive = random() % 4 == 0,
          .scanPerComponent = random() % 8 == 0,
          .arithmetic = random() % 8 == 0,
          .optimized = random() % 2 == 0};
}

TEST_P(Jpeg, EveryWindowEqualsThatPartOfLibjpegsWholeDecode) {
  for (unsigned seed = 0; seed < 600; ++seed) {
    std::mt19937 random(seed);
    JpegStyle style = drawStyle(random);
    int channels = style.colorSpace == JCS_GRAYSCALE ? 1 : 3;
    int64_t height = drawInteger(random, 1, seed % 8 ? 100 : 6);
    int64_t width = drawInteger(random, 1, seed % 7 ? 100 : 6);
    std::string data = encodeJpeg(makePicture(height, width, channels, seed), style);
    Picture whole = decodeWithLibjpeg(data);
    ASSERT_EQ(decode(data, {.channels = channels}), whole) << "seed " << seed;
    for (int i = 0; i < 30; ++i) {
      ImageWindow window = drawWindow(random, height, width);
      ASSERT_EQ(decode(data, {.channels = channels}, window), whole.crop(window))
          << "seed " << seed << ", " << describe(window);
    }
  }
}

Picture decodeReduced(std::string_view data, const DecodeOptions &options, int reduction,
                      const ImageWindow &window) {
  std::vector<uint8_t> pixels(window.height * window.width * options.channels);
  decodeReducedJpeg(data, options, reduction, window, pixels.data());
  return {window.height, window.width, options.channels, {pixels.begin(), pixels.end()}};
}

TEST_P(Jpeg, EveryReducedWindowEqualsThatPartOfLibjpegsReducedDecode) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    JpegStyle style = drawStyle(random);
    int channels = style.colorSpace == JCS_GRAYSCALE ? 1 : 3, reduction = 2 << seed % 3;
    int64_t height = drawInteger(random, 1, 150), width = drawInteger(random, 1, 150);
    std::string data = encodeJpeg(makePicture(height, width, channels, seed), style);
    Picture whole = decodeWithLibjpeg(data, reduction);
    bool isIndexed = canIndexJpeg(data) && seed % 2;
    data = isIndexed ? indexed(data) : data;
    for (int i = 0; i < 20; ++i) {
      ImageWindow window = drawWindow(random, whole.height, whole.width);
      ASSERT_EQ(
          decodeReduced(data, {.channels = channels, .isIndexed = isIndexed}, reduction, window),
          whole.crop(window))
          << "seed " << seed << ", " << describe(window);
    }
  }
}

TEST_P(Jpeg, EveryWindowFromEntryPointsEqualsThatPartOfTheWhole) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    JpegStyle style = drawStyle(random);
    style.progressive = style.scanPerComponent = style.arithmetic = false;
    int channels = style.colorSpace == JCS_GRAYSCALE ? 1 : 3;
    int64_t height = drawInteger(random, 1, 120), width = drawInteger(random, 1, 200);
    std::string data = encodeJpeg(makePicture(height, width, channels, seed), style);
    ASSERT_EQ(canIndexJpeg(data), GetParam());
    if (!GetParam())
      return;
    Picture whole = decodeWithLibjpeg(data);
    data = indexed(data);
    DecodeOptions options{.channels = channels, .isIndexed = true};
    ASSERT_EQ(decode(data, options), whole) << "seed " << seed;
    for (int i = 0; i < 20; ++i) {
      ImageWindow window = drawWindow(random, height, width);
      ASSERT_EQ(decode(data, options, window), whole.crop(window))
          << "seed " << seed << ", " << describe(window);
    }
  }
}

TEST(JpegEntryPoints, SaveTheBlocksBeforeAWindow) {
  std::string data = encodeJpeg(makePicture(160, 160, 3));
  if (!canIndexJpeg(data))
    GTEST_SKIP() << "this release of libjpeg-turbo is not hooked";
  auto countBlocks = [](std::string_view file, bool isIndexed) {
    int64_t blocks = 0;
    decode(file, {.isIndexed = isIndexed, .jpegBlocks = &blocks}, ImageWindow{80, 72, 16, 24});
    return blocks;
  };
  // The window has columns 9 to 11 of rows 10 and 11, and an entry point lies at column 8.
  EXPECT_EQ(countBlocks(data, false), 3 * (11 * 20 + 12));
  EXPECT_EQ(countBlocks(indexed(data), true), 3 * 2 * 4);
}

TEST_P(Jpeg, AProgressiveFileThatOmitsItsLastScansIsSmoothedAlikeInEveryWindow) {
  std::string data =
      encodeJpeg(makePicture(90, 100, 3),
                 {.horizontalSampling = 2, .verticalSampling = 2, .progressive = true});
  std::mt19937 random(std::size(data));
  for (int scans = 9; scans > 0; --scans) {
    data = data.substr(0, data.rfind("\xFF\xDA")) + "\xFF\xD9";
    Picture whole = decodeWithLibjpeg(data);
    for (int i = 0; i < 40; ++i) {
      ImageWindow window = drawWindow(random, 90, 100);
      ASSERT_EQ(decode(data, {}, window), whole.crop(window)) << scans << ", " << describe(window);
    }
  }
}

/// Follows the table in the EXIF standard.
Picture orient(const Picture &stored, int orientation) {
  int64_t bottom = stored.height - 1, right = stored.width - 1;
  Picture shown{stored.height, stored.width, stored.channels};
  if (orientation >= 5 && orientation <= 8)
    std::swap(shown.height, shown.width);
  for (int64_t y = 0; y < shown.height; ++y) {
    for (int64_t x = 0; x < shown.width; ++x) {
      const int64_t sources[][2] = {
          {y, x},          {y, x}, {y, right - x},  {bottom - y, right - x},
          {bottom - y, x}, {x, y}, {bottom - x, y}, {bottom - x, right - y},
          {x, right - y},  {y, x}};
      for (int64_t c = 0; c < shown.channels; ++c)
        shown.samples.push_back(stored.at(sources[orientation][0], sources[orientation][1], c));
    }
  }
  return shown;
}

TEST_P(Jpeg, OrientationIsAppliedBeforeTheWindow) {
  std::string plain =
      encodeJpeg(makePicture(37, 52, 3), {.horizontalSampling = 2, .verticalSampling = 2});
  Picture stored = decodeWithLibjpeg(plain);
  for (int orientation = 0; orientation <= 9; ++orientation) {
    SCOPED_TRACE(orientation);
    std::mt19937 random(orientation);
    Picture shown = orient(stored, orientation);
    for (bool bigEndian : {false, true}) {
      std::string data = withSegment(plain, 0xE1, exifSegment(orientation, bigEndian));
      data = withSegment(data, 0xE1, "XMP comes in the same kind of segment");
      EXPECT_EQ(decode(data), shown);
      EXPECT_EQ(decode(data, {.exif = false}), stored);
      for (int i = 0; i < 20; ++i) {
        ImageWindow window = drawWindow(random, shown.height, shown.width);
        ASSERT_EQ(decode(data, {}, window), shown.crop(window)) << describe(window);
      }
    }
  }
}

TEST_P(Jpeg, ExifThatIsCutShortMeansAsStored) {
  std::string plain = encodeJpeg(makePicture(5, 9, 3));
  std::string exif = exifSegment(6, true);
  for (size_t size = 0; size < exif.size() - 6; ++size)
    EXPECT_EQ(readImageSize(withSegment(plain, 0xE1, exif.substr(0, size)), {}).width, 9) << size;
}

TEST_P(Jpeg, GivesTheChannelsAndTheTypeAskedFor) {
  std::string color =
      encodeJpeg({1, 1, 3, {200, 100, 50}}, {.colorSpace = JCS_RGB, .quality = 100});
  std::string gray = encodeJpeg({1, 1, 1, {77}}, {.colorSpace = JCS_GRAYSCALE, .quality = 100});
  using Samples = std::vector<int>;
  EXPECT_EQ(decode(color, {.channels = 1}).samples, (Samples{124}));
  EXPECT_EQ(decode(color, {.channels = 2}).samples, (Samples{124, 255}));
  EXPECT_EQ(decode(color, {.channels = 4}).samples, (Samples{200, 100, 50, 255}));
  EXPECT_EQ(decode(gray, {.channels = 2}).samples, (Samples{77, 255}));
  EXPECT_EQ(decode(gray, {.channels = 3}).samples, (Samples{77, 77, 77}));
  EXPECT_EQ(decode(gray, {.channels = 4}).samples, (Samples{77, 77, 77, 255}));
  EXPECT_EQ(decode(gray, {.channels = 2, .sixteenBit = true}).samples, (Samples{77 * 257, 65535}));
  EXPECT_EQ(decode(gray, {.channels = 1, .raw = true, .sixteenBit = true}).samples, (Samples{77}));
}

TEST_P(Jpeg, ConvertsCmykAndYcck) {
  for (J_COLOR_SPACE space : {JCS_CMYK, JCS_YCCK}) {
    std::string data =
        encodeJpeg(makePicture(30, 41, 4), {.colorSpace = space, .horizontalSampling = 2});
    Picture inks = decodeWithLibjpeg(data), rgb = decode(data);
    for (size_t i = 0; i < rgb.samples.size(); ++i) {
      const int *pixel = &inks.samples[i / 3 * 4];
      ASSERT_NEAR(rgb.samples[i], pixel[i % 3] * pixel[3] / 255.0, 0.5);
    }
    EXPECT_EQ(decode(data, {}, {{9, 19, 11, 13}}), rgb.crop({9, 19, 11, 13}));
    EXPECT_EQ(decode(data, {.channels = 4}).at(3, 4, 3), 255);
  }
}

TEST_P(Jpeg, AFileWithoutHuffmanTablesGetsTheStandardOnesNotTheLastFiles) {
  std::string complete = encodeJpeg(makePicture(24, 24, 3)), bare = complete;
  size_t tables = bare.find("\xFF\xC4");
  bare.erase(tables, bare.find("\xFF\xDA") - tables);
  decode(encodeJpeg(makePicture(24, 24, 3, 1), {.optimized = true}));
  EXPECT_EQ(decode(bare), decodeWithLibjpeg(complete));
}

} // namespace
} // namespace pipec::runtime::test
