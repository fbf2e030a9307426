// Reads a schema from the plan.

#include "Parsers/RecordSchema.h"

#include "Core/Messages.h"
#include "Parsers/Scalars.h"

#include <simdjson.h>

#include <deque>

namespace pipec::runtime {
namespace {

using Json = simdjson::dom::element;
using List = simdjson::dom::array;

/// A string, or a list of its bytes.
std::string readBytes(Json json) {
  if (json.is_string())
    return std::string(std::string_view(json));
  std::string bytes;
  for (int64_t byte : List(json))
    bytes += static_cast<char>(byte);
  return bytes;
}

std::shared_ptr<const std::byte> readDefault(Json json, const SchemaField &field) {
  struct Storage {
    std::vector<std::byte> cell, elements;
    std::deque<std::string> strings;
  };
  const Type &type = field.type;
  std::vector<int64_t> shape;
  for (int64_t extent : List(json["default_shape"]))
    shape.push_back(extent);
  auto fits = [](int64_t given, int64_t wanted) {
    return given >= 0 && (wanted == kDynamic || given == wanted);
  };
  if (!std::ranges::equal(shape, type.shape, fits))
    throw dataError("the default of '{}' has the wrong shape", field.name);

  auto storage = std::make_shared<Storage>();
  std::vector<std::byte> &elements = storage->elements;
  size_t size = scalarSize(type.scalar);
  elements.reserve(1); // Even an empty tensor has an address.
  for (Json value : List(json["default"])) {
    elements.resize(elements.size() + size);
    std::byte *element = &elements[elements.size() - size];
    if (type.scalar == ScalarType::String) {
      storeString(storage->strings.emplace_back(readBytes(value)), element);
    } else {
      int64_t bits = value;
      std::memcpy(element, &bits, size);
    }
  }
  // One value fills a whole shape.
  size_t given = elements.size(), wanted = type.denseBytes(shape);
  if (given != wanted && given != size)
    throw dataError("the default of '{}' has the wrong size", field.name);
  elements.resize(wanted);
  for (size_t at = given; at < wanted; at += size)
    std::memcpy(&elements[at], elements.data(), size);

  if (!type.isTensor)
    return {storage, elements.data()};
  storage->cell.resize(type.cellSize());
  type.setCell(storage->cell.data(), elements.data(), shape);
  return {storage, storage->cell.data()};
}

} // namespace

Error absentField(const SchemaField &field, const std::vector<std::string> &keys) {
  // A wrong name is the usual cause, so the list is long enough to hold the right one.
  constexpr size_t kMostKeys = 100;
  std::string list;
  for (size_t index = 0; index < std::min(keys.size(), kMostKeys); ++index)
    list += fmt::format("{}'{}'", index > 0 ? ", " : "", keys[index]);
  if (keys.size() > kMostKeys)
    list += fmt::format(" and {} more", keys.size() - kMostKeys);
  return dataError("'{}' is absent, and the schema gives it no default; {}", field.name,
                   keys.empty() ? "no keys are present" : "the keys present are " + list);
}

RecordSchema RecordSchema::fromOptions(std::string_view options) {
  simdjson::dom::parser parser;
  RecordSchema schema;
  for (Json json : List(parser.parse(options.data(), options.size())["schema"])) {
    SchemaField &field = schema.fields.emplace_back();
    field.name = readBytes(json["name"]);
    for (Json key : List(json["path"]))
      field.path.push_back(readBytes(key));
    std::optional<Type> type = Type::parse(std::string_view(json["type"]));
    if (!type || field.path.empty())
      throw dataError("the field '{}' of a schema is malformed", field.name);
    field.type = *type;
    if (json["default"].error() == simdjson::SUCCESS)
      field.fallback = readDefault(json, field);
  }
  return schema;
}

} // namespace pipec::runtime
