// What the runtime knows of each kind of stage without opening it.

#ifndef PIPEC_RUNTIME_CORE_OPERATOR_TABLE_H
#define PIPEC_RUNTIME_CORE_OPERATOR_TABLE_H

#include <cstdint>
#include <string_view>

namespace pipec::runtime {

/// How a stage's inputs and fields must relate.
enum class Form : uint8_t {
  Source,   ///< No input.
  Keeps,    ///< One input, and as many fields.
  Reshapes, ///< One input, and any fields.
  Joins,    ///< Inputs whose fields stand side by side.
  Merges,   ///< Inputs that each have its fields.
};

/// What its outputs depend on, beside its kernel. A wrong answer lets a cache give wrong rows.
enum class DependsOn : uint8_t {
  Identities, ///< An output with some identity is always the same.
  Neighbours, ///< Or it depends on which other rows came by, and so on the rank.
  Round,      ///< Or each round of `repeat` has other elements, or another order.
};

struct OperatorFacts {
  /// Each allows something, so one that is left out only costs speed.
  enum Ability : uint8_t {
    /// Its outputs lie in memory that nothing else refers to.
    WritesAnew = 1 << 0,
    /// It hands each value on at most once, and keeps none.
    HandsOnOnce = 1 << 1,
    /// The memory of a batch above it is that of its output, which may then be pinned for a GPU.
    PassesMemory = 1 << 2,
    /// It can be addressed if its inputs can.
    KeepsPositions = 1 << 3,
    /// It gains from such inputs, by keeping their length or passing references on unread.
    LikesPositions = 1 << 4,
    /// Each output but the last is a fixed number of consecutive inputs.
    FixedBatch = 1 << 5,
    /// A profile may time its reading, decompressing and parsing apart.
    ReadsFiles = 1 << 6,
    /// It streams records, but can index them if a length or positions are wanted.
    Indexes = 1 << 7,
  };

  bool has(Ability ability) const { return (abilities & ability) != 0; }

  std::string_view name;
  Form form;
  DependsOn dependsOn;
  unsigned abilities = 0;
};

/// Null for an unknown name.
const OperatorFacts *findOperator(std::string_view name);

/// Of a name from a plan that has been loaded.
inline const OperatorFacts &factsOf(std::string_view name) { return *findOperator(name); }

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_OPERATOR_TABLE_H
