// The `calculus` dialect: matrix products, gradients, and what a gradient must see whole.

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "pipec/Dialect/Pipe/IR/PipeInterfaces.td"

def Calculus_Dialect : Dialect {
  let name = "calculus";
  let cppNamespace = "::pipec::calculus";
  let summary = "Matrix products and gradients";
  let description = [{
    Only `calculus.matmul` leaves the front end. The other ops last until `calculus-differentiate`
    has run, after which the front end expands them as it does outside a gradient.
  }];
}

class Calculus_Op<string mnemonic, list<Trait> traits = []>
    : Op<Calculus_Dialect, mnemonic, traits>;

def Calculus_Matrices : RankedTensorOf<[I8, I16, I32, I64, F32, F64]>;
def Calculus_Floats : AnyTypeOf<[AnyFloat, RankedTensorOf<[AnyFloat]>]>;

def Calculus_MatmulOp : Calculus_Op<"matmul", [
    Pure, CostOpInterface, AllElementTypesMatch<["lhs", "rhs", "result"]>]> {
  let summary = "Multiplies matrices, or broadcast stacks of them";
  let description = [{
    Each result is one chain: it starts at 0, and for each `k` in rising order becomes
    `fma(lhs[i, k], rhs[k, j], total)`. Integers wrap. Among the leading axes, one that is missing
    or a static 1 is stretched. All other extents that meet have been checked to be equal.

    ```mlir
    %2 = calculus.matmul %0, %1 : tensor<?x4x16xf32>, tensor<16x8xf32> -> tensor<?x4x8xf32>
    ```
  }];
  let arguments = (ins Calculus_Matrices:$lhs, Calculus_Matrices:$rhs);
  let results = (outs Calculus_Matrices:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($lhs) `,` type($rhs) `->` type($result)";
  let builders = [OpBuilder<(ins "::mlir::Value":$lhs, "::mlir::Value":$rhs)>];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    CostClass getCostClass() { return CostClass::Heavy; }
    /// The indices into `operand` of the matrix that gives the result's matrix at `stackIndices`.
    ::llvm::SmallVector<::mlir::Value> buildStackIndices(::mlir::OpBuilder &builder,
        ::mlir::Value operand, ::mlir::ValueRange stackIndices);
    ::llvm::SmallVector<::mlir::OpFoldResult> buildExtents(::mlir::OpBuilder &builder);
  }];
}

def Calculus_GradOp : Calculus_Op<"grad", [
    RecursiveMemoryEffects, SingleBlock]> {
  let summary = "The gradient of the sum of what its body yields";
  let description = [{
    The block takes the operands, and there is one result for each. What the body uses from outside
    is a constant to it.

    ```mlir
    %1 = calculus.grad %0 : f32 -> f32 {
    ^bb0(%x: f32):
      %y = math.sin %x : f32
      calculus.yield %y : f32
    }
    ```
  }];
  let arguments = (ins Variadic<Calculus_Floats>:$points);
  let results = (outs Variadic<Calculus_Floats>:$gradients);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$points attr-dict `:` type($points) `->` type($gradients) $region";
  let hasVerifier = 1;
}

def Calculus_YieldOp : Calculus_Op<"yield", [Pure, Terminator, HasParent<"GradOp">]> {
  let summary = "Ends the body of a gradient";
  let description = [{
    `calculus.grad` differentiates the sum of this value's elements.

    ```mlir
    calculus.yield %0 : tensor<3xf32>
    ```
  }];
  let arguments = (ins Calculus_Floats:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def Calculus_SumOp : Calculus_Op<"sum", [Pure]> {
  let summary = "The sum or the mean along some axes";
  let description = [{
    The axes are in rising order, and are dropped. If none is left, the result is a scalar.

    ```mlir
    %1 = calculus.sum mean %0 along [0] : tensor<?x3xf32> -> tensor<3xf32>
    ```
  }];
  let arguments = (ins RankedTensorOf<[AnyFloat]>:$input, DenseI64ArrayAttr:$axes, UnitAttr:$mean);
  let results = (outs Calculus_Floats:$result);
  let assemblyFormat = [{
    (`mean` $mean^)? $input `along` $axes attr-dict `:` type($input) `->` type($result)
  }];
  let builders = [OpBuilder<(ins "::mlir::Value":$input, "::llvm::ArrayRef<int64_t>":$axes,
                                 "bool":$mean)>];
}

def Calculus_OpaqueOp : Calculus_Op<"opaque", [Pure, AllTypesMatch<["value", "result"]>]> {
  let summary = "Passes on the result of a function that has no gradient";
  let description = [{
    A gradient that reaches it is an error that names the function, whichever ops that became.

    ```mlir
    %1 = calculus.opaque "cumsum" %0 : tensor<3xf32>
    ```
  }];
  let arguments = (ins StrAttr:$function, AnyType:$value);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$function $value attr-dict `:` type($value)";
}
