// What a format of delimited records supplies. Reader.h makes a source of it.
//
// A Format opens a file and gives a Framer, which says where each record lies and does little
// else, since one thread frames a file. A record is a string, unless the framer has a Parser, which
// turns runs of records into columns on the compute threads. TextLines.cpp is the smallest example.
//
// There are three kinds of fault:
// - A record is bad, but its extent is known: `Record::fault`, `unwrap` or `RecordRun::fail`.
// - The next record cannot be found: throw Damage. That ends the stream, or under `ignore_errors`
//   is one failed record.
// - The file is not what the program says: throw an Error that names it. It is never skipped.
// The first two are reported after the record's place, as in "line 7 of 'a.csv': <text>".

#ifndef PIPEC_RUNTIME_FORMATS_FORMAT_H
#define PIPEC_RUNTIME_FORMATS_FORMAT_H

#include "Formats/FrameInput.h"

#include <functional>
#include <optional>
#include <span>

namespace pipec::runtime {

/// A record that passes its limit by more than this is Damage, so that its error does not wait
/// until all of it has been inflated. `Framer::recover` passes over the rest.
constexpr int64_t kMostExcessBytes = 64 << 20;

struct Record {
  /// What a message calls it, after `Format::unit`. Never less than that of the one before.
  int64_t number = 0;
  /// As many as `Format::pieces`, each from `FrameInput::take`.
  std::vector<Piece> pieces;
  /// Only if `Format::hasNames`. It need last only until the next record.
  std::string_view name;
  /// Empty at first. If it is set, the record fails and its pieces do not count.
  std::string fault;
};

/// Neighbouring records of one file, and where their fields go.
struct RecordRun {
  /// Each is followed by FrameInput::kPadding readable bytes. Cells may point into them.
  std::span<const PipecString> records;
  /// For each of the plan's fields, the cell of the first record.
  std::span<std::byte *const> cells;
  /// For whatever else the cells point to.
  Arena &arena;
  /// The cells of a record that fails need not be written.
  std::function<void(int64_t row, const std::string &fault)> fail;
};

class Parser {
public:
  virtual ~Parser() = default;
  /// Several threads call it at once.
  virtual void parse(const RecordRun &run) const = 0;
};

/// Records of one size at even distances, which need no index.
struct EvenLayout {
  int64_t offset = 0, size = 0, stride = 0, count = 0;
};

/// Belongs to one file. What changes from record to record must be in `number` and in the input's
/// offset alone: a resume opens the file, sets those two, and goes on.
class Framer {
public:
  virtual ~Framer() = default;

  /// Passes over one record and whatever precedes it, or returns false at the end. The result must
  /// not depend on how much more than was asked for `peek` gives.
  virtual bool next(FrameInput &input, Record &record) = 0;
  /// After Damage, goes forward to where `next` may work again. False gives up the file.
  virtual bool recover(FrameInput &input) { return false; }
  /// Says so if a plain file of this size is whole and evenly laid out.
  virtual std::optional<EvenLayout> evenLayout(int64_t fileSize) const { return std::nullopt; }

  /// Of the next record. The framer advances it, and Damage is reported there.
  int64_t number = 0;
  /// Set if `Format::parses`. It outlives the framer.
  std::shared_ptr<const Parser> parser;
  /// False if the pieces are not bytes of the file. A resume then sets `number` alone.
  bool isAddressable = true;
};

/// Any thread may use it.
class Format {
public:
  /// In `pieceOfField`: the field is the record's name.
  static constexpr size_t kName = SIZE_MAX;

  virtual ~Format() = default;

  /// Reads the file's header, if it has one.
  virtual std::unique_ptr<Framer> open(FrameInput &input) const = 0;

  /// Checks a piece that was read from `offset`, and trims it to its content. Only if `wraps`.
  virtual std::optional<std::string> unwrap(PipecString &piece, int64_t offset) const {
    return std::nullopt;
  }

  /// The format and every option or limit that decides a Record, as in "lines 1 268435456". An
  /// index is kept under it, so raise the number in it with any change to the framer.
  std::string signature;
  /// What `Record::number` counts.
  std::string unit = "record";
  Encoding encoding;
  size_t pieces = 1;
  /// For each of the plan's fields. If it is empty, all are the first piece.
  std::vector<size_t> pieceOfField;
  /// Whether `split` knows a record by its name.
  bool hasNames = false;
  bool wraps = false;
  /// Whether a Parser makes the plan's fields of the one piece.
  bool parses = false;
  /// Whether `evenLayout` can answer, which makes addressing free.
  bool isEven = false;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_FORMATS_FORMAT_H
