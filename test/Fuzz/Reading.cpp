#include "Reading.h"

#include "Formats/OffsetIndex.h"
#include "Formats/RecordFiles.h"
#include "Fuzz.h"

namespace pipec::fuzz {
namespace {

using namespace runtime;

/// A few bytes of npy can stand for any number of empty slices.
constexpr size_t kMostRecords = 64;
constexpr int64_t kBudget = 1 << 20;

class PiecemealBytes final : public ByteSource {
public:
  PiecemealBytes(std::string_view bytes, int64_t step) : rest(bytes), step(step) {}

  int64_t read(char *target, int64_t count) override {
    size_t copied = rest.copy(target, std::min(count, step));
    rest.remove_prefix(copied);
    return static_cast<int64_t>(copied);
  }

  int64_t remaining() const override { return std::ssize(rest); }

private:
  std::string_view rest;
  const int64_t step;
};

/// All that a program can see of a record.
struct Seen {
  int64_t number = 0;
  std::string name, fault;
  std::vector<std::string> values;

  bool operator==(const Seen &) const = default;
};

class Reading {
public:
  Reading(const Format &format, std::span<const Type> fields, std::string_view bytes)
      : format(format), fields(fields), bytes(bytes) {}

  bool check() {
    RecordCursor whole = open(INT64_MAX);
    std::vector<Seen> expected = readAll(whole);
    auto middle = places[expected.size() / 2];

    // What lies behind a record must not count.
    padding = '"';
    RecordCursor piecemeal = open(3 + std::ssize(bytes) % 29);
    require(readAll(piecemeal) == expected, "records do not depend on the size of reads");

    if (middle) {
      RecordCursor resumed = open(INT64_MAX);
      resumed.seek((*middle)[0], (*middle)[1]);
      size_t done = expected.size() / 2;
      require(std::ranges::equal(readAll(resumed, kMostRecords - done),
                                 std::span(expected).subspan(done)),
              "a resume gives the rest");
    }
    if (whole.input().isPlain() && whole.framer() && whole.framer()->isAddressable)
      require(readIndexed() == expected, "an index gives what a stream gives");
    return std::ranges::any_of(expected, [](const Seen &seen) { return seen.fault.empty(); });
  }

private:
  RecordCursor open(int64_t step) const {
    return {format, std::make_unique<FrameInput>(std::make_unique<PiecemealBytes>(bytes, step),
                                                 "input", format.encoding, *pool)};
  }

  std::vector<Seen> readAll(RecordCursor &cursor, size_t most = kMostRecords) {
    std::vector<Seen> all;
    places = {cursor.place()};
    for (const Record *record = nullptr; all.size() < most && (record = cursor.next());) {
      all.push_back(see(*record, cursor));
      places.push_back(cursor.place());
    }
    return all;
  }

  std::vector<Seen> readIndexed() const {
    RecordCursor cursor = open(INT64_MAX);
    cursor.input().discardPieces();
    OffsetIndex built(format), index(format);
    for (const Record *record = nullptr;
         built.size() < int64_t{kMostRecords} && (record = cursor.next());)
      built.append(*record, cursor.isAtDamage());
    index.decode(built.encode());

    std::vector<Seen> all;
    OffsetIndex::Entry entry;
    for (int64_t position = 0; position < index.size(); ++position) {
      index.find(position, entry);
      Record record{entry.number, entry.pieces, entry.name, std::string(entry.fault)};
      for (Piece &piece : std::span(record.pieces).first(entry.fault.empty() ? format.pieces : 0)) {
        require(piece.offset + piece.size <= std::ssize(bytes), "a piece lies in its file");
        piece.data = bytes.data() + piece.offset;
      }
      all.push_back(see(record, cursor));
    }
    return all;
  }

  Seen see(const Record &record, const RecordCursor &cursor) const {
    Seen seen{record.number, std::string(record.name), record.fault};
    for (size_t index = 0; index < record.pieces.size() && seen.fault.empty(); ++index) {
      const Piece &piece = record.pieces[index];
      // An allocation of its own, so that the sanitizer knows where it ends.
      std::vector<char> copy(piece.size + FrameInput::kPadding, padding);
      std::copy_n(piece.data, piece.size, copy.begin());
      PipecString cell{copy.data(), piece.size};
      if (auto fault = format.wraps ? format.unwrap(cell, piece.offset) : std::nullopt)
        seen.fault = *fault;
      else if (format.parses)
        parse(*cursor.framer()->parser, cell, seen);
      else
        seen.values.emplace_back(cell.data, cell.size);
    }
    return seen;
  }

  void parse(const Parser &parser, const PipecString &record, Seen &seen) const {
    Arena arena(*pool, 1 << 10, 1 << 16);
    std::vector<std::byte *> cells(fields.size());
    for (size_t field = 0; field < fields.size(); ++field)
      cells[field] = arena.allocate(static_cast<int64_t>(fields[field].cellSize()), 8);
    parser.parse({{&record, 1}, cells, arena, [&](int64_t row, const std::string &fault) {
                    require(row == 0 && !fault.empty(), "a fault has a row and a cause");
                    seen.fault = fault;
                  }});
    for (size_t field = 0; field < fields.size() && seen.fault.empty(); ++field)
      seen.values.push_back(contentsOf(fields[field].view(cells[field])));
  }

  const Format &format;
  const std::span<const Type> fields;
  const std::string_view bytes;
  const std::shared_ptr<BufferPool> pool = std::make_shared<BufferPool>(kBudget);
  char padding = '1';
  /// Before each record of the last `readAll`, and after them.
  std::vector<std::optional<std::array<int64_t, 2>>> places;
};

} // namespace

bool checkReading(const Format &format, std::span<const Type> fields, std::string_view bytes) {
  try {
    return Reading(format, fields, bytes).check();
  } catch (const Error &error) {
    require(error.kind() == ErrorKind::Memory ||
                error.message().find("'input'") != std::string::npos,
            "an error names its file: " + error.message());
    return false;
  }
}

} // namespace pipec::fuzz
