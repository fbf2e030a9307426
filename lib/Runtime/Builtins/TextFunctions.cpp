// The functions on strings. A result is a part of its argument wherever it can be.

#include "Builtins/Elementwise.h"
#include "Builtins/Unicode.h"
#include "Core/Messages.h"
#include "Parsers/Scalars.h"

#include <farmhash.h>

namespace pipec::runtime {
namespace {

using Text = std::string_view;

/// Calls `visit` with the text before, between and after the separators.
template <typename Visitor>
void forEachPiece(Text text, Text separator, Visitor visit) {
  for (size_t end = 0; (end = text.find(separator)) != Text::npos;
       text.remove_prefix(end + separator.size()))
    visit(text.substr(0, end));
  visit(text);
}

struct ParseNumber : ElementwiseSite<ParseNumber, Text> {
  explicit ParseNumber(const BuiltinPlan &plan) : ElementwiseSite(plan, std::nullopt) {}

  void apply(Text text, std::byte *result, Arena &) const {
    if (Parsed outcome = parseScalar(resultType.scalar, text, result); outcome != Parsed::Fine)
      throw dataError("{}", describeFault(outcome, resultType.scalar, text));
  }
};

struct Lower : ElementwiseSite<Lower, Text> {
  explicit Lower(const BuiltinPlan &plan) : ElementwiseSite(plan, ScalarType::String) {}

  static void apply(Text text, std::byte *result, Arena &scratch) {
    storeString(toLowerCase(text, scratch), result);
  }
};

struct Strip : ElementwiseSite<Strip, Text> {
  explicit Strip(const BuiltinPlan &plan) : ElementwiseSite(plan, ScalarType::String) {}

  static void apply(Text text, std::byte *result, Arena &) {
    storeString(stripSpace(text), result);
  }
};

struct Replace : ElementwiseSite<Replace, Text, Text, Text> {
  explicit Replace(const BuiltinPlan &plan) : ElementwiseSite(plan, ScalarType::String) {}

  static void apply(Text text, Text old, Text replacement, std::byte *result, Arena &scratch) {
    if (old.empty())
      throw dataError("'old' of 'replace' is empty");
    int64_t matches = -1;
    forEachPiece(text, old, [&](Text) { ++matches; });
    if (matches == 0)
      return storeString(text, result);
    int64_t size = saturatingSum(text.size() - matches * old.size(),
                                 saturatingProduct(matches, replacement.size()));
    char *start = reinterpret_cast<char *>(scratch.allocate(size, 1)), *end = start;
    forEachPiece(text, old, [&](Text piece) {
      end = std::ranges::copy(piece, end).out;
      if (matches-- > 0)
        end = std::ranges::copy(replacement, end).out;
    });
    storeString({start, end}, result);
  }
};

/// Takes the remainders by Barrett's reduction, so that a tensor costs one division.
class Bucketer {
public:
  void apply(Text text, int64_t count, std::byte *result, Arena &) {
    if (count != buckets || buckets == 0) [[unlikely]] {
      buckets = count;
      reciprocal = invert(count);
    }
    uint64_t hash = util::Fingerprint64(text.data(), text.size());
    // The quotient is exact or one too small.
    uint64_t rest = hash - static_cast<uint64_t>(__uint128_t{hash} * reciprocal >> 64) * buckets;
    rest = std::min(rest, rest - buckets);
    std::memcpy(result, &rest, sizeof rest);
  }

private:
  static uint64_t invert(int64_t count) {
    if (count < 1)
      throw dataError("'n' of 'hash_bucket' must be at least 1, but is {}", count);
    return UINT64_MAX / count;
  }

  int64_t buckets = 0;
  uint64_t reciprocal = 0;
};

struct HashBucket : ElementwiseSite<HashBucket, Text, int64_t> {
  explicit HashBucket(const BuiltinPlan &plan) : ElementwiseSite(plan, ScalarType::I64) {}

  static Bucketer begin() { return {}; }
};

/// With one argument, it splits at runs of white space.
class Split : public BuiltinSite {
public:
  explicit Split(const BuiltinPlan &plan) : plan(plan) {
    auto isString = [](const Type &type) { return type.spelling() == "string"; };
    requireSignature(
        plan, !plan.parameters.empty() && std::ranges::all_of(plan.parameters, isString) &&
                  plan.results.size() == 1 && plan.results.front().spelling() == "string[?]");
  }

  void call(const std::byte *arguments, std::byte *results, Arena &scratch) const override {
    Operand strings{arguments, sizeof(PipecString)};
    auto forEach = [&](auto visit) {
      Text text = strings.at<Text>(0);
      if (plan.parameters.size() == 1) {
        for (Text word = takeWord(text); !word.empty(); word = takeWord(text))
          visit(word);
        return;
      }
      if (strings.at<Text>(1).empty())
        throw dataError("'separator' of 'split' is empty; leave it out to split at white space");
      forEachPiece(text, strings.at<Text>(1), visit);
    };
    int64_t count = 0;
    forEach([&](Text) { ++count; });
    std::byte *cell = scratch.allocate(count * sizeof(PipecString), alignof(PipecString));
    plan.results.front().setCell(results, cell, {&count, 1});
    forEach(
        [&](Text piece) { storeString(piece, std::exchange(cell, cell + sizeof(PipecString))); });
  }

private:
  const BuiltinPlan &plan;
};

} // namespace

SiteMakers textFunctions() {
  return {{"parse_int", makeSite<ParseNumber>}, {"parse_float", makeSite<ParseNumber>},
          {"lower", makeSite<Lower>},           {"strip", makeSite<Strip>},
          {"replace", makeSite<Replace>},       {"split", makeSite<Split>},
          {"hash_bucket", makeSite<HashBucket>}};
}

} // namespace pipec::runtime
