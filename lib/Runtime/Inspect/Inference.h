// Infers the types of fields from their values, and spells them as a schema.

#ifndef PIPEC_RUNTIME_INSPECT_INFERENCE_H
#define PIPEC_RUNTIME_INSPECT_INFERENCE_H

#include "Core/Type.h"

#include <list>
#include <map>

namespace pipec::runtime {

/// What the values of one field have in common.
class FieldEvidence {
public:
  /// Each value is one call of `addShape`, and one of `addScalar` for each scalar in it.
  void addShape(std::span<const int64_t> extents = {});
  void addScalar(ScalarType type);
  /// For a value that is a record.
  void addRecord();
  /// In the order in which they were first asked for.
  FieldEvidence &member(std::string_view key);

  /// For a format that has only lists: if each had one item, the field is a scalar.
  void takeSinglesForScalars();

  /// Nothing if no one type holds all values.
  std::optional<Type> type() const;

  std::string name;
  /// How many values it had. One that is absent or null is not counted.
  int64_t count = 0;
  /// Why a schema cannot have it, if so.
  std::string obstacle;
  /// A comment for its line.
  std::string remark;
  std::list<FieldEvidence> members;

private:
  bool isRecord = false;
  std::optional<ScalarType> scalar;
  std::optional<std::vector<int64_t>> shape;
  std::map<std::string, FieldEvidence *, std::less<>> memberByKey;
};

/// f32, unless that would lose whole numbers or the range.
ScalarType floatTypeFor(double value);

/// The item `const SCHEMA = {...}`. A field that some of the records lack gets a default. Empty if
/// no field can be read.
std::string spellSchema(const FieldEvidence &record);

/// As a literal of the language.
std::string spellString(std::string_view bytes);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_INSPECT_INFERENCE_H
