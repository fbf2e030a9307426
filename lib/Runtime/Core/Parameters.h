// Turns the values given for parameters into cells.

#ifndef PIPEC_RUNTIME_CORE_PARAMETERS_H
#define PIPEC_RUNTIME_CORE_PARAMETERS_H

#include "Core/Plan.h"

#include <deque>

namespace pipec::runtime {

/// A value laid out as a kernel reads it.
class BoundParameter {
public:
  /// Throws Error if the value does not have the parameter's type.
  BoundParameter(const ParameterPlan &parameter, const Value &value);
  BoundParameter(const BoundParameter &) = delete;

  const std::byte *cell() const { return type.isTensor ? tensorCell.data() : elements.data(); }

private:
  void borrow(const Value::Borrowed &numbers);
  void appendAxis(const Value &value, size_t axis);
  void appendScalar(const Value::Variant &value);
  void appendInteger(int64_t value);
  void appendFloat(double value);
  void appendBytes(const void *data, size_t bytes);

  const Type &type;
  std::vector<int64_t> extents;
  std::vector<std::byte> elements;
  std::deque<std::string> strings;
  std::vector<std::byte> tensorCell;
  std::shared_ptr<const void> borrowed;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_PARAMETERS_H
