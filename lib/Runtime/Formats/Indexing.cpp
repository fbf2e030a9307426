// Whatever cannot be addressed is left to the stream, which shows each fault in its place.

#include "Formats/Indexing.h"

#include "Core/Messages.h"
#include "Formats/IndexCache.h"

namespace pipec::runtime {
namespace {

constexpr int64_t kRecordsBetweenChecks = 1 << 12;
/// Remote files that take less than this part of the budget are quicker held than addressed.
constexpr int64_t kHeldShare = 4;

/// Is thrown to stop the work on all files.
struct MustStream : std::exception {};

class Indexer {
public:
  explicit Indexer(RecordFiles &files)
      : files(files), context(files.context), format(*files.format), indexed(files.size()) {}

  /// Costs little, so that no file is indexed in vain. Returns their size.
  int64_t survey() {
    std::atomic<int64_t> bytes = 0;
    forEachFile(context, files.size(), [&](size_t number) {
      File file(context, files.paths()[number]);
      if (!file.isSeekable() || detectCompression(file, format.encoding) != Compression::None)
        throw MustStream();
      bytes += file.size();
    });
    return bytes;
  }

  std::vector<IndexedFile> run() && {
    forEachFile(context, files.size(), [&](size_t number) { index(number); });
    return std::move(indexed);
  }

private:
  void index(size_t number) {
    context.scheduler.throwIfCancelled();
    const std::string &path = files.paths()[number];
    File file(context, path);
    files.requireSame(number, file);
    IndexCache::Key key(context, format, path, file);
    IndexedFile &result = indexed[number];
    result = {cache.load(key, format), file.version(), file.size()};
    if (result.index && !format.parses)
      return;

    RecordCursor cursor(format, files.open(number, [&](StreamOptions options) {
      return std::make_unique<InputStream>(context, path, options);
    }));
    const Framer *framer = cursor.framer();
    if (!cursor.input().isPlain() || (framer && !framer->isAddressable))
      throw MustStream();
    if (framer && format.parses)
      files.parsers[number] = framer->parser;
    if (auto layout = framer ? framer->evenLayout(file.size()) : std::nullopt)
      result.index.emplace(*layout);
    if (result.index)
      return;
    result.index = build(cursor);
    if (IndexCache::Key(context, format, path, File(context, path)).stamp == key.stamp)
      cache.store(key, *result.index);
  }

  OffsetIndex build(RecordCursor &cursor) const {
    OffsetIndex index(format);
    cursor.input().discardPieces();
    while (const Record *record = cursor.next()) {
      index.append(*record, cursor.isAtDamage());
      if (index.size() % kRecordsBetweenChecks == 0)
        context.scheduler.throwIfCancelled();
    }
    return index;
  }

  RecordFiles &files;
  Context &context;
  const Format &format;
  IndexCache cache;
  std::vector<IndexedFile> indexed;
};

/// Throws the first damage as an Error.
void requireWhole(const RecordFiles &files, const std::vector<IndexedFile> &indexed) {
  for (size_t file = 0; file < indexed.size(); ++file) {
    if (std::optional<int64_t> record = indexed[file].index->damage()) {
      OffsetIndex::Entry entry;
      indexed[file].index->find(*record, entry);
      throw Error(*files.failure(makeHandle(file, entry.number), entry.fault));
    }
  }
}

} // namespace

std::vector<IndexedFile> indexFiles(const Scope &scope, RecordFiles &files, Demand demand) {
  Context &context = files.context;
  Addressing least = files.hasRemote()      ? Addressing::Needed
                     : files.format->isEven ? Addressing::Unused
                                            : Addressing::Useful;
  if (demand.addressing < least)
    return {};
  bool isLarge = false;
  try {
    Indexer indexer(files);
    isLarge = indexer.survey() > context.pool->budget() / kHeldShare;
    if (files.hasRemote() && !isLarge)
      return {};
    std::vector<IndexedFile> indexed = std::move(indexer).run();
    if (!demand.ignoresErrors)
      requireWhole(files, indexed);
    return indexed;
  } catch (const MustStream &) {
    return {};
  } catch (const Error &error) {
    if (error.kind() != ErrorKind::Data && error.kind() != ErrorKind::Memory)
      throw;
    // A shuffle that holds the stream may run out of memory before it gets that far.
    if (isLarge && demand.addressing == Addressing::Needed && !scope.isNested())
      context.warn(files.plan.location, "the files cannot be addressed: " + error.message());
    return {};
  }
}

} // namespace pipec::runtime
