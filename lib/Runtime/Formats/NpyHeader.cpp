// The header is a Python dictionary with the keys 'descr', 'fortran_order' and 'shape'.

#include "Formats/NpyHeader.h"

#include "Core/Messages.h"

#include <charconv>
#include <cstring>
#include <set>

namespace pipec::runtime {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr int64_t kLongestHeader = 1 << 20;

class HeaderParser {
public:
  HeaderParser(std::string_view text, const std::string &path) : rest(text), path(path) {}

  NpyHeader parse() {
    std::set<std::string_view> keys;
    expect("{");
    while (!accept("}")) {
      std::string_view key = quoted();
      expect(":");
      if (!keys.insert(key).second)
        throw malformed();
      parseValue(key);
      accept(",");
    }
    if (keys.size() != 3)
      throw malformed();
    return header;
  }

private:
  Error malformed() const { return dataError("the header of '{}' is malformed", path); }

  void skipSpace() { rest.remove_prefix(std::min(rest.find_first_not_of(" \t\n"), rest.size())); }

  bool accept(std::string_view token) {
    skipSpace();
    bool isNext = rest.starts_with(token);
    rest.remove_prefix(isNext ? token.size() : 0);
    return isNext;
  }

  void expect(std::string_view token) {
    if (!accept(token))
      throw malformed();
  }

  std::string_view quoted() {
    size_t end = accept("'") ? rest.find('\'') : accept("\"") ? rest.find('"') : rest.size();
    if (end >= rest.size())
      throw malformed();
    std::string_view text = rest.substr(0, end);
    rest.remove_prefix(end + 1);
    return text;
  }

  int64_t extent() {
    skipSpace();
    int64_t value = 0;
    auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), value);
    if (error != std::errc() || value < 0)
      throw malformed();
    rest.remove_prefix(end - rest.data());
    // Python 2 wrote long integers so.
    accept("L");
    return value;
  }

  void parseValue(std::string_view key) {
    if (key == "descr") {
      if (accept("["))
        throw dataError("'{}' holds a structured array; save each field as an array of its own",
                        path);
      parseType(quoted());
    } else if (key == "fortran_order") {
      header.isFortranOrder = accept("True");
      if (!header.isFortranOrder)
        expect("False");
    } else if (key == "shape") {
      for (expect("("); !accept(")"); accept(","))
        header.shape.push_back(extent());
    } else {
      throw malformed();
    }
  }

  /// As in "<f4".
  void parseType(std::string_view descr) {
    header.isBigEndian = descr.starts_with('>');
    std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0);
    header.kind = code.empty() ? '\0' : code[0];
    int32_t size = 0;
    if (!code.empty())
      std::from_chars(code.data() + 1, code.data() + code.size(), size);
    header.itemBytes = int64_t{size} * (header.kind == 'U' ? 4 : 1);
    if (header.kind == 'O')
      throw dataError("'{}' holds pickled Python objects, which pipec does not read", path);

    std::string name = header.kind == 'S' || header.kind == 'U' ? "string"
                       : code == "b1" ? "bool"
                                      : fmt::format("{}{}", header.kind, header.itemBytes * 8);
    std::optional<Type> type = Type::parse(name);
    if (!type || size < 0)
      throw dataError("'{}' holds NumPy's type '{}', which the language lacks; convert it with "
                      "astype()",
                      path, descr);
    header.scalar = type->scalar;
  }

  std::string_view rest;
  const std::string &path;
  NpyHeader header;
};

std::string_view peekWhole(FrameInput &input, int64_t count) {
  std::string_view bytes = input.peek(count);
  if (std::ssize(bytes) < count)
    throw Damage(fmt::format("the file is cut short inside its header, at {}",
                             input.spellOffset(input.offset() + std::ssize(bytes))));
  return bytes.substr(0, count);
}

} // namespace

Type NpyHeader::sliceType() const {
  return {scalar, shape.size() > 1, {shape.begin() + 1, shape.end()}};
}

int64_t NpyHeader::sliceBytes() const {
  int64_t bytes = itemBytes;
  for (int64_t extent : std::span(shape).subspan(1))
    bytes = saturatingProduct(bytes, extent);
  return bytes;
}

bool startsLikeNpy(std::string_view head) { return head.starts_with(kMagic); }

NpyHeader readNpyHeader(FrameInput &input) {
  const std::string &path = input.path();
  if (!kMagic.starts_with(input.peek(kMagic.size()).substr(0, kMagic.size())))
    throw dataError("'{}' is not a NumPy array file: it lacks the magic bytes", path);
  int version = static_cast<uint8_t>(peekWhole(input, 8)[6]);
  if (version < 1 || version > 3)
    throw dataError("'{}' is in version {} of the npy format, but pipec reads 1 to 3", path,
                    version);
  input.skip(8);
  uint32_t length = 0;
  int64_t lengthBytes = version == 1 ? 2 : 4;
  std::memcpy(&length, peekWhole(input, lengthBytes).data(), lengthBytes);
  input.skip(lengthBytes);
  if (length > kLongestHeader)
    throw dataError("the header of '{}' is malformed: it claims {} bytes, but the limit is {}",
                    path, length, spellBytes(kLongestHeader));
  NpyHeader header = HeaderParser(peekWhole(input, length), path).parse();
  input.skip(length);
  if (header.shape.empty())
    throw dataError("'{}' holds one scalar, which has no axis to slice", path);
  return header;
}

} // namespace pipec::runtime
