// Where the records of one file lie, in a few bytes each. docs/data.md has the layout.

#ifndef PIPEC_RUNTIME_FORMATS_OFFSET_INDEX_H
#define PIPEC_RUNTIME_FORMATS_OFFSET_INDEX_H

#include "Formats/Format.h"

namespace pipec::runtime {

class OffsetIndex {
public:
  /// A record as the index has it, and the place to go on from.
  class Entry {
  public:
    int64_t number = 0;
    /// They have no data.
    std::vector<Piece> pieces;
    std::string_view name, fault;

  private:
    friend class OffsetIndex;
    const OffsetIndex *index = nullptr;
    int64_t nextRecord = 0, end = 0;
    const char *nextByte = nullptr;
  };

  explicit OffsetIndex(const Format &format) : pieces(format.pieces), hasNames(format.hasNames) {}
  explicit OffsetIndex(EvenLayout layout) : count(layout.count), even(layout) {}

  void append(const Record &record, bool isDamage);

  int64_t size() const { return count; }
  /// The first record that stands for Damage.
  std::optional<int64_t> damage() const;
  /// Quickest for the record after the one that `entry` holds.
  void find(int64_t record, Entry &entry) const;

  std::string encode() const;
  /// Takes on what `encode` gave for the same format. Throws Error if no file has such records.
  void decode(std::string_view bytes);

private:
  /// A record is stored as its differences from the one before, except for the first of a group.
  static constexpr int64_t kGroupRecords = 16;

  /// With `Checks`, it throws Error rather than leave the bytes. Once they have passed, it need
  /// not.
  template <bool Checks>
  void readNext(Entry &entry) const;
  void check() const;

  size_t pieces = 1;
  bool hasNames = false;
  int64_t count = 0;
  int64_t firstDamage = -1;
  std::optional<EvenLayout> even;
  std::vector<uint64_t> groupStarts;
  std::string records;
  /// Of the last that was appended.
  int64_t lastNumber = 0, lastEnd = 0;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_FORMATS_OFFSET_INDEX_H
