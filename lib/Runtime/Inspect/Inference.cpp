#include "Inspect/Inference.h"

#include "Parsers/Scalars.h"
#include "pipec/Support/Printable.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace pipec::runtime {
namespace {

using enum ScalarType;

// Well within what a program may have.
constexpr size_t kMostFields = 4000;
constexpr size_t kMostNameBytes = 1000;

constexpr std::string_view kReservedWords =
    " and const else extern false fn for if import in let not or pipeline true var while ";

std::string spellName(std::string_view name) {
  auto isPart = [](char c) {
    return c == '_' || (c >= '0' && c <= '9') || ((c | 32) >= 'a' && (c | 32) <= 'z');
  };
  bool isPlain = !name.empty() && name[0] > '9' && std::ranges::all_of(name, isPart) &&
                 kReservedWords.find(fmt::format(" {} ", name)) == std::string_view::npos;
  return isPlain ? std::string(name) : spellString(name);
}

std::string_view spellDefault(const Type &type) {
  if (!type.isStatic())
    return "[]";
  return type.scalar == String      ? "\"\""
         : type.scalar == Bool      ? "false"
         : isFloatType(type.scalar) ? "0.0"
                                    : "0";
}

/// Whether `name` is also the whole name of a member of a member, as "a.b" may be.
bool isPathOfAnother(const FieldEvidence &record, std::string_view name) {
  return std::ranges::any_of(record.members, [&](const FieldEvidence &outer) {
    if (!name.starts_with(outer.name + "."))
      return false;
    std::string_view rest = name.substr(outer.name.size() + 1);
    return std::ranges::count(outer.members, rest, &FieldEvidence::name) > 0 ||
           isPathOfAnother(outer, rest);
  });
}

/// Appends a line for each member, and returns how many of them are fields.
size_t spellMembers(const FieldEvidence &record, int64_t records, size_t depth, std::string &text) {
  std::string indent(2 * depth, ' ');
  size_t fields = 0;
  for (const FieldEvidence &field : record.members) {
    std::string name = spellName(field.name), inner;
    if (fields == kMostFields) {
      text += fmt::format("{}# and {} more\n", indent, record.members.size() - fields);
      break;
    }
    std::optional<Type> type = field.type();
    if (field.name.empty() || field.name.size() > kMostNameBytes) {
      text +=
          fmt::format("{}# {} is left out: it cannot be a name\n", indent, quoteData(field.name));
    } else if (isPathOfAnother(record, field.name)) {
      text += fmt::format("{}# {} is left out: a nested field has that name\n", indent, name);
    } else if (field.obstacle.empty() && spellMembers(field, records, depth + 1, inner) > 0) {
      text += fmt::format("{0}{1}: {{\n{2}{0}}},\n", indent, name, inner);
      ++fields;
    } else if (!type) {
      text += fmt::format("{}# {} is left out: {}\n", indent, name,
                          field.obstacle.empty() ? "it holds nothing to read" : field.obstacle);
    } else {
      std::string fallback, remark = field.remark;
      if (field.count < records) {
        if (!type->isStatic())
          type->shape[0] = kDynamic;
        fallback = fmt::format(" = {}", spellDefault(*type));
        remark = fmt::format("missing in {} of {}{}{}", records - field.count, records,
                             remark.empty() ? "" : "; ", remark);
      }
      text += fmt::format("{}{}: {}{},{}{}\n", indent, name, type->spelling(), fallback,
                          remark.empty() ? "" : "  # ", remark);
      ++fields;
    }
  }
  return fields;
}

} // namespace

void FieldEvidence::addShape(std::span<const int64_t> extents) {
  ++count;
  // An empty list does not show how deep it is.
  auto endsEmpty = [](std::span<const int64_t> some) { return !some.empty() && some.back() == 0; };
  if (!shape) {
    shape.emplace(extents.begin(), extents.end());
  } else if (shape->size() < extents.size() && !shape->empty() && !scalar) {
    shape->insert(shape->end(), extents.begin() + std::ssize(*shape), extents.end());
  }
  if (isRecord || extents.size() > shape->size() ||
      (extents.size() < shape->size() && !endsEmpty(extents))) {
    obstacle = "its values differ in structure";
    return;
  }
  for (size_t axis = 0; axis < extents.size(); ++axis)
    if ((*shape)[axis] != extents[axis] || extents[axis] == 0)
      (*shape)[axis] = kDynamic;
}

void FieldEvidence::addScalar(ScalarType type) {
  auto isNumber = [](ScalarType some) { return some != Bool && some != String; };
  if (!scalar || scalar == type)
    scalar = type;
  else if (isNumber(*scalar) && isNumber(type))
    scalar = std::max(*scalar, type);
  else
    obstacle = fmt::format("it has both {} and {} values", scalarName(*scalar), scalarName(type));
}

void FieldEvidence::addRecord() {
  ++count;
  isRecord = true;
  if (shape)
    obstacle = "its values differ in structure";
}

FieldEvidence &FieldEvidence::member(std::string_view key) {
  if (auto found = memberByKey.find(key); found != memberByKey.end())
    return *found->second;
  FieldEvidence &added = members.emplace_back();
  added.name = key;
  memberByKey.emplace(key, &added);
  return added;
}

void FieldEvidence::takeSinglesForScalars() {
  if (shape == std::vector<int64_t>{1})
    shape->clear();
}

std::optional<Type> FieldEvidence::type() const {
  if (!obstacle.empty() || !scalar || !shape)
    return std::nullopt;
  return Type{*scalar, !shape->empty(), *shape};
}

ScalarType floatTypeFor(double value) {
  double size = std::fabs(value);
  return std::isfinite(size) && (size > 0x1p24 || (size > 0 && size < 0x1p-126)) ? F64 : F32;
}

std::string spellSchema(const FieldEvidence &record) {
  std::string members;
  if (spellMembers(record, record.count, 1, members) == 0)
    return {};
  return fmt::format("const SCHEMA = {{\n{}}}\n", members);
}

std::string spellString(std::string_view bytes) {
  std::string text = "\"";
  for (char byte : bytes) {
    if (byte == '"' || byte == '\\' || byte == '\t')
      text += '\\';
    text += byte == '\t' ? 't' : byte;
  }
  return printable(text) + '"';
}

} // namespace pipec::runtime
