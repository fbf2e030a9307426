// The path that every batch takes.

#include "Outputs.h"

#include "Arrays.h"
#include "Dlpack.h"

#include <algorithm>

namespace pipec::python {
namespace {

/// A view keeps its whole batch. So that a list of an epoch's labels does not keep the images too,
/// a field is copied if it is small, and this many times smaller than another.
constexpr size_t kLargestCopy = size_t{32} << 10, kLeastRatio = 16;

size_t largestFieldBytes(const Batch &batch) {
  size_t largest = 0;
  for (size_t index = 0; index < batch.fieldCount(); ++index)
    if (Tensor field = batch[index]; field.type() != ScalarType::String)
      largest = std::max(largest, field.bytes().size());
  return largest;
}

} // namespace

OutputBuilder::OutputBuilder(const Structure &structure, const nb::list &recipes)
    : kind(structure.kind), field(structure.field) {
  if (kind == Structure::Kind::Field) {
    nb::object recipe = recipes[field];
    form = nb::cast<Form>(recipe[0]);
    finish = recipe[1];
    makesArrays = form == Form::Array || form == Form::ReadOnlyArray;
  }
  for (const Structure &member : structure.members)
    makesArrays |= members.emplace_back(member, recipes).makesArrays;
  for (const std::string &name : structure.names)
    names.push_back(decode(name, "surrogateescape"));
}

nb::object OutputBuilder::build(const Batch &batch) const {
  return build(batch,
               batch.device() ? 0 : std::min(largestFieldBytes(batch) / kLeastRatio, kLargestCopy));
}

nb::object OutputBuilder::build(const Batch &batch, size_t mostCopied) const {
  if (kind == Structure::Kind::Field) {
    nb::object made = buildField(batch, mostCopied);
    PyObject *argument = made.ptr();
    return finish.is_none() ? made : call(finish, {&argument, 1});
  }
  if (kind == Structure::Kind::Record) {
    nb::dict record;
    for (size_t index = 0; index < members.size(); ++index)
      record[names[index]] = members[index].build(batch, mostCopied);
    return record;
  }
  nb::list items;
  for (const OutputBuilder &member : members)
    items.append(member.build(batch, mostCopied));
  return nb::tuple(items);
}

nb::object OutputBuilder::buildField(const Batch &batch, size_t mostCopied) const {
  Tensor value = batch[field];
  auto isCopied = [&] { return mostCopied > 0 && value.bytes().size() <= mostCopied; };
  switch (form) {
  case Form::Array:
  case Form::ReadOnlyArray: {
    if (!isCopied())
      return viewAsArray(batch, value, form == Form::ReadOnlyArray);
    nb::object copy = copyToArray(value);
    if (form == Form::ReadOnlyArray) // Whether a field is writable must not depend on its size.
      copy.attr("setflags")(false);
    return copy;
  }
  case Form::Capsule:
    return toCapsule({batch, field, false}, isCopied());
  case Form::Tensor:
  case Form::ReadOnlyTensor:
    return nb::cast(Field{batch, field, form == Form::ReadOnlyTensor});
  case Form::Strings:
    break;
  }
  return copyStrings(value);
}

} // namespace pipec::python
