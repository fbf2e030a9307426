// The constant arguments of `csv`. One that is absent is detected in each file.

#ifndef PIPEC_RUNTIME_TABLES_CSV_OPTIONS_H
#define PIPEC_RUNTIME_TABLES_CSV_OPTIONS_H

#include "Parsers/RecordSchema.h"
#include "Tables/CsvSyntax.h"

namespace pipec::runtime {

struct CsvOptions {
  /// All of it, so that what a file means does not depend on which fields are used.
  RecordSchema schema;
  bool hasHeader = true;
  std::optional<char> separator;
  std::optional<char> decimal;
  /// Its separator does not count.
  CsvDialect dialect;
  std::optional<int64_t> skipRows;
  std::optional<bool> skipTotals;
  std::optional<bool> trim;
  bool isRagged = false;
  /// The argument `na`.
  std::vector<std::string> missingMarks;
  /// Empty if it is detected.
  std::string encoding;

  /// Reads StagePlan::options. Throws a std::exception if they are malformed.
  static CsvOptions fromJson(std::string_view json);
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_TABLES_CSV_OPTIONS_H
