// Indents and spaces the pieces, and prints them with their comments.

#include "Formatting/Pieces.h"

namespace pipec::frontend::formatting {

using llvm::StringRef;
using Kind = Token::Kind;

/// In characters of UTF-8.
static int getWidth(StringRef text) {
  return static_cast<int>(llvm::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; }));
}

/// Whether a dot would become part of a number, as in `1 .0` and `true. 0`.
static bool wouldMakeNumber(const Pieces &pieces, size_t index) {
  const Token &last = pieces[index - 1].token, &token = pieces[index].token;
  auto isMember = [&](size_t name) { return name > 0 && pieces[name - 1].token.is("."); };
  if (!last.is("."))
    return last.kind == Kind::Float ||
           (last.kind == Kind::Integer && token.is(".") && !isMember(index - 1));
  const Token &base = pieces[index - 2].token;
  return token.kind == Kind::Integer && !isMember(index - 2) &&
         (base.kind == Kind::Keyword || base.is("?"));
}

static bool hasSpaceBefore(const Pieces &pieces, size_t index) {
  const Piece &last = pieces[index - 1], &piece = pieces[index];
  if (piece.isCloser)
    return pieces[piece.partner].opensBlock() && !last.isOpener();
  if (last.separator || piece.startsStatement)
    return true;
  if (last.token.is(".") || piece.token.is(".") || piece.token.is(".."))
    return wouldMakeNumber(pieces, index);
  if (last.role == Role::Prefix)
    return last.token.is("not");
  return !last.isOpener() && !last.token.is("..") && last.role != Role::Slice &&
         !piece.token.is(":") && piece.role != Role::Arguments && piece.role != Role::Subscripts;
}

/// The column of a piece that starts a line.
static int getIndent(const Pieces &pieces, size_t index) {
  const Piece &piece = pieces[index];
  if (piece.isCloser)
    return pieces[piece.partner].level;
  if (!piece.parent && (piece.startsStatement || piece.token.kind == Kind::End))
    return 0;
  const Piece &last = pieces[index - 1];
  if (piece.startsStatement || last.isOpener() || last.separator == ',')
    return pieces[*piece.parent].inner;
  if (piece.role == Role::Method || piece.role == Role::Infix)
    return pieces[piece.anchor].level + kIndent;
  if (last.role == Role::Infix)
    return pieces[last.anchor].level + kIndent;
  if (piece.role == Role::Body)
    return pieces[piece.anchor].level;
  return last.level + (piece.token.is("else") && last.isCloser ? 0 : kIndent);
}

void layOut(Pieces &pieces) {
  // For each open bracket, the indentation of the latest line that started directly inside it.
  std::vector<int> levels{0};
  for (size_t index = 0; index < pieces.size(); ++index) {
    Piece &piece = pieces[index];
    if (piece.isCloser)
      levels.pop_back();
    if (piece.startsLine)
      levels.back() = piece.column = getIndent(pieces, index);
    else
      piece.column = pieces[index - 1].end + (hasSpaceBefore(pieces, index) ? 1 : 0);
    piece.end = piece.column + getWidth(piece.token.text) + (piece.separator ? 1 : 0);
    piece.level = piece.role == Role::Body ? pieces[piece.anchor].level : levels.back();
    if (piece.isOpener()) {
      piece.inner = pieces[index + 1].startsLine ? piece.level + kIndent : piece.end;
      levels.push_back(piece.level);
    }
  }
}

namespace {

struct Line {
  std::string code;
  StringRef remark;
};

} // namespace

static std::vector<Line> getLines(const Pieces &pieces) {
  std::vector<Line> lines;
  bool allowsBlank = false;
  auto startLine = [&](int indent, bool followsBlank) -> std::string & {
    if (std::exchange(allowsBlank, true) && followsBlank)
      lines.emplace_back();
    return lines.emplace_back().code.assign(indent, ' ');
  };
  int end = 0;
  for (const Piece &piece : pieces) {
    int indent = piece.isCloser ? pieces[piece.partner].inner : piece.column;
    for (const Comment &comment : piece.above)
      startLine(indent, comment.followsBlank) += comment.text;
    if (piece.token.kind == Kind::End)
      break;
    std::string &code = piece.startsLine
                            ? startLine(piece.column, piece.followsBlank && !piece.isCloser)
                            : lines.back().code.append(piece.column - end, ' ');
    code += piece.token.text;
    if (piece.separator)
      code += piece.separator;
    lines.back().remark = piece.remark;
    allowsBlank = !piece.isOpener();
    end = piece.end;
  }
  return lines;
}

/// The remarks of neighbouring lines start in one column, if they all fit there.
static void appendRemarks(llvm::MutableArrayRef<Line> lines) {
  constexpr int kGap = 2;
  int widestCode = 0, widestRemark = 0;
  for (const Line &line : lines) {
    widestCode = std::max(widestCode, getWidth(line.code));
    widestRemark = std::max(widestRemark, getWidth(line.remark));
  }
  bool areAligned = widestCode + kGap + widestRemark <= kColumnLimit;
  for (Line &line : lines)
    line.code.append(kGap + (areAligned ? widestCode - getWidth(line.code) : 0), ' ') +=
        line.remark;
}

std::string render(const Pieces &pieces, StringRef newline) {
  std::vector<Line> lines = getLines(pieces);
  for (llvm::MutableArrayRef<Line> rest(lines); !rest.empty();) {
    auto remarked = rest.take_while([](const Line &line) { return !line.remark.empty(); });
    appendRemarks(remarked);
    rest = rest.drop_front(std::max<size_t>(remarked.size(), 1));
  }
  std::string text;
  for (const Line &line : lines)
    text.append(line.code).append(newline);
  return text;
}

} // namespace pipec::frontend::formatting
