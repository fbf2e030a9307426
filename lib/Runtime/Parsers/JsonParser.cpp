// Finds the value of each key first, and then converts them in the schema's order. So the last of
// equal keys counts, and the order of the keys never decides which fault is reported.

#include "Parsers/JsonParser.h"

#include "Core/Messages.h"
#include "Parsers/JsonDocument.h"
#include "Parsers/Scalars.h"

#include <algorithm>
#include <cmath>

namespace pipec::runtime {

using Json = simdjson::dom::element;
using JsonType = simdjson::dom::element_type;
using List = simdjson::dom::array;

/// The state of one thread.
class JsonParser::Reading {
public:
  void read(const JsonParser &owner, std::string_view text, std::span<std::byte *const> targets,
            Arena &arena) {
    parser = &owner;
    cells = targets;
    memory = &arena;
    Json root = document.parse(text, owner.maxNesting, arena.source());
    if (!root.is_object())
      throw dataError("the JSON must be an object, but is {}", describe(root));
    found.assign(owner.nodes.size(), std::nullopt);
    readRecord(owner.nodes.front(), root);
    document.trim();
  }

private:
  std::string describe(Json value) const {
    if (std::optional<std::string_view> number = document.wideNumber(value))
      return std::string(number->substr(0, 60));
    if (value.is_string())
      return "the string " + quoteData(document.text(std::string_view(value)));
    if (value.is_array() || value.is_object())
      return value.is_array() ? "a list" : "an object";
    return simdjson::minify(value);
  }

  /// `object` is the nearest one that the text has, and `isPresent` says whether it is `record`.
  void readRecord(const Node &record, Json object, bool isPresent = true) {
    if (isPresent)
      for (auto [key, value] : simdjson::dom::object(object))
        if (int32_t member = record.keys.find(document.text(key)); member != KeyTable::kAbsent)
          found[record.members[member]] = value;
    for (size_t member : record.members) {
      const Node &node = parser->nodes[member];
      std::optional<Json> value = found[member];
      bool hasValue = value && !value->is_null();
      if (!node.field) {
        if (hasValue && !value->is_object())
          throw dataError("'{}' must be an object, but is {}", node.key, describe(*value));
        readRecord(node, hasValue ? *value : object, hasValue);
        continue;
      }
      field = &parser->declared.fields[*node.field];
      if (hasValue)
        readField(*value, cells[*node.field]);
      else if (!field->storeDefault(cells[*node.field]))
        throw value ? dataError("'{}' is null, and the schema gives it no default", field->name)
                    : absent(object);
    }
  }

  Error absent(Json object) const {
    std::vector<std::string> keys;
    for (auto [key, value] : simdjson::dom::object(object))
      keys.push_back(escapeData(document.text(key)));
    return absentField(*field, keys);
  }

  void readField(Json value, std::byte *cell) {
    const Type &type = field->type;
    if (!type.isTensor)
      return readScalar(value, cell);
    // The shape is checked in full before any memory is taken for it.
    shape = type.shape;
    measure(value, 0);
    std::ranges::replace(shape, kDynamic, 0);
    std::byte *element = memory->allocate(type.denseBytes(shape), sizeof(int64_t));
    type.setCell(cell, element, shape);
    readElements(value, shape.size(), element);
  }

  void measure(Json value, size_t axis) {
    if (!value.is_array())
      throw mismatch(value, "a list");
    int64_t count = 0;
    for (Json item : List(value)) {
      ++count;
      if (axis + 1 < shape.size())
        measure(item, axis + 1);
    }
    if (shape[axis] != kDynamic && shape[axis] != count)
      throw dataError("'{}' has type {}, but a list of {} stands where one of {} belongs",
                      field->name, field->type.spelling(), count, shape[axis]);
    shape[axis] = count;
  }

  void readElements(Json list, size_t rank, std::byte *&element) {
    size_t size = scalarSize(field->type.scalar);
    for (Json item : List(list)) {
      if (rank > 1)
        readElements(item, rank - 1, element);
      else
        readScalar(item, std::exchange(element, element + size));
    }
  }

  void readScalar(Json value, std::byte *cell) {
    ScalarType type = field->type.scalar;
    std::optional<std::string_view> wide = document.wideNumber(value);
    if (type == ScalarType::String) {
      if (wide || !value.is_string())
        throw mismatch(value, "a string");
      std::string_view text = document.text(std::string_view(value));
      auto *copy = reinterpret_cast<char *>(memory->allocate(text.size(), 1));
      std::ranges::copy(text, copy);
      return storeString({copy, text.size()}, cell);
    }
    bool fits = false;
    double real = 0;
    if (value.type() == JsonType::INT64) {
      fits = storeInteger(type, int64_t(value), cell);
    } else if (value.is_bool() && type == ScalarType::Bool) {
      fits = storeInteger(type, bool(value) ? 1 : 0, cell);
    } else if (wide && wide->find_first_of(".eENI") == std::string_view::npos) {
      fits = parseScalar(type, *wide, cell) == Parsed::Fine;
    } else if (wide) {
      fits = parseScalar(ScalarType::F64, *wide, reinterpret_cast<std::byte *>(&real)) ==
                 Parsed::Fine &&
             readReal(value, real, cell);
    } else if (value.get(real) == simdjson::SUCCESS) {
      fits = readReal(value, real, cell);
    } else {
      throw mismatch(value, type == ScalarType::Bool ? "true or false" : "a number");
    }
    if (!fits)
      throw dataError("'{}' holds {}, which is out of range for {}", field->name, describe(value),
                      scalarName(type));
  }

  /// A float that is whole, and too small to have been rounded, does for an integer.
  bool readReal(Json value, double real, std::byte *cell) const {
    ScalarType type = field->type.scalar;
    if (isFloatType(type))
      return storeReal(type, real, cell);
    if (real != std::trunc(real))
      throw mismatch(value, "an integer");
    return std::fabs(real) < 0x1p53 && storeInteger(type, static_cast<int64_t>(real), cell);
  }

  Error mismatch(Json value, std::string_view wanted) const {
    return dataError("'{}' has type {}, but {} stands where {} belongs", field->name,
                     field->type.spelling(), describe(value), wanted);
  }

  JsonDocument document;
  const JsonParser *parser = nullptr;
  std::span<std::byte *const> cells;
  Arena *memory = nullptr;
  /// For each node.
  std::vector<std::optional<Json>> found;
  const SchemaField *field = nullptr;
  std::vector<int64_t> shape;
};

JsonParser::JsonParser(RecordSchema schema, int64_t maxNesting)
    : declared(std::move(schema)), nodes(1), maxNesting(maxNesting) {
  for (size_t field = 0; field < declared.fields.size(); ++field) {
    size_t at = 0;
    // The fields of one record are neighbours.
    for (const std::string &key : declared.fields[field].path) {
      if (nodes[at].members.empty() || nodes[nodes[at].members.back()].key != key) {
        nodes[at].members.push_back(nodes.size());
        nodes.push_back({.key = key, .keys = KeyTable()});
      }
      at = nodes[at].members.back();
    }
    nodes[at].field = field;
  }
  for (Node &node : nodes) {
    std::vector<std::string_view> keys;
    keys.reserve(node.members.size());
    for (size_t member : node.members)
      keys.emplace_back(nodes[member].key);
    node.keys = KeyTable(keys);
  }
}

void JsonParser::parse(std::string_view text, std::span<std::byte *const> cells,
                       Arena &memory) const {
  thread_local Reading reading;
  reading.read(*this, text, cells, memory);
}

} // namespace pipec::runtime
