// The target for an offset index, as it lies between the header and the checksum of its file.

#include "Formats/OffsetIndex.h"
#include "Formats/TfRecord.h"
#include "Formats/WebDataset.h"
#include "Fuzz.h"

namespace pipec::fuzz {
namespace {

using namespace runtime;

std::string describe(const OffsetIndex::Entry &entry) {
  std::string text = std::to_string(entry.number).append(entry.name).append(entry.fault);
  for (size_t index = 0; index < entry.pieces.size() && entry.fault.empty(); ++index) {
    const Piece &piece = entry.pieces[index];
    require(piece.offset >= 0 && piece.size >= 0, "a piece could lie in a file");
    text += std::to_string(piece.offset + piece.size);
  }
  return text;
}

/// The first byte chooses records of one piece, or of a name and two.
bool fuzzIndex(std::string_view input) {
  static const std::shared_ptr<const Format> formats[] = {
      makeTfRecordFormat(INT32_MAX), makeWebDatasetFormat({"a", "b"}, {"a", "b"}, INT32_MAX)};
  OffsetIndex index(*formats[takeChoice(input, std::size(formats))]);
  try {
    index.decode(input);
  } catch (const Error &) {
    return false;
  }
  require(index.size() >= 0 && index.damage() < index.size(), "the damage is a record");
  OffsetIndex::Entry entry;
  std::vector<std::string> forwards;
  for (int64_t record = 0; record < index.size(); ++record) {
    index.find(record, entry);
    forwards.push_back(describe(entry));
  }
  for (int64_t record = index.size() - 1; record >= 0; record -= 7) {
    index.find(record, entry);
    require(describe(entry) == forwards[record], "a record is found in any order");
  }
  return index.size() > 0;
}

const Registration kTarget("index", fuzzIndex);

} // namespace
} // namespace pipec::fuzz
