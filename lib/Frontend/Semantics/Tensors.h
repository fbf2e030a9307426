// Builds tensors. An extent is an index, and is static exactly if it is a constant.

#ifndef PIPEC_FRONTEND_SEMANTICS_TENSORS_H
#define PIPEC_FRONTEND_SEMANTICS_TENSORS_H

#include "Semantics/Emitter.h"

namespace pipec::frontend {

/// An operand of a generic, and the axis of the result that each of its axes follows. An axis
/// that follows none has the extent 1.
struct Input {
  Object tensor;
  SmallVector<std::optional<unsigned>> axes;
};

/// Computes one scalar from its indices and from a scalar of each input.
using ScalarBody = function_ref<Object(ArrayRef<Term> at, ArrayRef<Object> scalars)>;

/// Fails if the shape is beyond the limits.
RankedTensorType getTensorType(Emitter &e, ArrayRef<int64_t> shape, Type scalar);

Term getExtent(Emitter &e, const Object &tensor, size_t axis);
Terms getExtents(Emitter &e, const Object &tensor);
/// Whether `extent` is known to be that of the tensor's axis.
bool isExtentOf(Term extent, const Object &tensor, size_t axis);
/// "[{}, {}]", for the message of a check.
std::string getShapeFormat(size_t rank);

/// Checks extents that the program chose: none is negative, and the tensor is not too large.
Terms checkExtents(Emitter &e, ArrayRef<Term> extents);
/// The tensor, behind a check.
Object guard(Emitter &e, const Object &tensor, Term condition, StringRef message,
             ArrayRef<Term> details = {});
/// The tensor with another shape, which has been checked.
Object castShape(Emitter &e, const Object &tensor, ArrayRef<int64_t> shape);

/// One linalg.generic. Without extents, the scalar itself. A body without inputs may compute
/// tensors of its own, and then runs in loops.
Object generate(Emitter &e, ArrayRef<Term> extents, ArrayRef<Input> inputs, ScalarBody body);
Object generate(Emitter &e, ArrayRef<Term> extents, function_ref<Object(ArrayRef<Term>)> body);

/// A tensor whose scalars are yet to be written.
Object createEmpty(Emitter &e, ArrayRef<Term> extents, Type scalar);

Term multiply(Emitter &e, ArrayRef<Term> extents);
/// The indices are inside the tensor.
Object extract(Emitter &e, const Object &tensor, ArrayRef<Term> at);
/// The position of `at` in row-major order.
Term linearize(Emitter &e, ArrayRef<Term> at, ArrayRef<Term> extents);

/// A box inside a tensor, with unit strides. A null size takes one index and drops the axis.
struct Box {
  Terms offsets;
  Terms sizes;

  static Box whole(Emitter &e, const Object &tensor);
  Terms getKeptSizes() const;
};
Object extractBox(Emitter &e, const Object &tensor, const Box &box);
/// `part` has the shape of the box.
Object insertBox(Emitter &e, const Object &tensor, const Box &box, const Object &part);

/// Stacks scalars or tensors of one scalar type along a new first axis.
Object stackRows(Emitter &e, ArrayRef<Object> rows);

/// Joins tensors of one scalar type along an axis of the first.
Object joinTensors(Emitter &e, ArrayRef<Object> parts, size_t axis);

/// The result of broadcasting tensors against one another.
struct Broadcast {
  Terms extents;
  SmallVector<Input> inputs;
};
/// Scalars among the operands are passed over.
Broadcast broadcast(Emitter &e, ArrayRef<Object> operands);
/// Broadcasts a scalar or a tensor to exactly these extents.
Object broadcastTo(Emitter &e, const Object &value, ArrayRef<Term> extents);
/// Applies `body` to a scalar of each operand, with broadcasting.
Object elementwise(Emitter &e, ArrayRef<Object> operands,
                   function_ref<Object(ArrayRef<Object>)> body);

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_SEMANTICS_TENSORS_H
