#include "Tables/CsvColumns.h"

#include "Core/Ascii.h"
#include "Core/Messages.h"
#include "Parsers/Scalars.h"
#include "Tables/CellDecoder.h"

#include <utf8proc.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace pipec::runtime {
namespace {

/// The columns that share a key.
using ColumnIndex = std::unordered_map<std::string, CsvPlaces>;

/// Puts columns such as "x10" and "x2" in the order of their numbers.
void sortByNumber(CsvPlaces &places, const std::vector<std::string> &names, size_t stemSize) {
  std::vector<std::pair<double, size_t>> numbered;
  for (size_t place : places)
    numbered.emplace_back(std::strtod(looseName(names[place]).c_str() + stemSize, nullptr), place);
  std::ranges::sort(numbered);
  std::ranges::transform(numbered, places.begin(), &std::pair<double, size_t>::second);
}

} // namespace

int64_t spreadWidth(const Type &type) {
  return type.isTensor && type.isStatic() ? type.denseBytes(type.shape) / scalarSize(type.scalar)
                                          : 1;
}

std::string looseName(std::string_view name) {
  std::string loose(name);
  if (std::ranges::any_of(name, [](unsigned char c) { return c >= 0x80; })) {
    std::unique_ptr<uint8_t, decltype(&std::free)> folded(
        utf8proc_NFKC_Casefold(reinterpret_cast<const uint8_t *>(loose.c_str())), std::free);
    if (folded)
      loose = reinterpret_cast<const char *>(folded.get());
  }
  // numpy.savetxt writes its header as a comment.
  if (loose.starts_with("# "))
    loose.erase(0, 2);
  std::erase_if(loose, [](char c) {
    return c == ' ' || c == '_' || c == '-' || c == '.' || (c >= '\t' && c <= '\r');
  });
  return lowerCase(loose);
}

std::vector<std::string> nameColumns(std::span<const CsvCell> header, const CsvOptions &options) {
  CellDecoder decoder(options.encoding);
  std::unordered_map<std::string, int> repeats;
  std::vector<std::string> names;
  std::string storage;
  for (const CsvCell &cell : header) {
    std::string_view text = unescapeCsvCell(cell, options.dialect, storage);
    std::string name = asFieldName(trimSpace(decoder.decode(text).value_or(text)));
    if (name.empty())
      name = fmt::format("Unnamed: {}", names.size());
    int repeat = repeats[name]++;
    names.push_back(repeat == 0 ? name : fmt::format("{}.{}", name, repeat));
  }
  return names;
}

ColumnMatch matchColumns(const std::vector<std::string> &names, const RecordSchema &schema) {
  std::unordered_set<std::string_view> wanted;
  for (const SchemaField &field : schema.fields)
    wanted.insert(field.name);
  ColumnIndex exact, loose, byStem;
  for (size_t column = 0; column < names.size(); ++column) {
    exact[names[column]].push_back(column);
    if (wanted.contains(names[column]))
      continue;
    std::string name = looseName(names[column]);
    loose[name].push_back(column);
    if (size_t stemSize = name.find_last_not_of("0123456789") + 1; stemSize < name.size())
      byStem[name.substr(0, stemSize)].push_back(column);
  }

  ColumnMatch match;
  auto complain = [&](std::string fault) { match.fault = match.fault.value_or(std::move(fault)); };
  for (const SchemaField &field : schema.fields) {
    std::string name = looseName(field.name), second = field.name + ".1";
    CsvPlaces places = exact[field.name];
    if (places.empty() && !name.empty())
      places = loose[name];
    if (places.size() > 1) {
      complain(fmt::format("has both {} and {} for the field '{}'; spell it as one of them",
                           quoteData(names[places[0]]), quoteData(names[places[1]]), field.name));
    } else if (places.size() == 1) {
      if (!exact[names[places[0]] + ".1"].empty() && !wanted.contains(second))
        complain(fmt::format("has several columns named '{}'; the schema must then also have the "
                             "second, as \"{}\"",
                             field.name, second));
    } else if (int64_t width = spreadWidth(field.type); width > 1 && !byStem[name].empty()) {
      places = byStem[name];
      sortByNumber(places, names, name.size());
      if (std::ssize(places) != width)
        complain(fmt::format("has {} columns from {} on, but the field '{}' has type {}",
                             places.size(), quoteData(names[places[0]]), field.name,
                             field.type.spelling()));
    }
    match.found += !places.empty();
    match.places.push_back(std::move(places));
  }
  return match;
}

} // namespace pipec::runtime
