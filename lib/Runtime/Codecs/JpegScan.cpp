// Huffman decoding, which is most of the cost of a photograph. It is bound by the latency from one
// table lookup to the next, so a lookup takes two symbols, and the only branch in a block is the
// one that leaves it. Stuffed bytes are removed beforehand, so that reading bits needs no check.

#include "JpegScan.h"

#include "pipec/Runtime/Codecs/Image.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>

namespace pipec::runtime {
namespace {

constexpr int kFirstRestartMarker = 0xD0;
constexpr int kEndMarker = 0xD9;
constexpr unsigned kLastCoefficient = 63;

/// The end of the data is checked once an MCU, and no symbol takes more than four bytes.
constexpr size_t kPaddingBytes = ScanLayout::kMaxBlocks * 64 * 4 + 16;

/// A sound scan is read no further than one word past its end.
constexpr size_t kIndexedPaddingBytes = 8;
/// More would cost a window's rows more MCUs to pass over, and fewer would cost memory: these add
/// about 6% to a photograph.
constexpr int64_t kMcusPerEntryPoint = 4;

/// The place in a block of each zigzag position. Positions past the block map to the DC
/// coefficient, which is written last, so a step can store before it knows that the block is over.
constexpr auto kNaturalOrder = [] {
  std::array<uint8_t, kLastCoefficient + 1 + kUnresolved> order{};
  int position = 0;
  for (int diagonal = 0; diagonal < 15; ++diagonal) {
    for (int i = 0; i <= diagonal; ++i) {
      int row = diagonal % 2 ? i : diagonal - i, column = diagonal - row;
      if (row < 8 && column < 8)
        order[position++] = row * 8 + column;
    }
  }
  return order;
}();

/// The coefficient that some bits stand for, at the index `mask + bits`.
constexpr auto kCoefficients = [] {
  std::array<int16_t, 2 << kMaxCoefficientBits> values{};
  for (int mask = 0; mask < 1 << kMaxCoefficientBits; mask = 2 * mask + 1)
    for (int bits = 0; bits <= mask; ++bits)
      values[mask + bits] = extendSign(bits, mask);
  return values;
}();

/// Each load is used two steps later, so that only the table's lookup lies between one step and the
/// next. A load has 57 bits, which is enough for those two steps and the index of a third.
class BitReader {
public:
  BitReader(const uint8_t *bytes, uint64_t position) : bytes(bytes), offset(position) { reload(); }

  uint64_t position() const { return offset; }

  /// The index of the next lookup.
  uint64_t peek() const { return ahead; }

  /// The value of the step's last symbol.
  int16_t coefficient(const HuffmanStep &step) const {
    uint64_t mask = step.lastMask;
    return kCoefficients[mask + (std::rotl(window, step.end[1]) & mask)];
  }

  /// Takes the bits of a step that a lookup gave.
  void consume(unsigned count) {
    static_assert(2 * (kMaxIndexBits + kMaxCoefficientBits) + kMaxIndexBits <= 57);
    ahead = window << count;
    window = loaded << count;
    offset += count;
    loaded = load();
  }

  /// Resolves a step that is too long for a lookup.
  template <Coefficient Kind>
  HuffmanStep resolve(const HuffmanTable<Kind> &table) {
    reload();
    return table.resolve(loaded);
  }

  void consumeResolved(unsigned count) {
    offset += count;
    reload();
  }

private:
  void reload() { ahead = window = loaded = load(); }

  uint64_t load() const {
    uint64_t word;
    std::memcpy(&word, bytes + offset / 8, sizeof word);
    if constexpr (std::endian::native == std::endian::little)
      word = __builtin_bswap64(word);
    return word << offset % 8;
  }

  const uint8_t *bytes;
  uint64_t offset;
  // All three start at `offset`. Each is ready sooner than the one before, and has fewer bits.
  uint64_t loaded;
  uint64_t window;
  uint64_t ahead;
};

/// Adds the next difference to `dc`. Returns false if it is not valid.
[[gnu::always_inline]] inline bool readDc(BitReader &reader, const DcTable &table, uint16_t &dc) {
  if (unsigned stepBits = table.stepBits(reader.peek()); stepBits != 0) [[likely]] {
    dc += reader.coefficient(table.lookUp(reader.peek()));
    reader.consume(stepBits);
    return true;
  }
  HuffmanStep step = reader.resolve(table);
  dc += reader.coefficient(step);
  reader.consumeResolved(step.end[0]);
  return step.advance[0] != kUnresolved;
}

/// Reads the AC coefficients of a block. Returns false if they are not valid.
template <bool Store>
[[gnu::always_inline]] inline bool readAc(BitReader &reader, const AcTable &table, int16_t *block) {
  size_t position = 0;
  while (true) {
    const HuffmanStep &step = table.lookUp(reader.peek());
    size_t first = position + step.advance[0], second = position + step.advance[1];
    unsigned stepBits = table.stepBits(reader.peek());
    if constexpr (Store) {
      int16_t firstValue = step.firstValue, secondValue = reader.coefficient(step);
      block[kNaturalOrder[first]] = firstValue;
      block[kNaturalOrder[second]] = secondValue;
    }
    if (second < kLastCoefficient) [[likely]] {
      reader.consume(stepBits);
      position = second;
      continue;
    }

    if (stepBits != 0) [[likely]] {
      // If the first symbol filled the block, the second was read from the next block's bits.
      int last = first < kLastCoefficient;
      reader.consume(step.end[last]);
      position += step.advance[last];
    } else {
      HuffmanStep single = reader.resolve(table);
      if (single.advance[0] == kUnresolved)
        return false;
      position += single.advance[0];
      if constexpr (Store)
        block[kNaturalOrder[position]] = reader.coefficient(single);
      reader.consumeResolved(single.end[0]);
      if (position < kLastCoefficient)
        continue;
    }
    bool overran = position > kLastCoefficient && position < kEndOfBlock;
    return !overran;
  }
}

} // namespace

void JpegScan::start(const ScanLayout &scanLayout) {
  layout = scanLayout;
  if (layout.restartInterval == 0)
    layout.restartInterval = layout.mcuCount;
  mcusRead = 0;
  enterInterval(0);
}

void JpegScan::open(std::string_view data, const ScanLayout &scanLayout) {
  entryPoints = nullptr;
  unstuff(data);
  start(scanLayout);
}

void JpegScan::findEntryPoints() {
  foundPoints.clear();
  for (int64_t mcu = 0; mcu < layout.mcuCount; ++mcu) {
    skipTo(mcu);
    if (mcu % kMcusPerEntryPoint == 0)
      foundPoints.push_back({static_cast<uint32_t>(position), lastDc});
    readMcus<false>(1, nullptr);
  }
  checkComplete();
}

// The indexed form is the number of restart intervals, their ends, the coded data and the entry
// points. It never leaves the process.

int64_t JpegScan::indexedSize() const {
  return static_cast<int64_t>((1 + intervalEnds.size()) * sizeof(uint64_t) +
                              intervalEnds.back() / 8 + kIndexedPaddingBytes +
                              foundPoints.size() * sizeof(EntryPoint));
}

void JpegScan::writeIndexed(char *out) const {
  auto write = [&](const auto *items, size_t count) {
    std::memcpy(out, items, count * sizeof *items);
    out += count * sizeof *items;
  };
  uint64_t intervals = intervalEnds.size();
  write(&intervals, 1);
  write(intervalEnds.data(), intervals);
  write(bytes, intervalEnds.back() / 8 + kIndexedPaddingBytes);
  write(foundPoints.data(), foundPoints.size());
}

void JpegScan::openIndexed(std::string_view indexed, const ScanLayout &scanLayout) {
  uint64_t intervals = 0;
  std::memcpy(&intervals, indexed.data(), sizeof intervals);
  intervalEnds.resize(intervals);
  std::memcpy(intervalEnds.data(), indexed.data() + sizeof intervals, intervals * sizeof(uint64_t));
  const char *coded = indexed.data() + (1 + intervals) * sizeof(uint64_t);
  bytes = reinterpret_cast<const uint8_t *>(coded);
  entryPoints = coded + intervalEnds.back() / 8 + kIndexedPaddingBytes;
  closingMarker = kEndMarker;
  start(scanLayout);
}

/// Copies the data up to the first marker that is not the next restart marker.
void JpegScan::unstuff(std::string_view data) {
  auto *start = buffer.reserve<uint8_t>(data.size() + kPaddingBytes);
  uint8_t *out = start;
  intervalEnds.clear();
  closingMarker = 0;
  while (closingMarker == 0) {
    size_t plain = std::min(data.find('\xFF'), data.size());
    out = static_cast<uint8_t *>(std::memcpy(out, data.data(), plain)) + plain;
    size_t code = data.find_first_not_of('\xFF', plain);
    if (code == std::string_view::npos)
      break;
    int marker = static_cast<uint8_t>(data[code]);
    data.remove_prefix(code + 1);
    if (marker == 0)
      *out++ = 0xFF;
    else if (marker == kFirstRestartMarker + static_cast<int>(intervalEnds.size() % 8))
      intervalEnds.push_back((out - start) * 8);
    else
      closingMarker = marker;
  }
  intervalEnds.push_back((out - start) * 8);
  std::memset(out, 0, kPaddingBytes);
  bytes = start;
}

void JpegScan::enterInterval(int64_t index) {
  if (index >= std::ssize(intervalEnds))
    fail(intervalEnds.back(), "a restart marker is missing");
  position = index == 0 ? 0 : intervalEnds[index - 1];
  limit = intervalEnds[index];
  nextMcu = index * layout.restartInterval;
  nextRestart = nextMcu + layout.restartInterval;
  lastDc = {};
}

void JpegScan::skipTo(int64_t mcu) {
  if (mcu >= nextRestart)
    enterInterval(mcu / layout.restartInterval);
  if (int64_t index = mcu / kMcusPerEntryPoint;
      entryPoints && index * kMcusPerEntryPoint > nextMcu) {
    EntryPoint entry;
    std::memcpy(&entry, entryPoints + index * sizeof entry, sizeof entry);
    position = entry.position;
    lastDc = entry.lastDc;
    nextMcu = index * kMcusPerEntryPoint;
  }
  if (mcu > nextMcu)
    readMcus<false>(mcu - nextMcu, nullptr);
}

void JpegScan::decode(int64_t mcu, Block *blocks) {
  skipTo(mcu);
  readMcus<true>(1, blocks);
}

void JpegScan::checkComplete() {
  if (closingMarker == kEndMarker)
    return;
  if (nextMcu < layout.mcuCount) {
    skipTo(layout.mcuCount - 1);
    readMcus<false>(1, nullptr);
  }
  // Zeros decode, so a file that was cut and then padded shows only by what is left over.
  constexpr uint64_t kSlackBits = 24;
  if (closingMarker == 0 && limit - position >= kSlackBits)
    throw ImageError(kJpegCutShort);
}

template <bool Store>
void JpegScan::readMcus(int64_t count, Block *blocks) {
  BitReader reader(bytes, position);
  for (int64_t mcu = 0; mcu < count; ++mcu) {
    for (int i = 0; i < layout.blockCount; ++i) {
      const ScanLayout::Block &coding = layout.blocks[i];
      if (!readDc(reader, *coding.dc, lastDc[coding.component]))
        fail(reader.position(), "its data holds an invalid code");
      if (Store && coding.needsAc ? !readAc<true>(reader, *coding.ac, blocks[i])
                                  : !readAc<false>(reader, *coding.ac, nullptr))
        fail(reader.position(), "its data holds an invalid code");
      if constexpr (Store)
        blocks[i][0] = static_cast<int16_t>(lastDc[coding.component]);
    }
    if (reader.position() > limit)
      fail(reader.position(), "its data ends before its pixels do");
  }
  position = reader.position();
  nextMcu += count;
  mcusRead += count;
}

void JpegScan::fail(uint64_t at, const char *cause) const {
  constexpr uint64_t kCodeBits = 16;
  bool ranOut = at + kCodeBits > intervalEnds.back();
  if (ranOut && closingMarker == 0)
    throw ImageError(kJpegCutShort);
  throw ImageError(std::string("the JPEG is corrupt: ") + cause);
}

} // namespace pipec::runtime
