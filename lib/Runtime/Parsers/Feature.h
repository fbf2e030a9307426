// The parts of a tf.train.Example, in protobuf's wire format:
//
//   Example  { Features features = 1; }
//   Features { map<string, Feature> feature = 1; }     an entry: { key = 1; value = 2; }
//   Feature  { oneof { BytesList = 1; FloatList = 2; Int64List = 3; } }
//   ...List  { repeated value = 1; }                   numbers are packed or not
//
// Malformed bytes raise a protozero::exception.

#ifndef PIPEC_RUNTIME_PARSERS_FEATURE_H
#define PIPEC_RUNTIME_PARSERS_FEATURE_H

#include "Core/BufferPool.h"
#include "Parsers/RecordSchema.h"

#include <protozero/pbf_reader.hpp>

namespace pipec::runtime {

/// The numbers of the fields of a Feature.
enum class ListKind : uint8_t { None, Bytes, Floats, Integers };

/// The kind of list that holds this type.
ListKind listKindOf(ScalarType type);

/// Calls `visit(number, bytes)` for each field of `message` that has a length, and skips the rest.
template <typename Visitor>
void forEachPart(std::string_view message, Visitor visit) {
  protozero::pbf_reader reader(message.data(), message.size());
  while (reader.next()) {
    if (reader.wire_type() != protozero::pbf_wire_type::length_delimited) {
      reader.skip();
      continue;
    }
    uint32_t number = reader.tag();
    protozero::data_view part = reader.get_view();
    visit(number, std::string_view(part.data(), part.size()));
  }
}

std::string_view keyOfEntry(std::string_view entry);

/// Writes the cell of `field` from an entry of the map. Throws Error if its list does not fit.
void readFeature(std::string_view entry, const SchemaField &field, std::byte *cell, Arena &memory);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_PARSERS_FEATURE_H
