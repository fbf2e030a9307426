// The table of values of one loader, and the arguments that stages take from it.

#ifndef PIPEC_RUNTIME_CORE_VALUES_H
#define PIPEC_RUNTIME_CORE_VALUES_H

#include "Core/Parameters.h"
#include "pipec/Runtime/Error.h"

namespace pipec::runtime {

class Values {
public:
  /// Binds the parameters. Throws Error if one is unknown, missing or ill-typed.
  Values(const PipelinePlan &plan, const std::map<std::string, Value> &given);

  /// Adds a result of the setup kernel. The type and the cell must outlive the table.
  void append(const Type &type, const std::byte *cell);

  const void *const *cells() const { return table.data(); }
  Tensor operator[](size_t index) const;

private:
  std::deque<BoundParameter> parameters;
  std::vector<const Type *> types;
  std::vector<const void *> table;
};

/// Each function throws Error.
class Arguments {
public:
  Arguments(const Values &values, const StagePlan &stage) : values(values), stage(stage) {}

  bool has(const std::string &name) const { return stage.arguments.contains(name); }
  int64_t integer(const std::string &name, int64_t minimum = INT64_MIN) const;
  /// One string, or a list of them.
  std::vector<std::string> strings(const std::string &name) const;

  /// Blames the parameters that the argument was computed from, else the program.
  Error invalid(const std::string &name, const std::string &complaint) const;

private:
  Tensor get(const std::string &name) const;

  const Values &values;
  const StagePlan &stage;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_VALUES_H
