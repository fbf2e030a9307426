// What the built-ins that make datasets share.

#ifndef PIPEC_FRONTEND_BUILTINS_STAGES_H
#define PIPEC_FRONTEND_BUILTINS_STAGES_H

#include "Builtins/Builtin.h"

namespace pipec::frontend {

/// The number of elements in a dataset, where that is sure.
using Length = std::optional<int64_t>;

inline Type getElement(Value dataset) {
  return mlir::cast<DatasetType>(dataset.getType()).getElement();
}
inline Length getLength(Value dataset) {
  return mlir::cast<DatasetType>(dataset.getType()).getLength();
}
/// The dataset before a method's dot.
inline Value getInput(const Call &call) { return call["input"].getValue(); }

/// Keeps a new stage within the limits on elements and on pipelines.
Object finishStage(Emitter &e, mlir::Operation *stage);

/// Builds a dataset op that has no body.
template <typename Op, typename... Arguments>
Object stage(Emitter &e, const Call &call, Arguments &&...arguments) {
  e.beginStage(call.getName());
  return finishStage(e, e.create<Op>(std::forward<Arguments>(arguments)...));
}

/// While it lives, ops go to the body of a stage, and draws use the key of its element.
class StageBody {
public:
  /// The stage gets its block, unless it has one. `extra` follows the element's fields.
  StageBody(Emitter &e, mlir::Operation *stage, mlir::TypeRange extra = {});

  const Object &getElement() const { return element; }
  mlir::ValueRange getExtra() const { return extra; }
  /// Ends the body with data that has been given its type.
  void yield(const Object &data);

private:
  Emitter &e;
  mlir::Block &block;
  Inside inside;
  llvm::SaveAndRestore<mlir::Operation *> current;
  llvm::SaveAndRestore<Value> key;
  mlir::ValueRange extra;
  Object element;
};

Object buildMap(Emitter &e, Value input, function_ref<Object(const Object &)> function);
/// Builds the block in which the argument `f` makes a dataset of each element, and types the stage.
Object buildNested(Emitter &e, const Call &call, mlir::Operation *stage);
/// A dataset of the slices of an argument.
Object buildSlices(Emitter &e, const Call &call, StringRef parameter);

/// Refuses a constant that is too small. The runtime checks the rest, and names their parameters.
Term getAtLeast(const Call &call, StringRef parameter, int64_t least);
/// A number or numbers of any type, as `scalar`. Only integers can become integers.
Object getNumbers(Emitter &e, const Call &call, StringRef parameter, Type scalar, size_t rank);
/// The scalars of a constant, as f64. None for any other value.
SmallVector<double> getConstantNumbers(const Object &numbers);

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_BUILTINS_STAGES_H
