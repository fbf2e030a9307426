// How values and text become the cells of parameters.

#include "Harness.h"

#include "Core/Values.h"

namespace pipec::test {
namespace {

using namespace runtime;

/// The elements as `Element`s, or an Error.
template <typename Element>
std::vector<Element> elementsOf(const std::string &type, const Value &value) {
  ParameterPlan parameter{"p", *Type::parse(type)};
  BoundParameter bound(parameter, value);
  Tensor tensor = parameter.type.view(bound.cell());
  std::vector<Element> elements(tensor.size());
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if constexpr (std::is_same_v<Element, std::string>)
      elements[i] = tensor.string(i);
    else
      elements[i] = static_cast<const Element *>(tensor.data())[i];
  }
  return elements;
}

Value text(const char *spelling) { return Value::fromText(spelling); }

TEST(Parameters, AreReadAsTheirTypes) {
  EXPECT_THAT(elementsOf<int64_t>("i64", text("-64")), ElementsAre(-64));
  EXPECT_THAT(elementsOf<uint32_t>("u32", 4294967295), ElementsAre(4294967295));
  EXPECT_THAT(elementsOf<uint8_t>("bool", text("true")), ElementsAre(1));
  EXPECT_THAT(elementsOf<double>("f64", 2), ElementsAre(2.0));
  EXPECT_THAT(elementsOf<float>("f32[?]", text("[0.7, 3e-1,]")), ElementsAre(0.7F, 0.3F));
  EXPECT_THAT(elementsOf<int8_t>("i8[2, ?]", text("[[1,2],[3,-128]]")), ElementsAre(1, 2, 3, -128));
  EXPECT_THAT(elementsOf<float>("f32[?, 2]", text("[]")), ElementsAre());
  EXPECT_THAT(elementsOf<std::string>("string", text("[a] ")), ElementsAre("[a] "));
  EXPECT_THAT(elementsOf<std::string>("string[?]", text(R"([a, "b, \"c]", it's, 1])")),
              ElementsAre("a", "b, \"c]", "it's", "1"));
  EXPECT_THAT(elementsOf<std::string>("string[?]", Lines{"a", ""}), ElementsAre("a", ""));
}

TEST(Parameters, RoundToHalfPrecision) {
  EXPECT_THAT(elementsOf<uint16_t>("f16[?]", text("[1, -2, 0.1, 65504, 6e-8, 0, inf]")),
              ElementsAre(0x3C00, 0xC000, 0x2E66, 0x7BFF, 1, 0, 0x7C00));
  EXPECT_THAT(elementsOf<uint16_t>("bf16[?]", text("[1, 3.14159]")), ElementsAre(0x3F80, 0x4049));
}

TEST(Parameters, BorrowAnArrayOfTheirType) {
  auto numbers = std::make_shared<std::vector<int32_t>>(6, 7);
  auto array = [&](ScalarType type, std::vector<int64_t> shape) {
    return Value::Borrowed{type, std::move(shape), numbers->data(), numbers};
  };
  ParameterPlan parameter{"p", *Type::parse("i32[?, 2]")};
  BoundParameter bound(parameter, array(ScalarType::I32, {3, 2}));
  EXPECT_EQ(parameter.type.view(bound.cell()).data(), numbers->data());
  EXPECT_EQ(numbers.use_count(), 2);
  EXPECT_THAT(elementsOf<int32_t>("i32", array(ScalarType::I32, {})), ElementsAre(7));
  EXPECT_THAT(errorOf([&] { BoundParameter(parameter, array(ScalarType::I32, {2, 3})); }),
              HasSubstr("'p' has type i32[?, 2], but the array has type i32[2, 3]"));
  EXPECT_THAT(errorOf([&] { BoundParameter(parameter, array(ScalarType::F32, {3, 2})); }),
              HasSubstr("the array has type f32[3, 2]"));
}

TEST(Parameters, ThatDoNotFitAreNamed) {
  auto refusal = [](const std::string &type, const Value &value) {
    return errorOf([&] { elementsOf<char>(type, value); });
  };
  EXPECT_EQ(refusal("i64", text("1.5")),
            "usage error: the parameter 'p' has type i64, but '1.5' is not an integer");
  EXPECT_THAT(refusal("i64", 2.0), HasSubstr("is not an integer"));
  EXPECT_THAT(refusal("i64", text("9223372036854775808")), HasSubstr("out of range"));
  EXPECT_THAT(refusal("u8", 256), HasSubstr("256 is out of range (0 to 255)"));
  EXPECT_THAT(refusal("f32", 1e39), HasSubstr("out of range"));
  EXPECT_THAT(refusal("f16", 65520), HasSubstr("out of range"));
  EXPECT_THAT(refusal("f32", text("")), HasSubstr("is not a number"));
  EXPECT_THAT(refusal("bool", text("1")), HasSubstr("neither true nor false"));
  EXPECT_THAT(refusal("string", 1), HasSubstr("is not a string"));
  EXPECT_THAT(refusal("i64[2]", text("[1]")), HasSubstr("length 1 where 2 is needed"));
  EXPECT_THAT(refusal("i64[?, ?]", text("[[1],[2,3]]")), HasSubstr("length 2 where 1"));
  for (const char *list : {"1,2", "[1,,2]", "[[1]", "[1]]", "[\"a]"})
    EXPECT_THAT(refusal("string[?]", text(list)), HasSubstr("is not a list")) << list;

  PipelinePlan plan{.info = {"train"}, .parameters = {{"root", {ScalarType::String}}}};
  EXPECT_EQ(errorOf([&] { Values(plan, {}); }),
            "usage error: the pipeline 'train' needs a value for the parameter 'root', of type "
            "string");
}

} // namespace
} // namespace pipec::test
