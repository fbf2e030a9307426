// The entropy decoder for ordinary JPEGs: those with one sequential, Huffman-coded scan.

#ifndef PIPEC_RUNTIME_CODECS_JPEGSCAN_H
#define PIPEC_RUNTIME_CODECS_JPEGSCAN_H

#include "HuffmanTable.h"
#include "pipec/Runtime/Kernels/ScratchBuffer.h"

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace pipec::runtime {

constexpr const char *kJpegCutShort = "the JPEG is cut short";

/// How the blocks of an MCU, a minimum coded unit, are coded.
struct ScanLayout {
  static constexpr int kMaxBlocks = 10;
  static constexpr int kMaxComponents = 4;

  struct Block {
    const DcTable *dc;
    const AcTable *ac;
    int component;
  };

  std::array<Block, kMaxBlocks> blocks;
  int blockCount;
  int64_t mcuCount;
  int64_t restartInterval; ///< In MCUs; 0 if there are no restart markers.
};

/// Decodes the MCUs that are asked for, and passes over the others as cheaply as it can: unread
/// where restart markers allow, else without extracting their coefficients. Throws ImageError.
class JpegScan {
public:
  using Block = int16_t[64];

  /// `data` runs from the scan's first coded byte to the end of the file.
  void open(std::string_view data, const ScanLayout &layout);

  /// Writes the coefficients of an MCU to zeroed, consecutive blocks. `mcu` grows with each call.
  void decode(int64_t mcu, Block *blocks);

  /// If the scan does not close with the end marker, reads it to its end to see that it is whole.
  void checkComplete();

private:
  void unstuff(std::string_view data);
  void enterInterval(int64_t index);
  void skipTo(int64_t mcu);
  template <bool Store>
  void readMcus(int64_t count, Block *blocks);
  [[noreturn]] void fail(uint64_t at, const char *cause) const;

  ScanLayout layout;
  ScratchBuffer buffer;
  const uint8_t *bytes = nullptr;     ///< The coded data, without stuffing and markers.
  std::vector<uint64_t> intervalEnds; ///< In bits, as are the positions below.
  int closingMarker = 0;              ///< 0 if the file ends first.

  uint64_t position = 0;
  uint64_t limit = 0;
  int64_t nextMcu = 0;
  int64_t nextRestart = 0;
  std::array<uint32_t, ScanLayout::kMaxComponents> lastDc;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CODECS_JPEGSCAN_H
