// The files of one reader, and the two sources that are made of them.

#ifndef PIPEC_RUNTIME_FORMATS_RECORD_FILES_H
#define PIPEC_RUNTIME_FORMATS_RECORD_FILES_H

#include "Formats/ByteSource.h"
#include "Formats/Format.h"
#include "Sources/FileSet.h"
#include "Stages/Builder.h"

namespace pipec::runtime {

struct RecordFiles : FileSet {
  RecordFiles(Scope &scope, const StagePlan &plan, std::shared_ptr<const Format> format);

  /// For each field of the source, its piece or Format::kName. A parser's input is one field.
  std::vector<size_t> fieldPieces() const;
  std::unique_ptr<FrameInput> open(size_t file, StreamOpener openStream) const;
  /// "record 7 of 'a': <fault>", at the stage's place.
  Failure failure(int64_t handle, std::string_view fault) const;

  Context &context;
  const StagePlan &plan;
  const std::shared_ptr<const Format> format;
  /// Of the files that have been opened. Only the thread that pulls uses them.
  std::vector<std::shared_ptr<const Parser>> parsers;
};

/// Takes Damage as a record with a fault, and then goes on where the framer can.
class RecordCursor {
public:
  /// Throws Error, as does `next`.
  RecordCursor(const Format &format, std::unique_ptr<FrameInput> input);

  /// Null at the end of the file.
  Record *next();
  /// Whether the last record stands for Damage.
  bool isAtDamage() const { return isDamaged; }

  /// What `seek` needs to come here, unless there is damage in the way.
  std::optional<std::array<int64_t, 2>> place() const;
  void seek(int64_t offset, int64_t number);

  FrameInput &input() const { return *bytes; }
  /// Null if the header is damaged.
  const Framer *framer() const { return fileFramer.get(); }

private:
  const std::unique_ptr<FrameInput> bytes;
  std::unique_ptr<Framer> fileFramer;
  Record record;
  bool isDamaged = false;
  /// Met before the first call of `next`.
  std::optional<std::string> earlyDamage;
};

/// Marks the first rows of a chunk with the hashes of their names.
void setNames(const Schema &schema, Chunk &chunk, std::span<const uint64_t> names);

/// Under `ignoresErrors` damage is a failed row, and else the end of the stream.
StagePtr streamRecords(Scope &scope, std::shared_ptr<RecordFiles> files, Demand demand);
/// Indexes the files. Null if they had better be streamed, or must be.
StagePtr addressRecords(Scope &scope, const std::shared_ptr<RecordFiles> &files, Demand demand);

/// Makes the plan's fields of the records that either source gives, once those are read.
std::unique_ptr<Transform> makeParse(std::shared_ptr<const RecordFiles> files, const Schema &input);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_FORMATS_RECORD_FILES_H
