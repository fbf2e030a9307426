// Matches given values with parameters, and reads the arguments of stages.

#include "Core/Values.h"

#include "Core/Messages.h"

#include <algorithm>

namespace pipec::runtime {

Values::Values(const PipelinePlan &plan, const std::map<std::string, Value> &given)
    : parameters(std::make_shared<std::deque<BoundParameter>>()),
      types(std::max(plan.valueCount, plan.parameters.size())), table(types.size()) {
  std::vector<std::string> names(plan.parameters.size());
  std::ranges::transform(plan.parameters, names.begin(), &ParameterPlan::name);
  for (const auto &[name, value] : given)
    if (std::ranges::count(names, name) == 0)
      throw usageError("the pipeline '{}' has no parameter '{}'; it has {}", plan.info.name, name,
                       quotedList(names));
  for (const ParameterPlan &parameter : plan.parameters) {
    auto found = given.find(parameter.name);
    if (found == given.end() && !parameter.defaultValue)
      throw usageError("the pipeline '{}' needs a value for the parameter '{}', of type {}",
                       plan.info.name, parameter.name, parameter.type.spelling());
    parameters->emplace_back(parameter,
                             found == given.end() ? *parameter.defaultValue : found->second);
    set(parameters->size() - 1, parameter.type, parameters->back().cell());
  }
}

void Values::set(size_t index, const Type &type, const std::byte *cell) {
  types[index] = &type;
  table[index] = cell;
}

const Type &Values::type(size_t index) const {
  if (!types[index])
    throw dataError("the plan reads value {}, which nothing computes", index);
  return *types[index];
}

Tensor Values::operator[](size_t index) const {
  return type(index).view(static_cast<const std::byte *>(table[index]));
}

const ArgumentPlan &Arguments::find(const std::string &name) const {
  auto found = stage.arguments.find(name);
  if (found == stage.arguments.end())
    throw dataError("the plan gives {} no argument '{}'", stage.name, name);
  return found->second;
}

Tensor Arguments::tensor(const std::string &name) const {
  const ArgumentPlan &argument = find(name);
  Tensor value = values[argument.value];
  ScalarType scalar = argument.scalar.value_or(value.type());
  if (scalarSize(scalar) != scalarSize(value.type()))
    throw dataError("the plan gives {} an argument '{}' of the wrong width", stage.name, name);
  return {scalar, value.shape(), value.data()};
}

const std::byte *Arguments::cell(const std::string &name) const {
  return static_cast<const std::byte *>(values.cells()[find(name).value]);
}

std::vector<std::string> Arguments::numbered() const {
  std::vector<std::string> names;
  while (has(std::to_string(names.size())))
    names.push_back(std::to_string(names.size()));
  return names;
}

int64_t Arguments::integer(const std::string &name, int64_t minimum) const {
  Tensor given = tensor(name);
  if (given.type() != ScalarType::I64 || given.rank() != 0)
    throw dataError("the plan gives {} an argument '{}' that is no i64", stage.name, name);
  // A nested dataset asks for each element, so only the wording of an error takes the long way.
  int64_t value = given.values<int64_t>()[0];
  return value >= minimum ? value : integers(name, minimum)[0];
}

std::vector<int64_t> Arguments::integers(const std::string &name, int64_t minimum) const {
  std::span<const int64_t> list = tensor(name).values<int64_t>();
  for (int64_t value : list)
    if (value < minimum)
      throw invalid(name, fmt::format("must be at least {}, but is {}", minimum, value));
  return {list.begin(), list.end()};
}

double Arguments::real(const std::string &name) const { return reals(name).at(0); }

std::vector<double> Arguments::reals(const std::string &name) const {
  std::span<const double> list = tensor(name).values<double>();
  return {list.begin(), list.end()};
}

std::vector<std::string> Arguments::strings(const std::string &name) const {
  Tensor tensor = this->tensor(name);
  std::vector<std::string> list(tensor.size());
  for (int64_t i = 0; i < tensor.size(); ++i)
    list[i] = tensor.string(i);
  return list;
}

Error Arguments::invalid(const std::string &name, const std::string &complaint) const {
  std::string message = fmt::format("the argument '{}' of {} {}", name, stage.name, complaint);
  const std::vector<std::string> &parameters = stage.arguments.at(name).parameters;
  if (parameters.empty())
    return {ErrorKind::Data, message, stage.location};
  return {ErrorKind::Usage,
          fmt::format("{}; it comes from the parameter{} {}", message,
                      parameters.size() > 1 ? "s" : "", quotedList(parameters)),
          stage.location};
}

} // namespace pipec::runtime
