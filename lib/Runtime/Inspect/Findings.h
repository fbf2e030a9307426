// What each format makes of the start of a file.

#ifndef PIPEC_RUNTIME_INSPECT_FINDINGS_H
#define PIPEC_RUNTIME_INSPECT_FINDINGS_H

#include "Formats/FrameInput.h"
#include "Inspect/Inference.h"
#include "pipec/Support/Numerals.h"

namespace pipec::runtime {

/// The most records that a schema is inferred from.
constexpr int64_t kSampleRecords = 10000;

/// No record is sampled that starts further into a file, unless it is the second.
constexpr int64_t kSampleBytes = 8 << 20;

/// The start of a text file.
struct Sample {
  std::string_view bytes;
  bool isAll = true;
};

struct Findings {
  std::string format;
  /// As in "the first 10000 rows".
  std::string sample;
  std::vector<std::string> notes;
  /// An item that `call` uses, or empty.
  std::string schema;
  /// The source, its arguments after the path, and the operators that follow.
  std::string source, arguments, operators;
};

/// As in "all 3 rows" or "the first 10000 rows".
inline std::string describeSample(int64_t count, std::string_view noun, bool isAll) {
  return (!isAll ? "the first " : count == 1 ? "the " : "all ") + withNoun(count, noun);
}

/// Why no source reads a file. The text follows its name.
struct Unreadable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Each gives nothing if the data is not of its format, and throws if it is, but cannot be read.
std::optional<Findings> findCsv(Sample sample);
std::optional<Findings> findJsonLines(Sample sample);
std::optional<Findings> findTfRecord(FrameInput &input);
std::optional<Findings> findTar(FrameInput &input);
std::optional<Findings> findNpy(FrameInput &input);
std::optional<Findings> findImage(FrameInput &input);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_INSPECT_FINDINGS_H
