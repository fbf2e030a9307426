// Matches given values with parameters, and reads the arguments of stages.

#include "Core/Values.h"

#include "Core/Messages.h"

#include <algorithm>

namespace pipec::runtime {

Values::Values(const PipelinePlan &plan, const std::map<std::string, Value> &given) {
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
    parameters.emplace_back(parameter,
                            found == given.end() ? *parameter.defaultValue : found->second);
    append(parameter.type, parameters.back().cell());
  }
}

void Values::append(const Type &type, const std::byte *cell) {
  types.push_back(&type);
  table.push_back(cell);
}

Tensor Values::operator[](size_t index) const {
  return types[index]->view(static_cast<const std::byte *>(table[index]));
}

Tensor Arguments::get(const std::string &name) const {
  if (!has(name))
    throw dataError("the plan gives {} no argument '{}'", stage.name, name);
  return values[stage.arguments.at(name).value];
}

int64_t Arguments::integer(const std::string &name, int64_t minimum) const {
  Tensor tensor = get(name);
  if (tensor.type() != ScalarType::I64 || tensor.rank() != 0)
    throw dataError("the plan gives {} an argument '{}' that is no i64", stage.name, name);
  int64_t value = tensor.values<int64_t>()[0];
  if (value < minimum)
    throw invalid(name, fmt::format("must be at least {}, but is {}", minimum, value));
  return value;
}

std::vector<std::string> Arguments::strings(const std::string &name) const {
  Tensor tensor = get(name);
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
