// Splits a program into tokens.

#include "Syntax/Lexer.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace pipec::frontend {
namespace {

using llvm::StringRef;
using Kind = Token::Kind;

constexpr StringRef kKeywords[] = {"and", "const",    "else",   "extern", "false", "fn",
                                   "for", "if",       "import", "in",     "let",   "not",
                                   "or",  "pipeline", "true",   "var",    "while"};

// Longer symbols come before their prefixes.
constexpr StringRef kSymbols[] = {
    "**=", "//=", "<<=", ">>=", "**", "//", "<<", ">>", "<=", ">=", "==", "!=",
    "=>",  "->",  "..",  "+=",  "-=", "*=", "/=", "%=", "&=", "|=", "^=", "+",
    "-",   "*",   "/",   "%",   "&",  "|",  "^",  "~",  "<",  ">",  "=",  "(",
    ")",   "[",   "]",   "{",   "}",  ",",  ":",  ";",  ".",  "?"};

bool isNamePart(char c) { return llvm::isAlnum(c) || c == '_'; }

class Lexer {
public:
  Lexer(StringRef file, StringRef text) : file(file), text(text) {}

  std::vector<Token> run(size_t earlier) {
    if (text.size() > kMaxFileBytes)
      failFatally(position(), "the file is larger than ", kMaxFileBytes, " bytes");
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
      failFatally(position(), "the file is UTF-16; save it as UTF-8");
    consume(kByteOrderMark);
    do {
      bool startsLine = skipSpace();
      Position start = position();
      size_t begin = offset;
      Kind kind = lexToken();
      size_t most = kind == Kind::String ? kMaxTextBytes : kMaxNameBytes;
      if (kind != Kind::Invalid && offset - begin > most)
        failFatally(start, "this token is longer than ", most, " bytes");
      if (kind != Kind::End && earlier + tokens.size() >= kMaxTokens)
        failFatally(start, "the program has more than ", kMaxTokens, " tokens");
      tokens.push_back({kind, text.slice(begin, offset), start, startsLine});
    } while (tokens.back().kind != Kind::End);
    return std::move(tokens);
  }

private:
  Position position() const { return {file, line, static_cast<unsigned>(offset - lineStart + 1)}; }
  char peek(size_t ahead = 0) const {
    return offset + ahead < text.size() ? text[offset + ahead] : '\0';
  }
  bool consume(StringRef prefix) {
    bool found = text.substr(offset).starts_with(prefix);
    offset += found ? prefix.size() : 0;
    return found;
  }
  void skipWhile(bool (*matches)(char)) {
    while (offset < text.size() && matches(text[offset]))
      ++offset;
  }
  void skipDigits() {
    skipWhile([](char c) { return llvm::isDigit(c) || c == '_'; });
  }

  /// Returns whether a line ended.
  bool skipSpace() {
    unsigned firstLine = line;
    while (true) {
      skipWhile([](char c) { return c == ' ' || c == '\t' || c == '\r'; });
      if (peek() == '#')
        skipWhile([](char c) { return c != '\n'; });
      if (!consume("\n"))
        return line != firstLine;
      ++line;
      lineStart = offset;
    }
  }

  Kind lexToken() {
    if (offset == text.size())
      return Kind::End;
    if (llvm::isDigit(peek()) || (peek() == '.' && llvm::isDigit(peek(1)) && !followsOperand()))
      return lexNumber();
    if (peek() == '"')
      return lexString();
    if (isNamePart(peek())) {
      size_t begin = offset;
      skipWhile(isNamePart);
      return llvm::is_contained(kKeywords, text.slice(begin, offset)) ? Kind::Keyword : Kind::Name;
    }
    if (llvm::any_of(kSymbols,
                     [&](StringRef symbol) { return symbol.front() == peek() && consume(symbol); }))
      return Kind::Symbol;
    return lexStray();
  }

  bool followsOperand() const {
    if (tokens.empty())
      return false;
    const Token &last = tokens.back();
    bool isMember = tokens.size() > 1 && tokens[tokens.size() - 2].is(".");
    return isMember || last.isCloser() || (last.kind != Kind::Symbol && last.kind != Kind::Keyword);
  }

  Kind lexNumber() {
    Kind kind = Kind::Integer;
    if (consume("0x") || consume("0b")) {
      skipWhile(isNamePart);
      return kind;
    }
    skipDigits();
    // In `t.0.1` and `0..n`, the dot is no decimal point.
    bool isMember = !tokens.empty() && tokens.back().is(".");
    if (!isMember && peek() == '.' && peek(1) != '.') {
      kind = Kind::Float;
      ++offset;
      skipDigits();
    }
    size_t sign = peek(1) == '+' || peek(1) == '-' ? 1 : 0;
    if (llvm::toLower(peek()) == 'e' && llvm::isDigit(peek(1 + sign))) {
      kind = Kind::Float;
      offset += 1 + sign;
      skipDigits();
    }
    if (isNamePart(peek())) {
      skipWhile(isNamePart);
      return Kind::Invalid;
    }
    return kind;
  }

  Kind lexString() {
    ++offset;
    while (!consume("\"")) {
      consume("\\");
      if (offset == text.size() || peek() == '\n')
        return Kind::Invalid;
      ++offset;
    }
    return Kind::String;
  }

  /// A string in single quotes is one token, so that the brackets in it do not count.
  Kind lexStray() {
    if (text[offset++] == '\'')
      if (size_t end = text.find_first_of("'\n", offset); text.substr(end).starts_with("'"))
        offset = end + 1;
    return Kind::Invalid;
  }

  StringRef file;
  StringRef text;
  size_t offset = 0;
  size_t lineStart = 0;
  unsigned line = 1;
  std::vector<Token> tokens;
};

} // namespace

std::vector<Token> tokenize(StringRef file, StringRef text, size_t earlier) {
  return Lexer(file, text).run(earlier);
}

llvm::ArrayRef<StringRef> getKeywords() { return kKeywords; }

std::string describeInvalid(const Token &token) {
  char first = token.text.front();
  if (first == '"')
    return "this string has no closing '\"' on its line";
  if (first == '.' || llvm::isDigit(first))
    return phrase("'", token.text, "' is not a number");
  if (!llvm::isPrint(first))
    return phrase("unexpected byte 0x", llvm::toHex(token.text.take_front()),
                  "; outside strings and comments, a program is ASCII");
  return phrase("unexpected character '", first, "'",
                first == '\''  ? "; strings take double quotes"
                : first == '!' ? "; negation is written 'not'"
                               : "");
}

std::string unescape(const Token &token) {
  constexpr StringRef kEscapes = "nrt0\\\"'";
  constexpr char kMeanings[] = {'\n', '\r', '\t', '\0', '\\', '"', '\''};
  StringRef body = token.text.drop_back();
  std::string bytes;
  for (size_t i = 1; i < body.size(); ++i) {
    if (body[i] != '\\') {
      bytes += body[i];
    } else if (size_t escape = kEscapes.find(body[++i]); escape != StringRef::npos) {
      bytes += kMeanings[escape];
    } else if (body[i] == 'x' && i + 2 < body.size() && llvm::isHexDigit(body[i + 1]) &&
               llvm::isHexDigit(body[i + 2])) {
      bytes += llvm::fromHex(body.substr(i + 1, 2));
      i += 2;
    } else {
      Position position = token.position;
      position.column += i - 1;
      fail(position, R"(unknown escape; the escapes are \n \r \t \0 \\ \" \' and \xHH)");
    }
  }
  return bytes;
}

} // namespace pipec::frontend
