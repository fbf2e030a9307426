#include "Tables/CsvLists.h"

#include "Parsers/Scalars.h"

#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

namespace pipec::runtime {
namespace {

constexpr size_t kMostDimensions = 8;
constexpr const char *kUneven = "its lists differ in length or depth";

bool isSpace(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }
bool isClosing(char c) { return c == ']' || c == ')' || c == '}'; }
char closingOf(char c) { return c == '[' ? ']' : c == '(' ? ')' : c == '{' ? '}' : '\0'; }

/// Takes an escape such as `\x1f` or `\u00e9` from the front of `text`.
std::optional<uint32_t> takeCodeEscape(std::string_view &text) {
  size_t digits = text.starts_with("\\x")   ? 2
                  : text.starts_with("\\u") ? 4
                  : text.starts_with("\\U") ? 8
                                            : 0;
  if (digits == 0 || text.size() < digits + 2)
    return std::nullopt;
  uint32_t code = 0;
  const char *end = text.data() + digits + 2;
  if (std::from_chars(end - digits, end, code, 16).ptr != end || code > 0x10FFFF)
    return std::nullopt;
  text.remove_prefix(digits + 2);
  return code;
}

} // namespace

int64_t CsvList::scratchFor(std::string_view text) {
  constexpr size_t kLongText = 256 << 10;
  if (text.size() < kLongText)
    return 0;
  auto isMark = [](char c) { return c == ',' || c == ';' || c == '|'; };
  int64_t items = std::ranges::count_if(text, isMark);
  // A vector that grows is there twice for a moment.
  return std::ssize(text) +
         2 * sizeof(std::string_view) * (items > 0 ? items : std::ranges::count_if(text, isSpace));
}

const char *CsvList::parse(std::string_view text, Items expected) {
  leaves.clear();
  extents.clear();
  unescaped.clear();
  unescaped.reserve(text.size());
  itemDepth = 0;
  hasQuotes = false;
  rest = trimSpace(text);
  char closing = rest.empty() ? '\0' : closingOf(rest[0]);
  if (!closing && !rest.empty() && expected == Items::Strings)
    return "it has no brackets; read it as a string, and use split()";
  kind = closing && expected == Items::DecimalCommas ? Items::Numbers : expected;
  rest.remove_prefix(closing ? 1 : 0);
  if (const char *fault = parseItems(1, closing))
    return fault;
  return rest.empty() ? nullptr : "text follows its closing bracket";
}

bool CsvList::isGap(char c) const {
  if (c == ',')
    return kind != Items::DecimalCommas;
  return isSpace(c) || ((c == ';' || c == '|') && kind != Items::Strings);
}

const char *CsvList::parseItems(size_t depth, char closing) {
  if (depth > kMostDimensions || (itemDepth && depth > itemDepth))
    return itemDepth ? kUneven : "it is nested too deeply";
  if (extents.size() < depth)
    extents.push_back(-1);
  int64_t count = 0;
  for (char lastMark = 0;; ++count) {
    char mark = ' ';
    for (; !rest.empty() && isGap(rest[0]); rest.remove_prefix(1))
      if (!isSpace(rest[0]) && (std::exchange(mark, rest[0]) != ' ' || count == 0))
        return "an item is empty";
    if (rest.empty() || isClosing(rest[0]))
      break;
    if (std::exchange(lastMark, mark) != mark && count > 1)
      return "its items are parted in more than one way";
    if (char inner = closingOf(rest[0])) {
      rest.remove_prefix(1);
      if (const char *fault = parseItems(depth + 1, inner))
        return fault;
      continue;
    }
    if (extents.size() != depth)
      return kUneven;
    itemDepth = depth;
    if (rest[0] == '\'' || rest[0] == '"') {
      if (const char *fault = parseQuoted())
        return fault;
    } else if (parseBare(); leaves.back() == "...") {
      return "it was shortened with '...' when it was written; write arrays with tolist()";
    }
  }
  if ((rest.empty() ? '\0' : rest[0]) != closing)
    return "its brackets do not match";
  rest.remove_prefix(closing ? 1 : 0);
  int64_t &extent = extents[depth - 1];
  if (extent >= 0 && extent != count)
    return kUneven;
  extent = count;
  return nullptr;
}

void CsvList::parseBare() {
  // NumPy 2 writes a scalar in a list as np.float32(0.5).
  if (rest.starts_with("np.") && kind != Items::Strings) {
    size_t open = rest.substr(0, 16).find('(');
    size_t close = open == std::string_view::npos ? open : rest.find(')', open);
    if (close != std::string_view::npos) {
      leaves.push_back(rest.substr(open + 1, close - open - 1));
      return rest.remove_prefix(close + 1);
    }
  }
  size_t size = 1;
  auto endsItem = [&](char c) {
    return isClosing(c) || (kind == Items::Strings ? c == ',' : isGap(c));
  };
  while (size < rest.size() && !endsItem(rest[size]))
    ++size;
  leaves.push_back(trimSpace(rest.substr(0, size)));
  rest.remove_prefix(size);
}

const char *CsvList::parseQuoted() {
  constexpr std::string_view kEscapes = "ntrbf\\/'\"", kMeanings = "\n\t\r\b\f\\/'\"";
  hasQuotes = true;
  char quote = rest[0];
  size_t begin = unescaped.size();
  for (rest.remove_prefix(1); !rest.starts_with(quote);) {
    if (rest.size() < 2)
      return "a quote in it is not closed";
    if (rest[0] != '\\') {
      unescaped += rest[0];
      rest.remove_prefix(1);
    } else if (size_t escape = kEscapes.find(rest[1]); escape != std::string_view::npos) {
      unescaped += kMeanings[escape];
      rest.remove_prefix(2);
    } else {
      std::optional<uint32_t> code = takeCodeEscape(rest);
      if (code && *code >> 10 == 0xD800 >> 10) {
        uint32_t low = takeCodeEscape(rest).value_or(0);
        code = low >> 10 == 0xDC00 >> 10 ? 0x10000 + (*code % 1024 << 10) + low % 1024 : *code;
      }
      if (!code || !utf8proc_codepoint_valid(*code))
        return "it has an unknown escape";
      utf8proc_uint8_t bytes[4];
      unescaped.append(reinterpret_cast<char *>(bytes), utf8proc_encode_char(*code, bytes));
    }
  }
  rest.remove_prefix(1);
  leaves.push_back(std::string_view(unescaped).substr(begin));
  return nullptr;
}

} // namespace pipec::runtime
