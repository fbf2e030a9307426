// Tells what a data set holds, and how a program reads it.

#ifndef PIPEC_RUNTIME_INSPECT_H
#define PIPEC_RUNTIME_INSPECT_H

#include <cstdint>
#include <string>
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

} // namespace pipec

#endif // PIPEC_RUNTIME_INSPECT_H
