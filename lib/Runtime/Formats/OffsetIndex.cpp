// Stores records as differences in varints.

#include "Formats/OffsetIndex.h"

#include "Core/Wire.h"
#include "Sources/FileSet.h"

#include <utility>

namespace pipec::runtime {
namespace {

void putNumber(std::string &bytes, uint64_t number) {
  for (; number >= 0x80; number >>= 7)
    bytes.push_back(static_cast<char>(number | 0x80));
  bytes.push_back(static_cast<char>(number));
}

void putText(std::string &bytes, std::string_view text) {
  putNumber(bytes, text.size());
  bytes += text;
}

void requireSound(bool holds) {
  if (!holds)
    throw dataError("the index is malformed");
}

template <bool Checks>
struct Cursor {
  uint64_t number() {
    // No step, gap or size has more bits, so their sums do not overflow.
    constexpr int kMostBits = 56;
    uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
      requireSound(!Checks || (at < end && shift < kMostBits));
      auto byte = static_cast<uint8_t>(*at++);
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80)
        return value;
    }
  }

  std::string_view text() {
    auto size = static_cast<int64_t>(number());
    requireSound(!Checks || size <= end - at);
    at += size;
    return {at - size, at};
  }

  const char *at, *end;
};

uint64_t zigzag(int64_t number) { return static_cast<uint64_t>(number) << 1 ^ number >> 63; }
int64_t unzigzag(uint64_t number) { return static_cast<int64_t>(number >> 1 ^ -(number & 1)); }

} // namespace

void OffsetIndex::append(const Record &record, bool isDamage) {
  if (count % kGroupRecords == 0) {
    groupStarts.push_back(records.size());
    lastNumber = lastEnd = 0;
  }
  if (isDamage && firstDamage < 0)
    firstDamage = count;
  ++count;
  putNumber(records, zigzag(record.number - lastNumber) << 1 | !record.fault.empty());
  lastNumber = record.number;
  if (hasNames)
    putText(records, record.name);
  if (!record.fault.empty())
    return putText(records, record.fault);
  for (const Piece &piece : record.pieces) {
    putNumber(records, zigzag(piece.offset - lastEnd));
    putNumber(records, piece.size);
    lastEnd = piece.offset + piece.size;
  }
}

std::optional<int64_t> OffsetIndex::damage() const {
  return firstDamage < 0 ? std::nullopt : std::optional(firstDamage);
}

void OffsetIndex::find(int64_t record, Entry &entry) const {
  entry.pieces.resize(pieces);
  if (even) {
    entry.index = this;
    entry.number = record;
    entry.fault = {};
    entry.pieces[0] = {nullptr, even->size, even->offset + record * even->stride};
    return;
  }
  int64_t first = record / kGroupRecords * kGroupRecords;
  if (entry.index != this || entry.nextRecord <= first || entry.nextRecord > record) {
    entry.index = this;
    entry.nextRecord = first;
    entry.nextByte = records.data() + groupStarts[record / kGroupRecords];
    entry.number = entry.end = 0;
  }
  for (; entry.nextRecord <= record; ++entry.nextRecord)
    readNext<false>(entry);
}

template <bool Checks>
void OffsetIndex::readNext(Entry &entry) const {
  Cursor<Checks> bytes{entry.nextByte, records.data() + records.size()};
  uint64_t head = bytes.number();
  entry.number += unzigzag(head >> 1);
  if (hasNames)
    entry.name = bytes.text();
  entry.fault = head & 1 ? bytes.text() : std::string_view();
  for (size_t index = 0; index < pieces && entry.fault.empty(); ++index) {
    Piece &piece = entry.pieces[index];
    piece.offset = entry.end + unzigzag(bytes.number());
    piece.size = static_cast<int64_t>(bytes.number());
    entry.end = piece.offset + piece.size;
    requireSound(!Checks || (piece.offset >= 0 && entry.end >> 60 == 0));
  }
  entry.nextByte = bytes.at;
}

void OffsetIndex::check() const {
  requireSound(count >= 0 && firstDamage < count);
  Entry entry;
  entry.pieces.resize(pieces);
  entry.nextByte = records.data();
  for (int64_t record = 0; record < count; ++record) {
    if (record % kGroupRecords == 0) {
      requireSound(
          std::cmp_equal(groupStarts[record / kGroupRecords], entry.nextByte - records.data()));
      entry.number = entry.end = 0;
    }
    readNext<true>(entry);
    requireSound(entry.number >> kRecordBits == 0);
  }
}

std::string OffsetIndex::encode() const {
  WireWriter writer;
  writer.word(count);
  writer.word(firstDamage);
  for (uint64_t start : groupStarts)
    writer.word(start);
  writer.text(records);
  return std::move(writer.bytes);
}

void OffsetIndex::decode(std::string_view bytes) {
  WireReader reader{bytes};
  count = static_cast<int64_t>(reader.word());
  firstDamage = static_cast<int64_t>(reader.word());
  groupStarts.clear();
  for (int64_t record = 0; record < count; record += kGroupRecords)
    groupStarts.push_back(reader.word());
  records = reader.text();
  check();
}

} // namespace pipec::runtime
