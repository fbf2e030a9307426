// Walks over the records of a file, in the same way for a stream and for an index.

#include "Formats/RecordFiles.h"

#include "Core/Messages.h"

#include <utility>

namespace pipec::runtime {

RecordFiles::RecordFiles(Scope &scope, const StagePlan &plan, std::shared_ptr<const Format> given)
    : FileSet(scope, plan, given->unit), context(scope.context), plan(plan),
      format(std::move(given)), parsers(format->parses ? size() : 0) {}

std::vector<size_t> RecordFiles::fieldPieces() const {
  if (!format->pieceOfField.empty())
    return format->pieceOfField;
  return std::vector<size_t>(format->parses ? 1 : plan.fields.size());
}

std::unique_ptr<FrameInput> RecordFiles::open(size_t file, StreamOpener openStream) const {
  auto opened = std::make_unique<File>(context, paths()[file]);
  requireSame(file, *opened);
  // A stream opens the path again, which may by then be another file's.
  StreamOpener openSame = [this, file, open = std::move(openStream)](StreamOptions options) {
    std::unique_ptr<InputStream> stream = open(options);
    requireSame(file, stream->file());
    return stream;
  };
  return std::make_unique<FrameInput>(openBytes(std::move(opened), format->encoding,
                                                context.counters.bytesRead, std::move(openSame)),
                                      name(file), format->encoding, *context.pool);
}

Failure RecordFiles::failure(int64_t handle, std::string_view fault) const {
  return makeFailure(located(dataError("{}: {}", describe(handle), fault), plan.location));
}

void setNames(const Schema &schema, Chunk &chunk, std::span<const uint64_t> names) {
  for (int64_t row = 0; row < std::ssize(names); ++row) {
    RowMarks marks = chunk.marks(schema, row);
    marks.name = names[row];
    chunk.setMarks(schema, row, marks);
  }
}

RecordCursor::RecordCursor(const Format &format, std::unique_ptr<FrameInput> input)
    : bytes(std::move(input)) {
  record.pieces.resize(format.pieces);
  try {
    fileFramer = format.open(*bytes);
  } catch (const Damage &damage) {
    earlyDamage = damage.what();
  }
}

Record *RecordCursor::next() {
  record.fault.clear();
  record.name = {};
  if (earlyDamage) {
    record.fault = *std::exchange(earlyDamage, std::nullopt);
    isDamaged = true;
    return &record;
  }
  try {
    if (isDamaged && !(fileFramer && fileFramer->recover(*bytes)))
      return nullptr;
  } catch (const Damage &) {
    return nullptr;
  }
  try {
    isDamaged = false;
    return fileFramer->next(*bytes, record) ? &record : nullptr;
  } catch (const Damage &damage) {
    record.number = fileFramer->number++;
    record.name = {};
    record.fault = damage.what();
    isDamaged = true;
    return &record;
  }
}

std::optional<std::array<int64_t, 2>> RecordCursor::place() const {
  if (isDamaged || earlyDamage)
    return std::nullopt;
  return std::array{bytes->offset(), fileFramer->number};
}

void RecordCursor::seek(int64_t offset, int64_t number) {
  if (earlyDamage)
    return;
  try {
    fileFramer->number = record.number = number;
    if (fileFramer->isAddressable)
      bytes->skip(std::max<int64_t>(offset - bytes->offset(), 0));
  } catch (const Damage &damage) {
    earlyDamage = damage.what();
  }
}

} // namespace pipec::runtime
