// Text that simdjson refuses is tried once more, with its wide numbers in quotes.

#include "Parsers/JsonDocument.h"

#include "Core/Messages.h"
#include "Parsers/Scalars.h"

#include <algorithm>

namespace pipec::runtime {
namespace {

constexpr std::string_view kMark = "\\u0000";
constexpr size_t kLongText = 256 << 10;

/// Whether `word` is a number by Python's grammar, and may be too wide for simdjson.
bool isWideNumber(std::string_view word) {
  if (word == "NaN" || word == "Infinity" || word == "-Infinity")
    return true;
  constexpr size_t kSafeSize = 18;
  if (word.size() <= kSafeSize && word.find_first_of("eE") == std::string_view::npos)
    return false;
  auto skipOneOf = [&](std::string_view choices) {
    bool isThere = !word.empty() && choices.find(word.front()) != std::string_view::npos;
    word.remove_prefix(isThere ? 1 : 0);
    return isThere;
  };
  auto skipDigits = [&] {
    size_t count = std::min(word.find_first_not_of("0123456789"), word.size());
    word.remove_prefix(count);
    return count > 0;
  };
  skipOneOf("-");
  return (skipOneOf("0") || skipDigits()) && (!skipOneOf(".") || skipDigits()) &&
         (!skipOneOf("eE") || (skipOneOf("+-"), skipDigits())) && word.empty();
}

void markWideNumbers(std::string_view text, std::string &marked) {
  constexpr std::string_view kDelimiters = "\"{}[],: \t\r\n";
  marked.clear();
  while (!text.empty()) {
    size_t size = std::clamp<size_t>(text.find_first_of(kDelimiters), 1, text.size());
    if (text.front() == '"') {
      for (size = 1; size < text.size() && text[size] != '"';)
        size += text[size] == '\\' ? 2 : 1;
      size = std::min(size + 1, text.size());
      std::string_view rest = text.substr(1, size - 1);
      marked.append("\"").append(rest.starts_with(kMark) ? kMark : "").append(rest);
    } else if (std::string_view word = text.substr(0, size);
               isWideNumber(word) && !trimSpace(text.substr(size)).starts_with(':')) {
      marked.append("\"").append(kMark).append(word).append("\"");
    } else {
      marked += word;
    }
    text.remove_prefix(size);
  }
}

std::string_view explain(simdjson::error_code error) {
  switch (error) {
  case simdjson::EMPTY:
    return "it is empty";
  case simdjson::UTF8_ERROR:
    return "it is not UTF-8";
  case simdjson::UNCLOSED_STRING:
    return "a string is not closed";
  case simdjson::UNESCAPED_CHARS:
    return "a string holds a control character that is not escaped";
  case simdjson::STRING_ERROR:
    return "a string holds a wrong escape, or half of a surrogate pair";
  case simdjson::NUMBER_ERROR:
    return "a number is malformed";
  case simdjson::CAPACITY:
    return "it is longer than 4 GiB";
  default:
    return "a bracket, comma, colon, quote or word is missing or out of place";
  }
}

} // namespace

simdjson::error_code JsonDocument::parseBuffer(size_t depth, simdjson::dom::element &root) {
  size_t size = buffer.size();
  buffer.append(simdjson::SIMDJSON_PADDING, ' ');
  if (parser.max_depth() != depth)
    if (simdjson::error_code error = parser.allocate(size, depth))
      return error;
  return parser.parse(buffer.data(), size, false).get(root);
}

void JsonDocument::trim() {
  if (buffer.capacity() > 4 * kLongText) {
    parser = simdjson::dom::parser();
    std::string().swap(buffer);
  }
}

simdjson::dom::element JsonDocument::parse(std::string_view text, int64_t maxNesting,
                                           const BufferPool &pool) {
  if (text.size() > kLongText) {
    // A value and its comma take two places in simdjson's index, and two words of its tape.
    constexpr int64_t kValueBytes = 24;
    auto startsValue = [](char byte) { return byte == ',' || byte == ':' || byte == '['; };
    pool.requireScratch("parsing this JSON",
                        3 * std::ssize(text) +
                            kValueBytes * std::ranges::count_if(text, startsValue));
  }
  if (text.starts_with("\xEF\xBB\xBF"))
    text.remove_prefix(3);

  constexpr int64_t kDeepest = int64_t{1} << 24;
  size_t depth = std::clamp<int64_t>(maxNesting, 0, kDeepest) + 1;
  simdjson::dom::element root;
  buffer = text;
  simdjson::error_code error = parseBuffer(depth, root);
  isMarked = error == simdjson::TAPE_ERROR || error == simdjson::NUMBER_ERROR;
  if (isMarked) {
    markWideNumbers(text, buffer);
    error = parseBuffer(depth, root);
  }
  if (error == simdjson::MEMALLOC)
    throw std::bad_alloc();
  if (error == simdjson::DEPTH_ERROR)
    throw dataError("the JSON is nested more than {} levels deep; --max-nesting raises the limit",
                    depth - 1);
  if (error != simdjson::SUCCESS)
    throw dataError("{} is not valid JSON: {}", quoteData(text), explain(error));
  return root;
}

std::optional<std::string_view> JsonDocument::wideNumber(simdjson::dom::element value) const {
  std::string_view stored;
  if (!isMarked || value.get(stored) != simdjson::SUCCESS || stored.size() < 2 ||
      stored[0] != '\0' || stored[1] == '\0')
    return std::nullopt;
  return stored.substr(1);
}

} // namespace pipec::runtime
