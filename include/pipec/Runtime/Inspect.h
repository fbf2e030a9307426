// Tells what a data set holds and how a program reads it, and where a saved state stands.

#ifndef PIPEC_RUNTIME_INSPECT_H
#define PIPEC_RUNTIME_INSPECT_H

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pipec {

struct Inspection {
  /// As in "CSV" or "TFRecord of tf.Example". It is told by content, never by name.
  std::string format;
  /// "gzip", "zlib" or "zstd", or empty.
  std::string compression;
  int64_t files = 0;
  /// What it is inferred from, as in "the first 10000 rows of 'a.csv'".
  std::string sample;
  /// What else a reader of the data should know.
  std::vector<std::string> notes;
  /// A whole program, whose one pipeline yields the data.
  std::string program;
};

/// `path` is a file, a folder, or whatever else a source takes, such as a glob or a URL. Throws
/// Error.
Inspection inspect(const std::string &path);

struct StatePosition {
  int64_t epoch = 0;
  /// The elements that all ranks had had when the rest of the epoch was last dealt anew.
  int64_t dealtBefore = 0;
  /// Delivered since then.
  int64_t outputs = 0;
  /// Whether every rank can take the state up, also in a world of another size.
  bool servesAnyRank = false;
};

/// `state` is from Loader::saveState. Throws Error if it is damaged.
StatePosition inspectState(std::string_view state);

} // namespace pipec

#endif // PIPEC_RUNTIME_INSPECT_H
