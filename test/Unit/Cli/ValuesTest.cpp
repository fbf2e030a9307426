// Tests how the command line reads quantities, and how it prints and hashes values.

#include "pipec/Abi.h"
#include "pipec/Cli/Digest.h"
#include "pipec/Cli/Json.h"
#include "pipec/Cli/Progress.h"
#include "pipec/Cli/Units.h"
#include "pipec/Runtime/Error.h"
#include "pipec/Support/JsonString.h"
#include "pipec/Support/Numerals.h"

#include <gmock/gmock.h>

#include <limits>
#include <set>

namespace pipec::cli {
namespace {

using namespace std::chrono_literals;
using namespace std::string_view_literals;
using enum ScalarType;
using Shape = std::vector<int64_t>;
using testing::HasSubstr;
using testing::ThrowsMessage;

template <typename T>
std::string json(ScalarType type, const Shape &shape, const std::vector<T> &values) {
  std::string text;
  appendJson(text, Tensor(type, shape, values.data()));
  return text;
}

std::string jsonString(std::string_view bytes) {
  std::string text;
  appendJsonString(text, bytes);
  return text;
}

template <typename T>
std::string digestOf(ScalarType type, const Shape &shape, const std::vector<T> &values) {
  Digest digest;
  digest.add(Tensor(type, shape, values.data()));
  return digest.text();
}

TEST(Units, CountsAreDecimalAndBounded) {
  EXPECT_EQ(parseCount("--n", "010", 0, 10), 10U);
  EXPECT_EQ(parseCount("--n", "18446744073709551615", 0, UINT64_MAX), UINT64_MAX);
  for (const char *text : {"", "0", "11", "-1", "1.5", "2x", "0x2", "99999999999999999999"})
    EXPECT_THAT([&] { parseCount("--n", text, 1, 10); },
                ThrowsMessage<Error>(HasSubstr("--n needs a whole number from 1 to 10")))
        << text;
}

TEST(Units, SizesArePowersOf1024) {
  EXPECT_EQ(parseSize("--m", "4096"), 4096);
  EXPECT_EQ(parseSize("--m", "0"), 0);
  EXPECT_EQ(parseSize("--m", "2k"), 2048);
  EXPECT_EQ(parseSize("--m", "512M"), 512 << 20);
  EXPECT_EQ(parseSize("--m", "1.5GiB"), 3 << 29);
  for (const char *text : {"", "M", "-1M", "1X", "1MM", "inf", "nan", "1e3", "9999999999T"})
    EXPECT_THAT([&] { parseSize("--m", text); },
                ThrowsMessage<Error>(HasSubstr("--m needs a size")))
        << text;
}

TEST(Units, DurationsNeedAUnit) {
  EXPECT_EQ(parseDuration("--t", "10ms"), 10ms);
  EXPECT_EQ(parseDuration("--t", "0.25s"), 250ms);
  EXPECT_EQ(parseDuration("--t", "7us"), 7us);
  EXPECT_EQ(parseDuration("--t", "0"), 0s);
  for (const char *text : {"10", "ms", "-1s", "1day"})
    EXPECT_THROW(parseDuration("--t", text), Error) << text;
}

TEST(Units, Formats) {
  EXPECT_EQ(withCommas(999), "999");
  EXPECT_EQ(withCommas(1234567), "1,234,567");
  EXPECT_EQ(withCommas(-123456), "-123,456");
  EXPECT_EQ(spellSeconds(0.00099999), "1.00 ms");
  EXPECT_EQ(spellSeconds(4.2e-7), "420 ns");
  EXPECT_EQ(spellSeconds(0.012), "12.0 ms");
  EXPECT_EQ(spellSeconds(59.96), "1 min 0 s");
  EXPECT_EQ(spellSeconds(119.7), "2 min 0 s");
  EXPECT_EQ(spellSeconds(7500), "2 h 5 min");
}

TEST(Progress, EstimatesTheRestOnlyOfAKnownTotal) {
  LoaderStats stats = {.outputs = 25, .samples = 1600};
  EXPECT_EQ(describeProgress(stats, 100, 2), "25%, 1,600 samples, 800 samples/s, 6.00 s left");
  EXPECT_EQ(describeProgress(stats, std::nullopt, 2), "1,600 samples, 800 samples/s, 2.00 s");
  EXPECT_EQ(describeProgress({}, 0, 2), "waiting for the first output, 2.00 s");
}

TEST(Json, NestsByShape) {
  EXPECT_EQ(json<int8_t>(I8, {}, {-128}), "-128");
  EXPECT_EQ(json<int64_t>(I64, {1}, {INT64_MIN}), "[-9223372036854775808]");
  EXPECT_EQ(json<uint8_t>(U8, {2, 1, 2}, {1, 2, 3, 255}), "[[[1,2]],[[3,255]]]");
  EXPECT_EQ(json<uint8_t>(Bool, {2}, {1, 0}), "[true,false]");
  EXPECT_EQ(json<float>(F32, {2, 0, 3}, {}), "[[],[]]");
  EXPECT_EQ(json<PipecString>(String, {2}, {{"a", 1}, {"", 0}}), R"(["a",""])");
}

TEST(Json, FloatsAreExact) {
  using Limits = std::numeric_limits<double>;
  EXPECT_EQ(json<float>(F32, {3}, {0.1F, -0.0F, 3}), "[0.10000000149011612,-0.0,3.0]");
  EXPECT_EQ(json<double>(F64, {4}, {1e300, Limits::quiet_NaN(), -Limits::infinity(), 5e-324}),
            "[1e+300,NaN,-Infinity,5e-324]");
  EXPECT_EQ(json<uint16_t>(F16, {6}, {0x3C00, 0xFBFF, 0x0001, 0x8000, 0x7C00, 0xFE01}),
            "[1.0,-65504.0,5.960464477539063e-08,-0.0,Infinity,NaN]");
  EXPECT_EQ(json<uint16_t>(BF16, {2}, {0x3FC0, 0xFF80}), "[1.5,-Infinity]");
}

TEST(Json, TextStaysOnOneLine) {
  EXPECT_EQ(jsonString("\"\\\n\r\0"sv), R"("\"\\\n\u000d\u0000")");
  EXPECT_EQ(jsonString("é猫🙂"), "\"é猫🙂\"");
  EXPECT_EQ(jsonString("\xC2\x85\xE2\x80\xA9"), R"("\u0085\u2029")");
}

TEST(Json, BytesThatAreNotUtf8AreEscapedOneByOne) {
  EXPECT_EQ(jsonString("\xFF\x80"), R"("\udcff\udc80")");
  EXPECT_EQ(jsonString("\xE7\x8C"), R"("\udce7\udc8c")") << "cut short";
  EXPECT_EQ(jsonString("\xC3("), R"("\udcc3(")") << "no continuation";
  EXPECT_EQ(jsonString("\xC0\xAF"), R"("\udcc0\udcaf")") << "overlong";
  EXPECT_EQ(jsonString("\xED\xB2\x80"), R"("\udced\udcb2\udc80")") << "a surrogate";
  EXPECT_EQ(jsonString("\xF4\x90\x80\x80"), R"("\udcf4\udc90\udc80\udc80")") << "past U+10FFFF";
}

TEST(Digest, CoversTypeShapeAndValues) {
  std::set<std::string> digests = {digestOf<uint8_t>(U8, {2}, {1, 2}),
                                   digestOf<uint8_t>(I8, {2}, {1, 2}),
                                   digestOf<uint8_t>(U8, {2}, {2, 1}),
                                   digestOf<uint8_t>(U8, {1, 2}, {1, 2}),
                                   digestOf<uint8_t>(U8, {2, 1}, {1, 2}),
                                   digestOf<float>(F32, {}, {0.0F}),
                                   digestOf<float>(F32, {}, {-0.0F}),
                                   digestOf<PipecString>(String, {2}, {{"ab", 2}, {"c", 1}}),
                                   digestOf<PipecString>(String, {2}, {{"a", 1}, {"bc", 2}})};
  EXPECT_EQ(digests.size(), 9U);
}

template <typename Bits>
void expectOneNaN(ScalarType type, Bits infinity) {
  auto endingIn = [&](Bits last) {
    std::vector<Bits> values(3000);
    values.back() = last;
    return digestOf(type, {3000}, values);
  };
  EXPECT_EQ(endingIn(infinity + 1), endingIn(std::numeric_limits<Bits>::max()));
  EXPECT_NE(endingIn(infinity + 1), endingIn(infinity));
}

TEST(Digest, AllNaNsAreEqual) {
  expectOneNaN<uint16_t>(F16, 0x7C00);
  expectOneNaN<uint16_t>(BF16, 0x7F80);
  expectOneNaN<uint32_t>(F32, 0x7F800000);
  expectOneNaN<uint64_t>(F64, 0x7FF0000000000000);
}

} // namespace
} // namespace pipec::cli
