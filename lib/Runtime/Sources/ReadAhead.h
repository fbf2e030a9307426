// How a source says what it will read, so that remote storage can send it meanwhile. For local
// files none of this does anything.

#ifndef PIPEC_RUNTIME_SOURCES_READ_AHEAD_H
#define PIPEC_RUNTIME_SOURCES_READ_AHEAD_H

#include "Sources/InputStream.h"

#include <span>

namespace pipec::runtime {

class Scope;
class Transfer;

/// Ranges that are fetched at once. While it lives, `File::read` finds its bytes in them.
class ReadAhead {
public:
  explicit ReadAhead(Context &context) : context(context) {}

  /// The range may run past the end. Never waits or throws: a fault is left to the read.
  void add(const std::string &path, int64_t offset, int64_t count);

  /// Nothing if a range runs to the end of a file whose size is not known yet.
  std::optional<int64_t> bytes() const;
  /// Neighbouring ranges become one request.
  void start();

private:
  struct Range {
    std::shared_ptr<RemoteObject> object;
    int64_t begin, end;
  };

  Context &context;
  std::vector<Range> ranges;
  std::vector<std::shared_ptr<Transfer>> transfers;
};

/// A second base for a Source that yields references. The stage that reads them then keeps many
/// chunks in flight, and fetches all that one needs at once, before it calls `Source::read`.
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
  ~UpcomingFiles();

  std::unique_ptr<InputStream> open(size_t index, StreamOptions options = {});

private:
  struct Next;

  Context &context;
  const std::vector<std::string> &paths;
  const bool wrapsAround;
  std::optional<size_t> current;
  std::vector<Next> queue;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_SOURCES_READ_AHEAD_H
