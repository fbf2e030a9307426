// How a source says what it will read, so that remote storage can send it meanwhile. For local
// files none of this does anything.

#ifndef PIPEC_RUNTIME_SOURCES_READ_AHEAD_H
#define PIPEC_RUNTIME_SOURCES_READ_AHEAD_H

#include "Sources/InputStream.h"

#include <span>

namespace pipec::runtime {

class Scope;

/// Ranges that are fetched at once. While it lives, `File::read` finds its bytes in them.
class ReadAhead {
public:
  explicit ReadAhead(Context &context) : context(context) {}

  /// Neighbouring ranges become one request. Never waits or throws: a fault is left to the read.
  void add(const std::string &path, int64_t offset, int64_t count);

private:
  Context &context;
};

/// A second base for a Source that yields references. The stage that reads them asks as soon as
/// their order is known, long before it calls `Source::read`.
class ReadsAhead {
public:
  /// Whether any of its files is remote. If not, `announce` is never called.
  virtual bool isRemote() const = 0;
  /// Adds the ranges that reading these handles will take. Any thread may call it.
  virtual void announce(std::span<const int64_t> handles, ReadAhead &ranges) const = 0;

protected:
  ~ReadsAhead() = default;
};

/// For a source that streams its files one after another. Opening one starts to fetch those that
/// follow it and, at the end of the list, the first ones for the next pass.
class UpcomingFiles {
public:
  /// `paths` must outlive it.
  UpcomingFiles(Scope &scope, const std::vector<std::string> &paths);

  std::unique_ptr<InputStream> open(size_t index, StreamOptions options = {});

private:
  Context &context;
  const std::vector<std::string> &paths;
};

/// Whether `path` is a URL.
bool isRemotePath(std::string_view path);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_SOURCES_READ_AHEAD_H
