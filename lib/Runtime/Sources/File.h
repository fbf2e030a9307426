// Reads files by position.

#ifndef PIPEC_RUNTIME_SOURCES_FILE_H
#define PIPEC_RUNTIME_SOURCES_FILE_H

#include <cstdint>
#include <memory>
#include <string>

namespace pipec::runtime {

/// A regular file. Each function throws an Error that names it.
class File {
public:
  explicit File(std::string path);
  File(const File &) = delete;
  ~File();

  const std::string &path() const { return name; }
  int64_t size() const { return bytes; }
  int descriptor() const { return handle; }

  /// Returns less than `count` only at the end of the file. Any thread may call it.
  int64_t read(int64_t offset, void *target, int64_t count) const;

  bool isGzip() const;

  /// Leaves the descriptor open for good.
  void abandon() { handle = -1; }

private:
  std::string name;
  int handle;
  int64_t bytes = 0;
};

bool fileExists(const std::string &path);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_SOURCES_FILE_H
