// The layer on which the front end builds IR: scalar arithmetic, checks, regions and draws.

#ifndef PIPEC_FRONTEND_SEMANTICS_EMITTER_H
#define PIPEC_FRONTEND_SEMANTICS_EMITTER_H

#include "Semantics/Object.h"
#include "pipec/Dialect/Pipe/IR/PipeOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"
#include "llvm/Support/SaveAndRestore.h"

namespace pipec::frontend {

class Emitter;

/// A scalar of the IR with arithmetic that folds. Integers and indices count as signed.
class Term {
public:
  /// A term, or a number that takes the type of the term that it meets.
  class Operand {
  public:
    Operand(Term term) : value(term.value) {}
    Operand(int64_t number) : number(number) {}

  private:
    friend Term;
    Value value;
    int64_t number = 0;
  };

  Term() = default;
  Term(Emitter &emitter, Value value) : emitter(&emitter), value(value) {}
  operator Value() const { return value; }
  Type getType() const { return value.getType(); }
  std::optional<int64_t> getConstant() const;

  Term operator+(Operand other) const;
  Term operator-(Operand other) const;
  Term operator*(Operand other) const;
  /// Integers are truncated, and the divisor is neither 0 nor -1.
  Term operator/(Operand other) const;
  Term operator%(Operand other) const;
  Term operator&(Operand other) const;
  Term operator|(Operand other) const;
  Term operator^(Operand other) const;
  Term operator!() const { return *this ^ 1; }
  Term operator<(Operand other) const;
  Term operator<=(Operand other) const;
  Term operator>(Operand other) const;
  Term operator>=(Operand other) const;
  Term equals(Operand other) const;
  Term differs(Operand other) const;
  /// Compares integers as unsigned, so that a negative one is below nothing.
  Term isBelow(Operand other) const;
  Term min(Operand other) const;
  Term max(Operand other) const;
  /// `then` where this condition holds, else `otherwise`.
  Term select(Term then, Operand otherwise) const;
  /// A constant of the same type.
  Term like(int64_t number) const;

  template <typename Op>
  Term apply(Operand other) const;

private:
  Value resolve(Operand other) const { return other.value ? other.value : like(other.number); }
  Term compare(mlir::arith::CmpIPredicate integers, mlir::arith::CmpFPredicate floats,
               Operand other) const;

  Emitter *emitter = nullptr;
  Value value;
};

using Terms = SmallVector<Term, 4>;

/// The rounded sum of two floats, and what the rounding lost.
std::pair<Term, Term> addExactly(Term a, Term b);

/// Where random calls get their keys.
struct Draws {
  Value key; ///< Null outside the body of a stage.
  int64_t nextSite = 0;
};

class Emitter : private mlir::OpBuilder::Listener {
public:
  explicit Emitter(mlir::MLIRContext &context) : builder(&context, this) {}

  mlir::Location locate(Position at) const;
  mlir::Location getLocation() const { return locate(position); }
  Type getType(StringRef name) const { return getNamedType(builder.getContext(), name); }

  template <typename... Parts>
  [[noreturn]] void fail(const Parts &...parts) const {
    frontend::fail(position, parts...);
  }

  template <typename Op, typename... Arguments>
  Op create(Arguments &&...arguments) {
    return Op::create(builder, getLocation(), std::forward<Arguments>(arguments)...);
  }
  template <typename Op, typename... Arguments>
  Term fold(Arguments &&...arguments) {
    return term(builder.createOrFold<Op>(getLocation(), std::forward<Arguments>(arguments)...));
  }

  Term term(Value value) { return {*this, value}; }
  Term term(const Object &scalar) { return term(scalar.getValue()); }
  Term constant(Type type, int64_t number);
  Term floatConstant(Type type, double number);
  Term index(int64_t number) { return constant(builder.getIndexType(), number); }
  Term i64(int64_t number) { return constant(builder.getI64Type(), number); }
  /// Casts between i64 and index.
  Term toIndex(Term number);
  Term toI64(Term number);
  Object toObject(Term number) { return {toI64(number), builder.getI64Type()}; }

  /// Passes on `value` where `condition` holds. Each `{}` of the message stands for a detail. A
  /// check that is known to fail is a compile error.
  Term require(Value value, Term condition, StringRef message, ArrayRef<Term> details = {});

  /// Moves the ops of `block` to the insertion point.
  void splice(mlir::Block &block);
  /// An scf.if with one result.
  Term choose(Term condition, function_ref<Term()> then, function_ref<Term()> otherwise);

  /// The key of the enclosing stage's element, for the function `user`.
  Value getKey(StringRef user);
  /// The key of the next site, of which `user` takes up `count`.
  Value takeSites(StringRef user, int64_t count = 1);

  /// Notes that regions nest `levels` below the current one.
  void reach(int levels);

  /// Call before building a dataset op.
  void beginStage(StringRef name);

  mlir::OpBuilder builder;
  Position position; ///< Of the ops that are built, and of errors.
  Draws draws;
  mlir::Operation *stage = nullptr; ///< The stage whose body is being built, if any.
  bool allowsDatasets = false;
  bool isUnreachable = false; ///< In a branch that a constant condition rules out.
  /// In the function of a `grad`, where calls are inlined and expansions wait for the derivative.
  bool isDifferentiated = false;
  int stages = 0;
  int64_t generics = 0; ///< Grows with each generic, and with each call that leads to one.
  int regionDepth = 0;
  int deepestRegion = 0;
  int64_t work = 0;
  int64_t operations = 0; ///< That were built. Each counts as work too.

private:
  void notifyOperationInserted(mlir::Operation *, mlir::OpBuilder::InsertPoint) override {
    ++work;
    ++operations;
  }
};

template <typename Op>
Term Term::apply(Operand other) const {
  return emitter->fold<Op>(value, resolve(other));
}

/// While it lives, ops go to the end of a block, where no dataset can stand unless it says so.
class Inside {
public:
  Inside(Emitter &emitter, mlir::Block &block, bool allowsDatasets = false)
      : guard(emitter.builder), datasets(emitter.allowsDatasets, allowsDatasets),
        depth(emitter.regionDepth, emitter.regionDepth + 1) {
    emitter.reach(0);
    emitter.builder.setInsertionPointToEnd(&block);
  }

private:
  mlir::OpBuilder::InsertionGuard guard;
  llvm::SaveAndRestore<bool> datasets;
  llvm::SaveAndRestore<int> depth;
};

/// Numbers the draws of a loop: if it has any it is one site, and its body starts again at 0.
class LoopDraws {
public:
  explicit LoopDraws(Emitter &emitter) : emitter(emitter), outer(emitter.draws) {
    emitter.draws.nextSite = 0;
  }
  /// Call at the start of each of the loop's blocks, with the i64 number of the pass.
  void enter(Term count);
  void finish();

private:
  Emitter &emitter;
  Draws outer;
  SmallVector<IterationOp, 2> keys;
};

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_SEMANTICS_EMITTER_H
