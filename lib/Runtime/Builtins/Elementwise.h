// Makes a site of a function on scalars, which then takes tensors too.

#ifndef PIPEC_RUNTIME_BUILTINS_ELEMENTWISE_H
#define PIPEC_RUNTIME_BUILTINS_ELEMENTWISE_H

#include "Builtins/SiteMakers.h"
#include "Parsers/RecordSchema.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace pipec::runtime {

/// The scalars of an argument. Those of a scalar argument are all the same.
struct Operand {
  const std::byte *data = nullptr;
  size_t stride = 0;

  template <typename Scalar>
  Scalar at(int64_t index) const {
    if constexpr (std::is_same_v<Scalar, std::string_view>) {
      auto string = at<PipecString>(index);
      return {string.data, static_cast<size_t>(string.size)};
    } else {
      Scalar scalar;
      std::memcpy(&scalar, data + index * stride, sizeof scalar);
      return scalar;
    }
  }
};

/// `Site::apply(Parameters..., std::byte *result, Arena &scratch)` computes one scalar. A parameter
/// is a std::string_view or an int64_t. Each argument is a scalar or has the result's shape.
template <typename Site, typename... Parameters>
class ElementwiseSite : public BuiltinSite {
public:
  void call(const std::byte *arguments, std::byte *results, Arena &scratch) const final {
    std::array<Operand, sizeof...(Parameters)> operands;
    Tensor model(resultType.scalar, {}, nullptr);
    for (size_t index = 0; index < operands.size(); ++index) {
      const Layout &layout = layouts[index];
      operands[index] = {arguments + layout.offset, layout.stride};
      if (layout.stride > 0) {
        model = plan.parameters[index].view(operands[index].data);
        operands[index].data = static_cast<const std::byte *>(model.data());
      }
    }
    int64_t count = model.size();
    std::byte *result = results;
    if (resultType.isTensor) {
      result = scratch.allocate(count * resultSize, PIPEC_ALIGNMENT);
      resultType.setCell(results, result, model.shape());
    }
    [count, result, operands, &scratch, this]<size_t... Index>(std::index_sequence<Index...>) {
      auto &&function = static_cast<const Site *>(this)->begin();
      for (int64_t at = 0, size = resultSize; at < count; ++at)
        function.apply(operands[Index].template at<Parameters>(at)..., result + at * size, scratch);
    }(std::index_sequence_for<Parameters...>());
  }

  /// What has the `apply` for one call. A site that keeps state during a call hides this.
  const Site &begin() const { return static_cast<const Site &>(*this); }

private:
  friend Site;

  /// The result has scalars of the type `gives`, or without that of any type of numbers.
  ElementwiseSite(const BuiltinPlan &plan, std::optional<ScalarType> gives) : plan(plan) {
    constexpr std::array kTakes{std::is_same_v<Parameters, int64_t> ? ScalarType::I64
                                                                    : ScalarType::String...};
    requireSignature(plan, plan.results.size() == 1 &&
                               std::ranges::equal(plan.parameters, kTakes, {}, &Type::scalar));
    resultType = plan.results.front();
    resultSize = scalarSize(resultType.scalar);
    requireSignature(
        plan, (gives ? resultType.scalar == gives : resultType.scalar != ScalarType::String) &&
                  resultType.isTensor == std::ranges::any_of(plan.parameters, &Type::isTensor));
    size_t offset = 0;
    for (size_t index = 0; index < layouts.size(); ++index) {
      const Type &type = plan.parameters[index];
      requireSignature(plan, !type.isTensor || type.shape.size() == resultType.shape.size());
      layouts[index] = {offset, type.isTensor ? scalarSize(type.scalar) : 0};
      offset += paddedCellSize(type);
    }
  }

  const BuiltinPlan &plan;
  Type resultType;

  struct Layout {
    size_t offset, stride;
  };

  std::array<Layout, sizeof...(Parameters)> layouts;
  size_t resultSize = 0;
};

template <typename Site>
std::unique_ptr<BuiltinSite> makeSite(const BuiltinPlan &plan, Context &context) {
  if constexpr (std::is_constructible_v<Site, const BuiltinPlan &, Context &>)
    return std::make_unique<Site>(plan, context);
  else
    return std::make_unique<Site>(plan);
}

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_BUILTINS_ELEMENTWISE_H
