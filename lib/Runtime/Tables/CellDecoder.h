// Turns the text of a cell into UTF-8. Doing so cell by cell leaves a file addressable, and serves
// every encoding in which separators and quotes are bytes of their own.

#ifndef PIPEC_RUNTIME_TABLES_CELL_DECODER_H
#define PIPEC_RUNTIME_TABLES_CELL_DECODER_H

#include <iconv.h>

#include <optional>
#include <string>

namespace pipec::runtime {

/// For one thread at a time.
class CellDecoder {
public:
  /// `encoding` is one that iconv knows, or "bytes" for no decoding. If it is empty, a cell is
  /// UTF-8, or else Windows-1252 if it looks like that.
  explicit CellDecoder(std::string encoding);
  CellDecoder(const CellDecoder &) = delete;
  ~CellDecoder();

  /// Throws Error unless cells can be decoded from `encoding`.
  static void check(const std::string &encoding);

  /// `text` itself, or text that lasts until the next call. Nothing if it is not in the encoding.
  std::optional<std::string_view> decode(std::string_view text) {
    unsigned char bits = 0;
    for (char c : text)
      bits |= c;
    return bits < 0x80 ? text : decodeOther(text);
  }

  /// Why `decode` gave nothing.
  std::string describeFault(std::string_view text) const;

  /// Whether it has taken a cell for Windows-1252 unasked.
  bool hasGuessed() const { return encoding.empty() && converter; }

private:
  std::optional<std::string_view> decodeOther(std::string_view text);
  std::optional<std::string_view> convert(std::string_view text, const char *from);

  std::string encoding;
  iconv_t converter = nullptr;
  std::string converted;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_TABLES_CELL_DECODER_H
