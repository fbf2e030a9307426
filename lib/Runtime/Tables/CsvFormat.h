// Tables as a format of delimited records: a record is a row, numbered by its first line.

#ifndef PIPEC_RUNTIME_TABLES_CSV_FORMAT_H
#define PIPEC_RUNTIME_TABLES_CSV_FORMAT_H

#include "Formats/Format.h"
#include "Tables/CsvOptions.h"

namespace pipec::runtime {

class CsvFormat final : public Format {
public:
  /// `json` is StagePlan::options, and `used` names the fields to parse, in the schema's order.
  /// `warn` gets at most one message of each kind. Throws Error.
  CsvFormat(std::string_view json, const std::vector<std::string> &used, int64_t maxLineBytes,
            std::function<void(const std::string &)> warn);

  std::unique_ptr<Framer> open(FrameInput &input) const override;

private:
  enum Warning { EmptyFile, AbsentColumn, GuessedEncoding, WarningCount };

  void warnOnce(Warning kind, const std::string &message) const;

  const std::shared_ptr<const CsvOptions> options;
  const int64_t maxLineBytes;
  const std::function<void(const std::string &)> warn;
  std::vector<size_t> usedFields;
  mutable std::atomic<bool> hasWarned[WarningCount] = {};
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_TABLES_CSV_FORMAT_H
