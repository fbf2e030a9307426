// The table of values of one loader, and the arguments that stages take from it.

#ifndef PIPEC_RUNTIME_CORE_VALUES_H
#define PIPEC_RUNTIME_CORE_VALUES_H

#include "Core/Parameters.h"
#include "pipec/Runtime/Error.h"

namespace pipec::runtime {

/// A copy shares the cells.
class Values {
public:
  /// Binds the parameters. Throws Error if one is unknown, missing or ill-typed.
  Values(const PipelinePlan &plan, const std::map<std::string, Value> &given);

  /// Fills a place with a result of a setup kernel. The type and the cell must outlive the table.
  void set(size_t index, const Type &type, const std::byte *cell);

  const void *const *cells() const { return table.data(); }
  /// Each throws Error if the place is not filled.
  const Type &type(size_t index) const;
  Tensor operator[](size_t index) const;

private:
  std::shared_ptr<std::deque<BoundParameter>> parameters;
  std::vector<const Type *> types;
  std::vector<const void *> table;
};

/// Each function throws Error.
class Arguments {
public:
  Arguments(const Values &values, const StagePlan &stage) : values(values), stage(stage) {}

  bool has(const std::string &name) const { return stage.arguments.contains(name); }
  int64_t integer(const std::string &name, int64_t minimum = INT64_MIN) const;
  /// An f64, or a list of them.
  double real(const std::string &name) const;
  std::vector<double> reals(const std::string &name) const;
  /// An i64[?].
  std::vector<int64_t> integers(const std::string &name, int64_t minimum = INT64_MIN) const;
  /// One string, or a list of them.
  std::vector<std::string> strings(const std::string &name) const;

  /// A value of any type, and its cell. They last as long as the scope.
  Tensor tensor(const std::string &name) const;
  const Type &type(const std::string &name) const { return values.type(find(name).value); }
  const std::byte *cell(const std::string &name) const;
  /// The names "0", "1", ... of the numbered arguments.
  std::vector<std::string> numbered() const;

  /// Blames the parameters that the argument was computed from, else the program.
  Error invalid(const std::string &name, const std::string &complaint) const;

private:
  const ArgumentPlan &find(const std::string &name) const;

  const Values &values;
  const StagePlan &stage;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_VALUES_H
