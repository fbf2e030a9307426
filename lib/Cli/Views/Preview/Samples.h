// The first samples of a pipeline, taken out of their batches.

#ifndef PIPEC_CLI_VIEWS_PREVIEW_SAMPLES_H
#define PIPEC_CLI_VIEWS_PREVIEW_SAMPLES_H

#include "pipec/Runtime/Batch.h"

#include <string>
#include <vector>

namespace pipec::cli {

/// A tensor, or a part of one. It is valid for as long as its batch is.
struct Slice {
  ScalarType type;
  std::vector<int64_t> shape;
  const void *data;

  Tensor tensor() const { return {type, shape, data}; }
  int64_t size() const { return tensor().size(); }
  /// The rows from `begin` to `end` of the first axis.
  Slice rows(int64_t begin, int64_t end) const;
  Slice row(int64_t index) const;
  /// All its values, in row-major order. Not for strings.
  std::vector<double> numbers() const;
};

inline bool isFloat(ScalarType type) { return type >= ScalarType::F16 && type <= ScalarType::F64; }
inline bool isInteger(ScalarType type) { return type >= ScalarType::U8 && type <= ScalarType::I64; }

/// One field of every sample.
struct Column {
  std::string name;
  /// Those of the field's type, without the batch's, and -1 for `?`.
  std::vector<int64_t> extents;
  std::vector<Slice> values;

  ScalarType scalar() const { return values.front().type; }
  /// As in `f32[3, 224, ?]`.
  std::string spellType() const;
};

class Samples {
public:
  /// Keeps the batch, and adds up to `most` of its samples.
  void add(const Batch &batch, int64_t most);

  int64_t count() const { return sampleCount; }
  /// Empty until there is a sample.
  const std::vector<Column> &columns() const { return table; }

private:
  std::vector<Batch> batches;
  std::vector<Column> table;
  int64_t sampleCount = 0;
};

} // namespace pipec::cli

#endif // PIPEC_CLI_VIEWS_PREVIEW_SAMPLES_H
