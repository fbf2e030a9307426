// Rows and cells, on random text that is dense with quotes, separators and line ends.

#include "Tables/CsvSyntax.h"

#include <gtest/gtest.h>

#include <random>

namespace pipec::runtime {
namespace {

std::string randomText(std::mt19937 &random, size_t mostSize) {
  constexpr std::string_view kAlphabet = "\"\"\",,\n\r \\#abc";
  std::string text(random() % mostSize, ' ');
  for (char &c : text)
    c = kAlphabet[random() % kAlphabet.size()];
  return text;
}

std::tuple<size_t, size_t, int64_t> extentOf(const CsvRow &row) {
  return {row.text.size(), row.size, row.lines};
}

TEST(CsvSyntax, ARowDoesNotDependOnWhereTheBufferEnds) {
  const CsvDialect dialects[] = {{}, {' '}, {',', '"', '\\', '#'}, {kNoCharacter, kNoCharacter}};
  std::mt19937 random(0); // NOLINT(bugprone-random-generator-seed)
  for (int trial = 0; trial < 20000; ++trial) {
    std::string text = randomText(random, 40) + "a";
    const CsvDialect &dialect = dialects[trial % 4];
    size_t limit = trial % 3 == 0 ? random() % 20 : SIZE_MAX;
    std::optional<CsvRow> whole = findCsvRow(text, true, dialect, limit);
    ASSERT_TRUE(whole && whole->size > 0) << text;
    for (size_t size = 0; size <= text.size(); ++size) {
      std::vector<char> part(text.begin(), text.begin() + size);
      if (auto row = findCsvRow({part.data(), size}, false, dialect, limit)) {
        ASSERT_EQ(extentOf(*row), extentOf(*whole)) << text << " cut at " << size;
      }
    }
  }
}

TEST(CsvSyntax, QuotedCellsComeBackAsTheyWere) {
  std::mt19937 random(0); // NOLINT(bugprone-random-generator-seed)
  std::vector<CsvCell> cells;
  std::string storage;
  for (int trial = 0; trial < 5000; ++trial) {
    CsvDialect dialect{.escape = trial % 2 ? '\\' : kNoCharacter};
    std::vector<std::string> texts(1 + random() % 5);
    std::string row;
    for (std::string &text : texts) {
      text = randomText(random, 70);
      row += row.empty() ? "\"" : ",\"";
      for (char c : text) {
        if (c == '"' || (c == '\\' && trial % 2))
          row += trial % 2 ? '\\' : '"';
        row += c;
      }
      row += '"';
    }
    ASSERT_EQ(findCsvRow(row + "\r\nnext", false, dialect)->size, row.size() + 2);
    ASSERT_EQ(splitCsvRow(row, dialect, cells), QuoteFault::None) << row;
    ASSERT_EQ(cells.size(), texts.size());
    for (size_t i = 0; i < cells.size(); ++i)
      ASSERT_EQ(unescapeCsvCell(cells[i], dialect, storage), texts[i]);
  }
}

} // namespace
} // namespace pipec::runtime
