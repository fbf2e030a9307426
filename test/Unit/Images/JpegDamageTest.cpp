// Tests what damaged JPEGs, other formats and wrong calls give.

#include "EitherDecoder.h"
#include "Fixtures.h"

#include <gmock/gmock.h>

namespace pipec::runtime::test {
namespace {

using JpegDamage = EitherDecoder;
INSTANTIATE_TEST_SUITE_P(, JpegDamage, testing::Bool(), EitherDecoder::nameOf);

using testing::AllOf;
using testing::HasSubstr;

constexpr ImageWindow kCorner{0, 0, 2, 2};
constexpr JpegStyle kHuffmanStyles[] = {
    {},
    {.horizontalSampling = 2, .verticalSampling = 2, .optimized = true},
    {.restartInterval = 2},
    {.progressive = true},
    {.restartInterval = 3, .progressive = true},
    {.scanPerComponent = true},
};

TEST_P(JpegDamage, ACutAnywhereIsAnErrorWhateverTheWindow) {
  std::string thumbnail = encodeJpeg(makePicture(4, 4, 3));
  for (const JpegStyle &style : kHuffmanStyles) {
    std::string data = withSegment(encodeJpeg(makePicture(40, 24, 3), style), 0xE1, thumbnail);
    for (size_t size = 3; size < data.size() - 2; ++size)
      ASSERT_THAT(errorOf(data.substr(0, size), {}, kCorner), HasSubstr("cut short"))
          << "style " << &style - kHuffmanStyles << ", " << size << " of " << data.size();
  }
}

TEST_P(JpegDamage, ACutIsFoundBehindTrailingBytes) {
  for (const JpegStyle &style : kHuffmanStyles) {
    std::string data = encodeJpeg(makePicture(64, 64, 3), style);
    std::string half = data.substr(0, data.size() / 2);
    EXPECT_THAT(errorOf(half + data, {}, kCorner), HasSubstr("the JPEG is"));
    EXPECT_THAT(errorOf(half + std::string(20000, '\0'), {}, kCorner), HasSubstr("the JPEG is"));
  }
}

TEST_P(JpegDamage, ACutArithmeticFileIsAnError) {
  std::string data = encodeJpeg(makePicture(64, 64, 3), {.arithmetic = true});
  EXPECT_THAT(errorOf(data.substr(0, data.size() / 2), {}, kCorner), HasSubstr("cut short"));
}

TEST_P(JpegDamage, HarmlessFaultsDecodeInSilence) {
  testing::internal::CaptureStderr();
  for (const JpegStyle &style : kHuffmanStyles) {
    std::string data = encodeJpeg(makePicture(40, 40, 3), style);
    Picture expected = decodeWithLibjpeg(data);
    std::string body = data.substr(0, data.size() - 2), newerJfif = data, gap = data;
    newerJfif[data.find("JFIF") + 5] = 9;
    gap.insert(data.find("\xFF\xDB"), "gap");
    for (const std::string &variant : {body, body + '\xFF', data + "trailing bytes",
                                       body + "padding\xFF\xFF\xFF\xD9", newerJfif, gap}) {
      EXPECT_EQ(decode(variant), expected);
      EXPECT_EQ(decode(variant, {}, kCorner), expected.crop(kCorner));
    }
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST_P(JpegDamage, CorruptCodedDataIsAnError) {
  std::string invalidCode;
  for (int i = 0; i < 8; ++i)
    invalidCode += {'\xFF', '\0'};
  for (const JpegStyle &style : kHuffmanStyles) {
    std::string data = encodeJpeg(makePicture(64, 64, 3), style);
    size_t place = data.size() - 200;
    EXPECT_THAT(errorOf(std::string(data).insert(place, invalidCode)), HasSubstr("corrupt"));
    EXPECT_THAT(errorOf(data.substr(0, place) + "\xFF\xD9"), HasSubstr("corrupt"));
  }
}

TEST_P(JpegDamage, ALostRestartIntervalIsAnError) {
  std::string data = encodeJpeg(makePicture(64, 64, 3), {.restartInterval = 4});
  size_t first = data.find("\xFF\xD1");
  data.erase(first, data.find("\xFF\xD2") - first);
  EXPECT_THAT(errorOf(data), HasSubstr(GetParam() ? "marker is missing" : "instead of RST1"));
}

TEST_P(JpegDamage, RestartIntervalsOutsideTheWindowAreNotReadThroughTheHook) {
  std::string data = encodeJpeg(makePicture(64, 64, 3), {.restartInterval = 8});
  ImageWindow window{40, 8, 20, 20};
  Picture expected = decodeWithLibjpeg(data).crop(window);
  size_t first = data.find("\xFF\xD1") + 2;
  data.erase(first, data.find("\xFF\xD2") - first);
  EXPECT_THAT(errorOf(data), HasSubstr("corrupt"));
  // The library reads every interval above the window.
  if (GetParam())
    EXPECT_EQ(decode(data, {}, window), expected);
  else
    EXPECT_THAT(errorOf(data, {}, window), HasSubstr("corrupt"));
}

// Pushing a crop into the decoder may hide an error, but must neither add one nor change a pixel.
TEST_P(JpegDamage, WhatDecodesWholeDecodesAlikeThroughAWindow) {
  int decoded = 0, refused = 0;
  for (unsigned seed = 0; seed < 3000; ++seed) {
    static const Picture picture = makePicture(40, 40, 3);
    std::mt19937 random(seed);
    std::string data = encodeJpeg(picture, kHuffmanStyles[seed % std::size(kHuffmanStyles)]);
    for (int64_t i = drawInteger(random, 1, 3); i > 0; --i)
      data[random() % data.size()] = static_cast<char>(random());
    if (errorOf(data, {.maxPixels = 10000}) != "no error") {
      ++refused;
      continue;
    }
    ++decoded;
    Picture whole = decode(data);
    ImageWindow window = drawWindow(random, whole.height, whole.width);
    ASSERT_EQ(decode(data, {}, window), whole.crop(window)) << "seed " << seed;
  }
  EXPECT_GT(decoded, 300);
  EXPECT_GT(refused, 300);
}

TEST(ImageErrors, AHugeHeaderIsRefusedByAnAdjustableLimit) {
  std::string data = encodeJpeg(makePicture(8, 8, 3));
  EXPECT_EQ(errorOf(data, {.maxPixels = 64}), "no error");
  EXPECT_THAT(errorOf(data, {.maxPixels = 63}, kCorner), HasSubstr("limit of 63"));
  data.replace(data.find("\xFF\xC0") + 5, 4, "\xEA\x60\xEA\x60");
  EXPECT_THAT(errorOf(data),
              AllOf(HasSubstr("60000 x 60000"), HasSubstr("268435456"), HasSubstr("--max-pixels")));
}

TEST(ImageErrors, OtherContentIsNamed) {
  using namespace std::string_view_literals;
  EXPECT_THAT(errorOf(""), HasSubstr("empty"));
  EXPECT_THAT(errorOf("<html>\n"),
              HasSubstr(R"(not a JPEG, PNG, WebP or BMP image: it starts with "<html>\x0a")"));
  EXPECT_THAT(errorOf("GIF89a"), HasSubstr("GIF format, which is not supported"));
  EXPECT_THAT(errorOf("II*\0"sv), HasSubstr("TIFF format"));
  EXPECT_THAT(errorOf("\0\0\0\30ftypheic"sv), HasSubstr("HEIF format"));
}

TEST(ImageErrors, TheWindowAndTheChannelsAreChecked) {
  std::string data = encodeJpeg(makePicture(8, 9, 3));
  EXPECT_THAT(errorOf(data, {}, {{7, 0, 2, 2}}), HasSubstr("does not fit in an image of 9 x 8"));
  EXPECT_THAT(errorOf(data, {}, {{0, -1, 2, 2}}), HasSubstr("does not fit"));
  EXPECT_THAT(errorOf(data, {.channels = 5}), HasSubstr("1 to 4 channels, not 5"));
  EXPECT_EQ(errorOf(data, {}, {{8, 0, 0, 9}}), "no error");
}

} // namespace
} // namespace pipec::runtime::test
