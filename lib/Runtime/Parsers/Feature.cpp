// Reads a list in any of its encodings: once to count its values, and once to store them.

#include "Parsers/Feature.h"

#include "Core/Messages.h"
#include "Parsers/Scalars.h"
#include "Parsers/Varints.h"

#include <algorithm>

namespace pipec::runtime {
namespace {

using Wire = protozero::pbf_wire_type;

/// Calls `visit(kind, list)` for each list of an entry. A message that is given twice is merged.
template <typename Visitor>
void forEachList(std::string_view entry, Visitor visit) {
  forEachPart(entry, [&](uint32_t part, std::string_view feature) {
    if (part == 2)
      forEachPart(feature, [&](uint32_t kind, std::string_view list) {
        if (kind <= static_cast<uint32_t>(ListKind::Integers))
          visit(static_cast<ListKind>(kind), list);
      });
  });
}

/// Calls `visit(bytes)` for each string, or for each run of numbers. A number that is not packed
/// is encoded as a run of one would be.
template <typename Visitor>
void forEachRun(ListKind kind, std::string_view list, Visitor visit) {
  protozero::pbf_reader reader(list.data(), list.size());
  while (reader.next(1)) {
    if (reader.wire_type() == Wire::length_delimited) {
      protozero::data_view run = reader.get_view();
      visit(std::string_view(run.data(), run.size()));
      continue;
    }
    bool isValue = (kind == ListKind::Floats && reader.wire_type() == Wire::fixed32) ||
                   (kind == ListKind::Integers && reader.wire_type() == Wire::varint);
    const char *start = reader.data().data();
    reader.skip();
    if (isValue)
      visit(std::string_view(start, reader.data().data()));
  }
}

int64_t countValues(ListKind kind, std::string_view run) {
  auto endsNumber = [](char byte) { return (byte & 0x80) == 0; };
  if (kind == ListKind::Bytes)
    return 1;
  if (kind == ListKind::Floats ? run.size() % sizeof(float) != 0
                               : !run.empty() && !endsNumber(run.back()))
    throw protozero::end_of_buffer_exception();
  return kind == ListKind::Floats ? run.size() / sizeof(float) : countVarints(run);
}

/// The values of a feature. A list of another kind replaces those before it.
struct Contents {
  explicit Contents(std::string_view entry) {
    int64_t lists = 0;
    forEachList(entry, [&](ListKind listKind, std::string_view list) {
      if (listKind != kind) {
        kind = listKind;
        firstList = lists;
        count = 0;
      }
      ++lists;
      forEachRun(kind, list, [&](std::string_view run) {
        count += countValues(kind, run);
        lastRun = run;
      });
    });
  }

  ListKind kind = ListKind::None;
  int64_t firstList = 0;
  int64_t count = 0;
  std::string_view lastRun;
};

/// Returns the end of what it wrote.
std::byte *storeRun(const SchemaField &field, ListKind kind, std::string_view run, std::byte *to) {
  ScalarType type = field.type.scalar;
  auto outOfRange = [&](auto value) {
    return dataError("'{}' holds {}, which is out of range for {}", field.name, value,
                     scalarName(type));
  };
  if (kind == ListKind::Bytes) {
    storeString(run, to);
    return to + sizeof(PipecString);
  }
  if (type == ScalarType::F32)
    return std::ranges::copy(std::as_bytes(std::span(run)), to).out;
  if (kind == ListKind::Integers)
    to = storeVarints(type, run, to);
  size_t size = scalarSize(type);
  for (const char *at = run.data(), *end = at + run.size(); at != end; to += size) {
    if (kind == ListKind::Floats) {
      float value = 0;
      std::memcpy(&value, std::exchange(at, at + sizeof value), sizeof value);
      if (!storeReal(type, value, to))
        throw outOfRange(value);
      continue;
    }
    auto value = static_cast<int64_t>(protozero::decode_varint(&at, end));
    if (!storeInteger(type, value, to))
      throw outOfRange(value);
  }
  return to;
}

/// The extent of the type's `?`, if it has one, for this many values.
int64_t inferExtent(const SchemaField &field, int64_t count) {
  int64_t unit = 1;
  for (int64_t extent : field.type.shape)
    unit = extent == kDynamic ? unit : saturatingProduct(unit, extent);
  bool isFixed = field.type.isStatic() || unit == 0;
  if (isFixed ? count != unit : count % unit != 0)
    throw dataError("'{}' has type {}, which takes {}{}, but the feature has {}", field.name,
                    field.type.spelling(), isFixed ? "" : "a multiple of ", withNoun(unit, "value"),
                    count);
  return isFixed ? 0 : count / unit;
}

} // namespace

ListKind listKindOf(ScalarType type) {
  if (type == ScalarType::String)
    return ListKind::Bytes;
  return isFloatType(type) ? ListKind::Floats : ListKind::Integers;
}

std::string_view keyOfEntry(std::string_view entry) {
  std::string_view key;
  forEachPart(entry, [&](uint32_t part, std::string_view bytes) { key = part == 1 ? bytes : key; });
  return key;
}

void readFeature(std::string_view entry, const SchemaField &field, std::byte *cell, Arena &memory) {
  const Type &type = field.type;
  Contents contents(entry);
  // Writers mark a missing value by a feature with no list, or with an empty one.
  bool isMissing = contents.count == 0 && (contents.kind == ListKind::None || type.isStatic());
  if (isMissing && field.storeDefault(cell))
    return;
  if (contents.count > 0 && contents.kind != listKindOf(type.scalar)) {
    constexpr const char *kLists[] = {"", "bytes_list; declare it as string",
                                      "float_list; declare it as f32",
                                      "int64_list; declare it as i64"};
    throw dataError("'{}' has type {}, but the feature has {} {}", field.name, type.spelling(),
                    contents.kind == ListKind::Integers ? "an" : "a",
                    kLists[static_cast<size_t>(contents.kind)]);
  }
  int64_t inferred = inferExtent(field, contents.count);

  std::byte *to = cell;
  if (type.isTensor) {
    // Floats that are packed in one run are the tensor already.
    bool isInPlace = type.scalar == ScalarType::F32 && contents.count > 0 &&
                     contents.lastRun.size() == contents.count * sizeof(float);
    if (!isInPlace)
      to = memory.allocate(contents.count * scalarSize(type.scalar), sizeof(int64_t));
    type.setCell(cell, isInPlace ? static_cast<const void *>(contents.lastRun.data()) : to,
                 type.shape);
    std::span extents(reinterpret_cast<int64_t *>(cell + sizeof(void *)), type.shape.size());
    std::ranges::replace(extents, kDynamic, inferred);
    if (isInPlace)
      return;
  }
  int64_t lists = 0;
  forEachList(entry, [&](ListKind kind, std::string_view list) {
    if (lists++ >= contents.firstList && contents.count > 0)
      forEachRun(kind, list, [&](std::string_view run) { to = storeRun(field, kind, run, to); });
  });
}

} // namespace pipec::runtime
