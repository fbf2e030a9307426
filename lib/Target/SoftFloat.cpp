// Expands rounding, fused multiply-adds, remainders and the conversions of 16-bit floats.

#include "SoftFloat.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

#include <cmath>

using namespace llvm;

namespace {

using Operands = ArrayRef<Value *>;

/// The layout of an f64.
constexpr int kFractionBits = 52, kMaxExponent = 2047, kLeastPower = -1074;

/// A finite f64 without its sign: `significand * 2^(exponent - 1 + kLeastPower)`.
struct Parts {
  Value *significand, *exponent;
};

/// Where not said otherwise, operands may be vectors.
class FloatBuilder : public IRBuilder<> {
public:
  using IRBuilder::IRBuilder;

  Value *round(Intrinsic::ID kind, Value *x);
  Value *fuseSingles(Operands operands);
  Value *fuseDoubles(Operands operands);
  Value *remainderOfDoubles(Operands operands);
  Value *narrow(Value *x, Type *target);
  Value *widenHalf(Value *x);

  Value *convert(Value *x, Type *scalar) {
    return CreateFPCast(x, x->getType()->getWithNewType(scalar));
  }

private:
  static Value *integer(Value *like, int64_t value) {
    return ConstantInt::getSigned(like->getType(), value);
  }
  static Value *real(Value *like, double value) { return ConstantFP::get(like->getType(), value); }
  static int fractionBits(Type *type) { return type->getFPMantissaWidth() - 1; }

  Value *bitsOf(Value *x) {
    Type *type = x->getType();
    return CreateBitCast(x, type->getWithNewType(getIntNTy(type->getScalarSizeInBits())));
  }
  Value *magnitude(Value *x) { return CreateUnaryIntrinsic(Intrinsic::fabs, x); }
  Value *isFinite(Value *x) { return CreateFCmpOLT(magnitude(x), real(x, INFINITY)); }
  Value *isNonzero(Value *x) { return CreateFCmpONE(x, real(x, 0)); }
  Value *plus(Value *x, int64_t value) { return CreateAdd(x, integer(x, value)); }
  Value *larger(Value *x, Value *y) { return CreateBinaryIntrinsic(Intrinsic::smax, x, y); }
  Value *smaller(Value *x, Value *y) { return CreateBinaryIntrinsic(Intrinsic::umin, x, y); }
  Value *leadingZeros(Value *x) { return CreateBinaryIntrinsic(Intrinsic::ctlz, x, getFalse()); }

  /// Drops the low `count` bits, at least one, and rounds to the nearest, or on a tie to even.
  Value *shiftToEven(Value *x, Value *count) {
    Value *belowHalf = plus(CreateShl(integer(x, 1), plus(count, -1)), -1);
    Value *isOdd = CreateAnd(CreateLShr(x, count), 1);
    return CreateLShr(CreateAdd(CreateAdd(x, belowHalf), isOdd), count);
  }

  Parts split(Value *x) {
    Value *bits = bitsOf(magnitude(x));
    Value *exponent = larger(CreateLShr(bits, kFractionBits), integer(bits, 1));
    return {CreateSub(bits, CreateShl(plus(exponent, -1), kFractionBits)), exponent};
  }

  /// Gives a subnormal its leading bit at the place of a normal number's.
  Parts normalize(Parts x) {
    Value *shift = plus(leadingZeros(x.significand), kFractionBits - 63);
    return {CreateShl(x.significand, shift), CreateSub(x.exponent, shift)};
  }

  BasicBlock *addBlock() { return BasicBlock::Create(Context, "", GetInsertBlock()->getParent()); }

  void returnUnless(Value *condition, Value *result) {
    BasicBlock *onward = addBlock(), *exit = addBlock();
    CreateCondBr(condition, onward, exit);
    SetInsertPoint(exit);
    CreateRet(result);
    SetInsertPoint(onward);
  }
};

/// Adding the least number that has no fraction rounds to even.
Value *FloatBuilder::round(Intrinsic::ID kind, Value *x) {
  Value *whole = real(x, std::ldexp(1, fractionBits(x->getType()))), *size = magnitude(x);
  Value *result = CreateCopySign(CreateFSub(CreateFAdd(size, whole), whole), x);
  if (kind == Intrinsic::floor)
    result = CreateSelect(CreateFCmpOGT(result, x), CreateFSub(result, real(x, 1)), result);
  else if (kind == Intrinsic::ceil)
    result = CreateSelect(CreateFCmpOLT(result, x), CreateFAdd(result, real(x, 1)), result);
  return CreateSelect(CreateFCmpOLT(size, whole), CreateCopySign(result, x), x);
}

/// The product is exact in f64. A sum that is not goes to its odd neighbour, which is never a tie
/// of f32, so that the second rounding gives what a single one would.
Value *FloatBuilder::fuseSingles(Operands operands) {
  auto wide = map_to_vector(operands, [&](Value *x) { return convert(x, getDoubleTy()); });
  Value *product = CreateFMul(wide[0], wide[1]), *sum = CreateFAdd(product, wide[2]);
  Value *added = CreateFSub(sum, product);
  Value *productError = CreateFSub(product, CreateFSub(sum, added));
  Value *error = CreateFAdd(productError, CreateFSub(wide[2], added));
  Value *bits = bitsOf(sum);
  Value *towardZero = CreateSub(bits, CreateLShr(CreateXor(bits, bitsOf(error)), 63));
  Value *odd = CreateBitCast(CreateOr(towardZero, 1), sum->getType());
  return convert(CreateSelect(isNonzero(error), odd, sum), getFloatTy());
}

/// The body of a function on scalars. It adds in 256 bits, with the product at bit 64. A term that
/// lies further from the other than fits is moved closer, where it still only breaks a tie.
Value *FloatBuilder::fuseDoubles(Operands operands) {
  constexpr int kWidth = 256, kProductPlace = 64, kHighestPlace = 180;
  Value *x = operands[0], *y = operands[1], *z = operands[2], *rounded = CreateFMul(x, y);
  Value *isOrdinary = getTrue();
  for (Value *factor : {x, y})
    isOrdinary = CreateAnd({isOrdinary, isFinite(factor), isNonzero(factor)});
  returnUnless(isOrdinary, CreateFAdd(rounded, z));
  returnUnless(isFinite(z), z);
  returnUnless(isNonzero(z), rounded);

  auto wide = [&](Value *value) { return CreateZExt(value, getIntNTy(kWidth)); };
  auto withSign = [&](Value *value, Value *number) {
    return CreateSelect(CreateIsNeg(bitsOf(number)), CreateNeg(value), value);
  };
  Parts a = normalize(split(x)), b = normalize(split(y)), c = normalize(split(z));
  // The exponent of the sum's last bit, as Parts counts it.
  Value *productExponent = plus(CreateAdd(a.exponent, b.exponent), kLeastPower - 1);
  Value *base = larger(plus(productExponent, -kProductPlace), plus(c.exponent, -kHighestPlace));
  Value *product = CreateShl(CreateMul(wide(a.significand), wide(b.significand)), kProductPlace);
  Value *place = larger(CreateSub(c.exponent, base), getInt64(0));
  Value *addend = withSign(CreateShl(wide(c.significand), wide(place)), z);
  Value *sum = CreateAdd(withSign(product, rounded), addend);
  returnUnless(CreateIsNotNull(sum), real(x, 0));

  Value *size = CreateBinaryIntrinsic(Intrinsic::abs, sum, getFalse());
  Value *zeros = CreateTrunc(leadingZeros(size), getInt64Ty());
  Value *excess = CreateSub(getInt64(kWidth - kFractionBits - 1), zeros);
  Value *dropped = larger(excess, CreateSub(getInt64(1), base));
  Value *significand = CreateTrunc(shiftToEven(size, wide(dropped)), getInt64Ty());
  // The significand's leading bit adds the last 1 to the exponent.
  Value *exponent = smaller(plus(CreateAdd(base, dropped), -1), getInt64(kMaxExponent));
  Value *bits = CreateAdd(CreateShl(exponent, kFractionBits), significand);
  Value *result = CreateBitCast(smaller(bits, bitsOf(real(x, INFINITY))), getDoubleTy());
  return CreateSelect(CreateIsNeg(sum), CreateFNeg(result), result);
}

/// The body of a function on scalars: long division, by as many bits at a time as fit in 64.
Value *FloatBuilder::remainderOfDoubles(Operands operands) {
  Value *x = operands[0], *y = operands[1];
  returnUnless(CreateAnd(isFinite(x), isNonzero(y)), real(x, NAN));
  returnUnless(CreateFCmpOGE(magnitude(x), magnitude(y)), x);
  Parts dividend = split(x), divisor = split(y);
  Value *distance = CreateSub(dividend.exponent, divisor.exponent);

  BasicBlock *before = GetInsertBlock(), *loop = addBlock(), *after = addBlock();
  CreateBr(loop);
  SetInsertPoint(loop);
  PHINode *rest = CreatePHI(getInt64Ty(), 2), *pending = CreatePHI(getInt64Ty(), 2);
  Value *step = smaller(pending, getInt64(63 - kFractionBits));
  Value *nextRest = CreateURem(CreateShl(rest, step), divisor.significand);
  Value *nextPending = CreateSub(pending, step);
  rest->addIncoming(dividend.significand, before);
  rest->addIncoming(nextRest, loop);
  pending->addIncoming(distance, before);
  pending->addIncoming(nextPending, loop);
  CreateCondBr(CreateIsNull(nextPending), after, loop);

  SetInsertPoint(after);
  Value *fraction =
      CreateFMul(CreateSIToFP(nextRest, getDoubleTy()), real(x, std::ldexp(1, -kFractionBits)));
  Value *scale = CreateBitCast(CreateShl(divisor.exponent, kFractionBits), getDoubleTy());
  return CreateCopySign(CreateFMul(fraction, scale), x);
}

/// From a scalar f32 or f64 to f16 or bf16, with no instruction on those.
Value *FloatBuilder::narrow(Value *x, Type *target) {
  const fltSemantics &format = target->getFltSemantics();
  int kept = fractionBits(target), given = fractionBits(x->getType());
  int leastNormal = APFloat::semanticsMinExponent(format);
  int rebias = leastNormal - APFloat::semanticsMinExponent(x->getType()->getFltSemantics());
  int64_t infinity = APFloat::getInf(format).bitcastToAPInt().getSExtValue();

  Value *size = magnitude(x), *bits = bitsOf(size);
  Value *rounded =
      shiftToEven(plus(bits, -(int64_t{rebias} << given)), integer(bits, given - kept));
  Value *result = smaller(rounded, integer(bits, infinity));
  if (rebias != 0) {
    // The last place of this number is that of the target's subnormals, so a sum with it rounds.
    Value *anchor = real(x, std::ldexp(1, leastNormal - kept + given));
    Value *subnormal = CreateSub(bitsOf(CreateFAdd(size, anchor)), bitsOf(anchor));
    Value *isSubnormal = CreateFCmpOLT(size, real(x, std::ldexp(1, leastNormal)));
    result = CreateSelect(isSubnormal, subnormal, result);
  }
  Value *payload = CreateAnd(CreateLShr(bits, given - kept), (1 << kept) - 1);
  result = CreateSelect(CreateFCmpUNO(x, x), CreateOr(payload, infinity | 1 << (kept - 1)), result);
  Value *sign = CreateShl(CreateZExt(CreateIsNeg(bitsOf(x)), getInt16Ty()), 15);
  return CreateBitCast(CreateOr(CreateTrunc(result, getInt16Ty()), sign), target);
}

/// From a scalar f16 to f32.
Value *FloatBuilder::widenHalf(Value *x) {
  constexpr int kLeastNormal = 0x0400, kInfinity = 0x7C00, kShift = 13, kRebias = 127 - 15;
  Value *bits = CreateSExt(bitsOf(x), getInt32Ty()), *size = CreateAnd(bits, 0x7FFF);
  Value *rebias = CreateSelect(CreateICmpUGE(size, getInt32(kInfinity)),
                               getInt32(2 * kRebias << 23), getInt32(kRebias << 23));
  Value *normal = CreateBitCast(CreateAdd(CreateShl(size, kShift), rebias), getFloatTy());
  Value *subnormal = CreateFMul(CreateSIToFP(size, getFloatTy()), real(normal, 0x1p-24));
  Value *result = CreateSelect(CreateICmpULT(size, getInt32(kLeastNormal)), subnormal, normal);
  return CreateCopySign(result, CreateBitCast(bits, getFloatTy()));
}

using Body = std::function<Value *(FloatBuilder &, Operands)>;

/// The module's own function of that name, which is defined on first use.
Function *define(Module &module, StringRef name, Type *result, ArrayRef<Type *> parameters,
                 const Body &body) {
  if (Function *known = module.getFunction(name))
    return known;
  Function *function = Function::Create(FunctionType::get(result, parameters, false),
                                        GlobalValue::InternalLinkage, name, module);
  function->addFnAttr(Attribute::NoUnwind);
  FloatBuilder b(BasicBlock::Create(module.getContext(), "", function));
  SmallVector<Value *> arguments(make_pointer_range(function->args()));
  b.CreateRet(body(b, arguments));
  return function;
}

/// Calls a function on f64 scalars for each lane of the operands.
Value *callByLane(FloatBuilder &b, StringRef name, Operands operands, const Body &body) {
  Type *f64 = b.getDoubleTy();
  Function *function = define(*b.GetInsertBlock()->getModule(), name, f64,
                              SmallVector<Type *>(operands.size(), f64), body);
  // A lane that is switched off may hold poison, on which the function must not branch.
  auto wide = map_to_vector(operands, [&](Value *x) { return b.CreateFreeze(b.convert(x, f64)); });
  auto *vector = dyn_cast<FixedVectorType>(wide[0]->getType());
  if (!vector)
    return b.CreateCall(function, wide);
  Value *result = PoisonValue::get(vector);
  for (uint64_t lane = 0; lane < vector->getNumElements(); ++lane) {
    auto scalars = map_to_vector(wide, [&](Value *x) { return b.CreateExtractElement(x, lane); });
    result = b.CreateInsertElement(result, b.CreateCall(function, scalars), lane);
  }
  return result;
}

/// What stands for the instruction, in f32 or f64. Null if the CPU can do it.
Value *expand(FloatBuilder &b, Instruction &instruction, const pipec::Cpu &cpu) {
  if (instruction.getOpcode() == Instruction::FRem)
    return callByLane(b, "pipec.remainder", SmallVector<Value *>(instruction.operands()),
                      &FloatBuilder::remainderOfDoubles);
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  if (!call)
    return nullptr;
  bool isDouble = call->getType()->getScalarType()->isDoubleTy();
  auto operands = [&] {
    return map_to_vector(call->args(),
                         [&](Value *x) { return isDouble ? x : b.convert(x, b.getFloatTy()); });
  };
  Intrinsic::ID kind = call->getIntrinsicID();
  if (is_contained({Intrinsic::floor, Intrinsic::ceil, Intrinsic::roundeven}, kind) &&
      !cpu.has("sse4.1"))
    return b.round(kind, operands()[0]);
  if (kind == Intrinsic::fma && !cpu.has("fma"))
    return isDouble ? callByLane(b, "pipec.fma", operands(), &FloatBuilder::fuseDoubles)
                    : b.fuseSingles(operands());
  return nullptr;
}

bool mentions(Module &module, Type *scalar) {
  auto isOfType = [&](const Value *value) { return value->getType()->getScalarType() == scalar; };
  return any_of(module, [&](Function &function) {
    return any_of(instructions(function), [&](Instruction &instruction) {
      return isOfType(&instruction) || any_of(instruction.operand_values(), isOfType);
    });
  });
}

/// The code generator brings in these calls by name, as it computes on 16-bit floats in f32.
void defineConversions(Module &module, const pipec::Cpu &cpu) {
  IRBuilder<> types(module.getContext());
  Type *f16 = types.getHalfTy(), *bf16 = types.getBFloatTy();
  Type *f32 = types.getFloatTy(), *f64 = types.getDoubleTy();
  auto add = [&](StringRef name, Type *from, Type *to) {
    appendToCompilerUsed(module, define(module, name, to, from, [&](FloatBuilder &b, Operands x) {
                           return from == f16 ? b.widenHalf(x[0]) : b.narrow(x[0], to);
                         }));
  };
  if (mentions(module, bf16)) {
    add("__truncsfbf2", f32, bf16);
    add("__truncdfbf2", f64, bf16);
  }
  if (!mentions(module, f16))
    return;
  add("__truncdfhf2", f64, f16);
  if (!cpu.has("f16c")) {
    add("__truncsfhf2", f32, f16);
    add("__extendhfsf2", f16, f32);
  }
}

} // namespace

void pipec::addSoftFloat(Module &module, const Cpu &cpu) {
  for (Function &function : module) {
    for (Instruction &instruction : make_early_inc_range(instructions(function))) {
      FloatBuilder b(&instruction);
      if (Value *result = expand(b, instruction, cpu)) {
        instruction.replaceAllUsesWith(b.CreateFPCast(result, instruction.getType()));
        instruction.eraseFromParent();
      }
    }
  }
  defineConversions(module, cpu);
}
