// What is known about a row beside its fields.

#ifndef PIPEC_RUNTIME_CORE_MARKS_H
#define PIPEC_RUNTIME_CORE_MARKS_H

#include "Core/Keys.h"

namespace pipec::runtime {

/// The marks of one row.
struct RowMarks {
  Identity identity;
  /// The sum of `roundTerm` over the repeats upstream.
  uint64_t rounds = 0;
  /// `nameHash` of its source's name for it, or zero. `split` prefers it to the identity.
  uint64_t name = 0;
  /// The failed rows that `ignore_errors` dropped just before it, which its delivery counts. A
  /// stage that drops a row for its value adds them to the next row, or to `Chunk::skipsAtEnd`.
  int64_t skips = 0;
  bool isPadding = false;
};

/// A set of marks. The identity is there whenever it is demanded. Any other may be missing even
/// then, and is zero. Only the identity is a function of the element: a cache's hit takes the
/// others from the row that was asked for.
struct Marks {
  bool identity = false, rounds = false, name = false, skips = false, padding = false;

  static constexpr Marks all() { return {true, true, true, true, true}; }
  size_t count() const { return identity + rounds + name + skips + padding; }
  bool operator==(const Marks &) const = default;
  Marks operator|(Marks other) const {
    return {identity || other.identity, rounds || other.rounds, name || other.name,
            skips || other.skips, padding || other.padding};
  }
  Marks operator&(Marks other) const {
    return {identity && other.identity, rounds && other.rounds, name && other.name,
            skips && other.skips, padding && other.padding};
  }
};

/// Derives the marks of a batch or a zip from those of its members, in order. A batch is padding
/// if all its members are, and a zip if any is. A zip has the first name among its members.
class GroupMarks {
public:
  explicit GroupMarks(Grouping grouping) : grouping(grouping) {}

  void add(const RowMarks &member);
  /// Also starts the next group.
  RowMarks finish();

private:
  Grouping grouping;
  std::vector<Identity> identities;
  RowMarks group;
  size_t paddingMembers = 0;
};

/// Where a row lies in [0, 1), for `split`.
double splitPoint(const RowMarks &marks);

/// For an output that is cut from its input. `from` is the row that it starts in, and `ordinal`
/// counts within that row for `unbatch`, and within the pass for `window` and `pack`. The result
/// has no skips.
RowMarks ordinalMarks(const RowMarks &from, int64_t ordinal);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_MARKS_H
