// Builds the lookup tables from a canonical Huffman code (ITU-T T.81, annex C and F.2.2).

#include "HuffmanTable.h"

#include <algorithm>

namespace pipec::runtime {
namespace {

constexpr int kMaxCodeBits = 16;
constexpr HuffmanStep kUnresolvedStep{{0, 0}, {kUnresolved, kUnresolved}, 0, 0};

HuffmanStep stepOf(Coefficient kind, int codeBits, int symbol) {
  int size = kind == Coefficient::Dc ? symbol : symbol & 15;
  if (size > kMaxCoefficientBits)
    return kUnresolvedStep;
  // Without a coefficient, a run of 15 stands for 16 zeros, and any other ends the block.
  int zeros = symbol >> 4;
  auto advance = static_cast<uint8_t>(size == 0 && zeros != 15 ? kEndOfBlock : zeros + 1);
  auto end = static_cast<uint8_t>(codeBits + size);
  auto mask = static_cast<uint16_t>((1 << size) - 1);
  return {{end, end}, {advance, advance}, 0, mask};
}

} // namespace

template <Coefficient Kind>
void HuffmanTable<Kind>::build(const HuffmanDefinition &definition) {
  if (isBuilt && source == definition)
    return;
  source = definition;
  isBuilt = true;

  struct Code {
    HuffmanStep step;
    int bits;
  };
  std::array<Code, 256> shortCodes;
  int shortCount = 0;
  for (int bits = 1, code = 0, symbol = 0; bits <= kMaxCodeBits; ++bits, code *= 2) {
    symbolOffsets[bits] = symbol - code;
    for (int i = 0; i < source.counts[bits]; ++i, ++code, ++symbol)
      if (bits <= kIndexBits)
        shortCodes[shortCount++] = {stepOf(Kind, bits, source.symbols[symbol]), bits};
    codeEnds[bits] = code;
  }

  // Canonical codes take consecutive ranges of the index, the shortest first. So do the second
  // codes within the range of a first symbol.
  HuffmanStep *next = steps.data();
  for (int i = 0; i < shortCount; ++i) {
    const HuffmanStep &first = shortCodes[i].step;
    HuffmanStep *rangeEnd = next + (1 << (kIndexBits - shortCodes[i].bits));
    bool hasSuccessor = Kind == Coefficient::Ac && first.advance[0] < kEndOfBlock;
    int spareBits = hasSuccessor ? kIndexBits - first.end[0] : 0;
    int values = first.lastMask + 1;
    for (int value = 0; spareBits > 0 && value < values; ++value) {
      HuffmanStep *valueEnd = next + (1 << spareBits);
      for (int j = 0; j < shortCount && shortCodes[j].bits <= spareBits; ++j) {
        const HuffmanStep &second = shortCodes[j].step;
        HuffmanStep pair = first;
        if (second.advance[0] != kUnresolved) {
          pair.end[1] += second.end[0];
          pair.advance[1] += second.advance[0];
          pair.firstValue = extendSign(value, first.lastMask);
          pair.lastMask = second.lastMask;
        }
        next = std::fill_n(next, 1 << (spareBits - shortCodes[j].bits), pair);
      }
      next = std::fill_n(next, valueEnd - next, first);
    }
    next = std::fill_n(next, rangeEnd - next, first);
  }
  std::fill(next, steps.data() + steps.size(), kUnresolvedStep);
  std::ranges::transform(steps, lengths.begin(),
                         [](const HuffmanStep &step) { return step.end[1]; });
}

template <Coefficient Kind>
HuffmanStep HuffmanTable<Kind>::resolve(uint64_t bits) const {
  // A short code is unresolved only for its symbol, which is not valid.
  if (static_cast<int32_t>(bits >> (64 - kIndexBits)) < codeEnds[kIndexBits])
    return kUnresolvedStep;
  for (int length = kIndexBits + 1; length <= kMaxCodeBits; ++length) {
    auto code = static_cast<int32_t>(bits >> (64 - length));
    if (code < codeEnds[length])
      return stepOf(Kind, length, source.symbols[code + symbolOffsets[length]]);
  }
  return kUnresolvedStep;
}

template class HuffmanTable<Coefficient::Dc>;
template class HuffmanTable<Coefficient::Ac>;

} // namespace pipec::runtime
