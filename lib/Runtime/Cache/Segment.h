// The files of a cache on disk. docs/caches.md defines their names and format.

#ifndef PIPEC_RUNTIME_CACHE_SEGMENT_H
#define PIPEC_RUNTIME_CACHE_SEGMENT_H

#include "Core/Keys.h"

#include <string>

namespace pipec::runtime {

constexpr uint64_t kCacheFormat = 1;
/// Where the first record of a segment begins.
constexpr int64_t kSegmentHeaderBytes = 24;

/// The files that a nested source opened, and a hash of how they were.
struct SourceStamp {
  std::string query;
  uint64_t stamp = 0;
};

struct SegmentTable {
  struct Row {
    Identity identity;
    int64_t bytes = 0;
  };

  /// Of the cache in its program.
  std::string location;
  /// Whether the sources in its writer's previous segment count for this one too.
  bool needsPrevious = false;
  std::vector<SourceStamp> sources;
  /// In the order of the records.
  std::vector<Row> rows;
  /// In a file of order: a saved Recording.
  std::string order;
};

std::string entryName(Identity key);
/// The format of the entry with this name, if it is the name of one.
std::optional<uint64_t> entryFormat(std::string_view name);

enum class FileRole { Foreign, Rows, Order, Partial };
FileRole roleOf(std::string_view name);
std::string rowsName(uint64_t writer, int64_t number);
std::string orderName(uint64_t variant);
/// The name of the segment that the same writer published before, or any other if there is none.
std::string previousRowsName(std::string_view name);
uint64_t newWriterId();

/// The regular files in a folder that have a role, sorted; none if it cannot be read.
std::vector<std::string> listOwnFiles(const std::string &folder);
/// Removes a partial file unless its writer is alive.
void removeIfAbandoned(const std::string &path);

/// Nothing if the format is newer. Throws Error if it is damaged or cannot be read.
std::optional<SegmentTable> readSegmentTable(const std::string &path);

/// Writes a partial file, which is removed unless it is published. Each function throws Error.
class SegmentWriter {
public:
  /// Creates the folder if need be.
  explicit SegmentWriter(std::string folder);
  SegmentWriter(const SegmentWriter &) = delete;
  ~SegmentWriter();

  const std::string &path() const { return partialPath; }
  int64_t size() const { return written; }

  void append(std::string_view bytes);
  /// Adds the table, and renames the file.
  void publish(const SegmentTable &table, const std::string &name);

private:
  void create();
  void abandon();

  const std::string folder;
  std::string partialPath;
  int descriptor = -1;
  int64_t written = 0;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CACHE_SEGMENT_H
