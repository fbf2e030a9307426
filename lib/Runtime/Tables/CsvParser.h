// Reads the rows of one table into columns.

#ifndef PIPEC_RUNTIME_TABLES_CSV_PARSER_H
#define PIPEC_RUNTIME_TABLES_CSV_PARSER_H

#include "Formats/Format.h"
#include "Tables/CsvLayout.h"

namespace pipec::runtime {

class CsvParser final : public Parser {
public:
  /// It writes the fields of the schema that have the numbers `used`. `onGuess` is called after a
  /// run in which a cell was taken for Windows-1252.
  CsvParser(std::shared_ptr<const CsvOptions> options, CsvLayout layout,
            const std::vector<size_t> &used, std::function<void()> onGuess);

  const CsvLayout &layout() const { return table; }

  void parse(const RecordRun &run) const override;

private:
  class Reading;

  struct Target {
    enum class Form { Number, String, List, Spread, Absent };

    const SchemaField *field;
    std::span<const size_t> places;
    Form form;
    size_t cellSize;
    /// Whether a cell that reads as a number may still stand for a missing one.
    bool checksMissing;
  };

  const std::shared_ptr<const CsvOptions> options;
  const CsvLayout table;
  const std::function<void()> onGuess;
  std::vector<Target> targets;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_TABLES_CSV_PARSER_H
