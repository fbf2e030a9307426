// The path that every batch takes.

#include "Outputs.h"

#include "Arrays.h"
#include "Dlpack.h"

namespace pipec::python {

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
  if (kind == Structure::Kind::Field) {
    nb::object made = buildField(batch);
    PyObject *argument = made.ptr();
    return finish.is_none() ? made : call(finish, {&argument, 1});
  }
  if (kind == Structure::Kind::Record) {
    nb::dict record;
    for (size_t index = 0; index < members.size(); ++index)
      record[names[index]] = members[index].build(batch);
    return record;
  }
  nb::list items;
  for (const OutputBuilder &member : members)
    items.append(member.build(batch));
  return nb::tuple(items);
}

nb::object OutputBuilder::buildField(const Batch &batch) const {
  switch (form) {
  case Form::Array:
  case Form::ReadOnlyArray:
    return viewAsArray(batch, batch[field], form == Form::ReadOnlyArray);
  case Form::Capsule:
    return toCapsule({batch, field, false});
  case Form::Tensor:
  case Form::ReadOnlyTensor:
    return nb::cast(Field{batch, field, form == Form::ReadOnlyTensor});
  case Form::Strings:
    break;
  }
  return copyStrings(batch[field]);
}

} // namespace pipec::python
