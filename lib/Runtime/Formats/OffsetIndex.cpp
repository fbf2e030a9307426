// Stores records as differences in varints.

#include "Formats/OffsetIndex.h"

#include "Cache/Wire.h"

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

uint64_t takeNumber(const char *&bytes) {
  uint64_t number = 0;
  for (int shift = 0;; shift += 7) {
    auto byte = static_cast<uint8_t>(*bytes++);
    number |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80)
      return number;
  }
}

std::string_view takeText(const char *&bytes) {
  size_t size = takeNumber(bytes);
  bytes += size;
  return {bytes - size, size};
}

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
    readNext(entry);
}

void OffsetIndex::readNext(Entry &entry) const {
  const char *bytes = entry.nextByte;
  uint64_t head = takeNumber(bytes);
  entry.number += unzigzag(head >> 1);
  if (hasNames)
    entry.name = takeText(bytes);
  entry.fault = head & 1 ? takeText(bytes) : std::string_view();
  for (size_t index = 0; index < pieces && entry.fault.empty(); ++index) {
    Piece &piece = entry.pieces[index];
    piece.offset = entry.end + unzigzag(takeNumber(bytes));
    piece.size = static_cast<int64_t>(takeNumber(bytes));
    entry.end = piece.offset + piece.size;
  }
  entry.nextByte = bytes;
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
}

} // namespace pipec::runtime
