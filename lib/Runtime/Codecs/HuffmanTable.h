// Lookup tables that decode the Huffman codes of a sequential JPEG, two symbols at a time.

#ifndef PIPEC_RUNTIME_CODECS_HUFFMANTABLE_H
#define PIPEC_RUNTIME_CODECS_HUFFMANTABLE_H

#include <array>
#include <cstdint>

namespace pipec::runtime {

/// A table as a JPEG file defines it.
struct HuffmanDefinition {
  std::array<uint8_t, 17> counts{}; ///< How many codes have each length.
  std::array<uint8_t, 256> symbols{};

  bool operator==(const HuffmanDefinition &) const = default;
};

/// What the next two symbols mean. A symbol is a code, followed by the bits of a coefficient. Where
/// one lookup resolves only one symbol, the second repeats the first.
struct alignas(8) HuffmanStep {
  uint8_t end[2];     ///< Bits from the start of the step to the end of each symbol.
  uint8_t advance[2]; ///< Zigzag positions from the last coefficient to each of these.
  int16_t firstValue; ///< Of a pair's first coefficient, whose bits are all in the index.
  uint16_t lastMask;  ///< Covers the bits of the second coefficient.
};

/// The advance of the symbol that ends a block early.
constexpr uint8_t kEndOfBlock = 128;
/// The advance of a step that takes no bits, because its code is too long or not valid.
constexpr uint8_t kUnresolved = 255;
/// No coefficient of 8-bit samples is longer.
constexpr int kMaxCoefficientBits = 11;

/// The longest code that one lookup resolves.
constexpr int kMaxIndexBits = 11;

/// The coefficient that `bits` stand for, if `mask` covers them.
constexpr int16_t extendSign(int bits, int mask) {
  return static_cast<int16_t>(2 * bits > mask ? bits : bits - mask);
}

enum class Coefficient { Dc, Ac };

template <Coefficient Kind>
class HuffmanTable {
public:
  /// `definition` is a prefix code. Does nothing if the table already holds it.
  void build(const HuffmanDefinition &definition);

  /// `bits` holds the stream from its most significant bit on.
  const HuffmanStep &lookUp(uint64_t bits) const { return steps[bits >> (64 - kIndexBits)]; }

  /// The same as `lookUp(bits).end[1]`, but ready a cycle sooner.
  unsigned stepBits(uint64_t bits) const { return lengths[bits >> (64 - kIndexBits)]; }

  /// Decodes one symbol that lookUp leaves unresolved. It stays so if it is not valid.
  HuffmanStep resolve(uint64_t bits) const;

private:
  static constexpr int kIndexBits = Kind == Coefficient::Ac ? kMaxIndexBits : 8;

  std::array<uint8_t, 1U << kIndexBits> lengths;
  std::array<HuffmanStep, 1U << kIndexBits> steps;
  HuffmanDefinition source;
  bool isBuilt = false;
  // For each length: the code after its last one, and what turns its codes into symbol indices.
  std::array<int32_t, 17> codeEnds;
  std::array<int32_t, 17> symbolOffsets;
};

using DcTable = HuffmanTable<Coefficient::Dc>;
using AcTable = HuffmanTable<Coefficient::Ac>;

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CODECS_HUFFMANTABLE_H
