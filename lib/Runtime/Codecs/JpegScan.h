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
    bool needsAc; ///< False where a block becomes one sample.
  };

  std::array<Block, kMaxBlocks> blocks;
  int blockCount;
  int64_t mcuCount;
  int64_t restartInterval; ///< In MCUs; 0 if there are no restart markers.
};

/// Decodes the MCUs that are asked for, and passes over the others as cheaply as it can: unread
/// where restart markers or entry points allow, else without extracting their coefficients. Throws
/// ImageError.
class JpegScan {
public:
  using Block = int16_t[64];

  /// An entry point has 32 bits for its position.
  static constexpr size_t kMostIndexedBytes = UINT32_MAX / 8;

  /// `data` runs from the scan's first coded byte to the end of the file.
  void open(std::string_view data, const ScanLayout &layout);

  /// `indexed` is what writeIndexed wrote for the same layout. It is read where it lies.
  void openIndexed(std::string_view indexed, const ScanLayout &layout);

  /// Reads all of a scan that was just opened, so that it can be written with entry points.
  void findEntryPoints();
  int64_t indexedSize() const;
  void writeIndexed(char *out) const;

  /// Writes the coefficients of an MCU to zeroed, consecutive blocks. `mcu` grows with each call.
  void decode(int64_t mcu, Block *blocks);

  /// If the scan does not close with the end marker, reads it to its end to see that it is whole.
  void checkComplete();

  /// Since it was opened.
  int64_t blocksRead() const { return mcusRead * layout.blockCount; }

private:
  /// All that the decoder knows at the start of an MCU.
  struct EntryPoint {
    uint32_t position;
    std::array<uint16_t, ScanLayout::kMaxComponents> lastDc;
  };

  void start(const ScanLayout &scanLayout);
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
  const char *entryPoints = nullptr;  ///< Of an indexed scan. They are not aligned.
  std::vector<EntryPoint> foundPoints;
  int64_t mcusRead = 0;

  uint64_t position = 0;
  uint64_t limit = 0;
  int64_t nextMcu = 0;
  int64_t nextRestart = 0;
  std::array<uint16_t, ScanLayout::kMaxComponents> lastDc;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CODECS_JPEGSCAN_H
