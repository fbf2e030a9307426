// Matrix products, with NumPy's rules for shapes.

#include "Builtins/Matmul.h"

#include "Semantics/Elementary.h"
#include "pipec/Dialect/Calculus/IR/CalculusOps.h"

using namespace mlir;

namespace pipec::frontend {

static Object rearrange(Emitter &e, ArrayRef<Term> extents, const Input &input) {
  if (extents.empty())
    return extract(e, input.tensor, Terms(input.axes.size(), e.index(0)));
  return generate(e, extents, input,
                  [](ArrayRef<Term>, ArrayRef<Object> scalars) { return scalars[0]; });
}

/// Checks the extents that meet, and makes each as static as the other.
static void matchShapes(Emitter &e, Object &a, Object &b) {
  SmallVector<int64_t> left(a.getShape()), right(b.getShape());
  SmallVector<std::pair<size_t, size_t>> meetings{
      {left.size() - 1, std::max<size_t>(right.size(), 2) - 2}};
  for (size_t back = 3; back <= std::min(left.size(), right.size()); ++back)
    if (left[left.size() - back] != 1 && right[right.size() - back] != 1)
      meetings.emplace_back(left.size() - back, right.size() - back);

  Terms extents = getExtents(e, a);
  extents.append(getExtents(e, b));
  Term matches = e.constant(e.builder.getI1Type(), 1);
  for (auto [i, j] : meetings) {
    matches = matches & extents[i].equals(extents[left.size() + j]);
    left[i] = right[j] = ShapedType::isDynamic(left[i]) ? right[j] : left[i];
  }
  // Not even a branch that is ruled out can hold static extents that disagree.
  llvm::SaveAndRestore reachable(e.isUnreachable, false);
  std::string message = phrase("'matmul' cannot multiply the shapes ", getShapeFormat(left.size()),
                               " and ", getShapeFormat(right.size()));
  a = castShape(e, guard(e, a, matches, message, extents), left);
  b = castShape(e, guard(e, b, matches, message, extents), right);
}

Object matmul(Emitter &e, const Call &call) {
  SmallVector<Object> operands = call.getUnified({"a", "b"});
  for (auto [name, operand] : llvm::zip(std::array{"a", "b"}, operands))
    if (!operand.isTensor() || !isNumber(operand.getScalarType()))
      call.reject(name, "a tensor of numbers");
  Type scalar = operands[0].getScalarType();
  Type working = isFloat(scalar) ? getWorkingType(e, scalar) : scalar;
  matchShapes(e, operands[0], operands[1]);
  Object a = castTo(e, operands[0], working), b = castTo(e, operands[1], working);

  // A vector is a row on the left and a column on the right, and the product lacks that axis.
  bool isRow = a.getRank() == 1, isColumn = b.getRank() == 1;
  if (isRow)
    a = rearrange(e, {e.index(1), getExtent(e, a, 0)}, {a, {1U}});
  if (isColumn)
    b = rearrange(e, {getExtent(e, b, 0), e.index(1)}, {b, {0U}});
  ++e.generics;
  Object product(e.create<calculus::MatmulOp>(a.getValue(), b.getValue()), working);
  getTensorType(e, product.getShape(), scalar);

  if (isRow || isColumn) {
    Input input{product, {}};
    Terms kept;
    for (auto [axis, extent] : llvm::enumerate(getExtents(e, product))) {
      size_t back = product.getRank() - axis;
      bool isAdded = (back == 2 && isRow) || (back == 1 && isColumn);
      input.axes.push_back(isAdded ? std::nullopt : std::optional<unsigned>(kept.size()));
      if (!isAdded)
        kept.push_back(extent);
    }
    product = rearrange(e, kept, input);
  }
  return castTo(e, product, scalar);
}

} // namespace pipec::frontend
