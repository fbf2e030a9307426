// The target for the files of a cache on disk, of rows and of order.

#include "Cache/Segment.h"
#include "Core/Type.h"
#include "Fuzz.h"
#include "pipec/Runtime.h"

#include <cstring>
#include <fstream>
#include <xxhash.h>

namespace fs = std::filesystem;

namespace pipec::fuzz {
namespace {

using namespace runtime;

constexpr size_t kWord = sizeof(uint64_t), kFooterBytes = 2 * kWord;

/// A cache that one run has filled.
class FilledCache {
public:
  FilledCache() : root(fs::temp_directory_path() / "pipec-fuzz-XXXXXX") {
    require(mkdtemp(root.data()) != nullptr, "a folder can be made");
    run();
    entry = fs::directory_iterator(root)->path();
    for (const std::string &name : listOwnFiles(entry))
      (roleOf(name) == FileRole::Order ? order : rows) = {name, readFile(entry / name)};
  }
  FilledCache(const FilledCache &) = delete;
  ~FilledCache() {
    std::error_code ignored;
    fs::remove_all(root, ignored);
  }

  /// As DiskEntry::seedOf. The entry's name ends in the low word of its key.
  uint64_t seedOf(Identity identity) const {
    uint64_t key = std::stoull(entry.native().substr(entry.native().size() - 16), nullptr, 16);
    return key ^ (identity.low * PIPEC_SITE_STRIDE) ^ identity.high;
  }

  /// Runs with the segment in place of the one of its role. Returns whether any row was a hit.
  bool runWith(const std::string &segment, bool isOrder) const {
    for (const std::string &name : listOwnFiles(entry))
      fs::remove(entry / name);
    std::ofstream(entry / rows.name, std::ios::binary) << (isOrder ? rows.bytes : segment);
    std::ofstream(entry / order.name, std::ios::binary) << (isOrder ? segment : order.bytes);
    return run().diskCacheHits > 0;
  }

private:
  /// Damage is never an error. A forged row may have any values, but has its type.
  LoaderStats run() const {
    Loader loader(artifact, {.pipeline = "cached",
                             .params = {{"path", root}},
                             .threads = 1,
                             .memory = 1 << 24,
                             .cacheMemory = 1 << 24,
                             .onWarning = [](const std::string &) {}});
    for (const Batch &batch : loader) {
      for (size_t field = 0; field < batch.fieldCount(); ++field) {
        Type type = Type::parse(batch.pipeline().fields[field].type).value();
        require(!type.isStatic() || std::ranges::equal(type.shape, batch[field].shape()),
                "a field has the extents of its type");
        contentsOf(batch[field]);
      }
    }
    return loader.stats();
  }

  struct Stored {
    std::string name, bytes;
  };

  const Artifact artifact = Artifact::load(storedArtifactPath());
  std::string root;
  fs::path entry;
  Stored rows, order;
};

/// Gives the header and the table their checksums.
void sealSegment(std::string &bytes) {
  if (bytes.size() < kSegmentHeaderBytes + kFooterBytes)
    return;
  overwrite(bytes, 2 * kWord, XXH3_64bits(bytes.data(), 2 * kWord));
  size_t footer = bytes.size() - kFooterBytes, tableBytes = 0;
  std::memcpy(&tableBytes, &bytes[footer], kWord);
  if (tableBytes <= footer)
    overwrite(bytes, footer + kWord, XXH3_64bits(&bytes[footer - tableBytes], tableBytes));
}

bool fuzzCache(std::string_view input) {
  static const FilledCache cache;
  std::string bytes(input);
  sealSegment(bytes);
  std::optional<SegmentTable> table;
  try {
    table = readSegmentTable(MemoryFile(bytes).path());
  } catch (const Error &) {
    return false;
  }
  // A loader would look up whatever paths and URLs the sources name.
  if (!table || !table->sources.empty())
    return false;
  size_t at = kSegmentHeaderBytes;
  for (const SegmentTable::Row &row : table->rows) {
    size_t size = row.bytes - kWord;
    overwrite(bytes, at + size, XXH3_64bits_withSeed(&bytes[at], size, cache.seedOf(row.identity)));
    at += row.bytes;
  }
  return cache.runWith(bytes, !table->order.empty());
}

const Registration kTarget("cache", fuzzCache);

} // namespace
} // namespace pipec::fuzz
