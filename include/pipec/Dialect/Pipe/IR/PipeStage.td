// What pipelines and all their stages share.

#ifndef PIPEC_DIALECT_PIPE_IR_PIPESTAGE_TD
#define PIPEC_DIALECT_PIPE_IR_PIPESTAGE_TD

include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "pipec/Dialect/Pipe/IR/PipeBase.td"
include "pipec/Dialect/Pipe/IR/PipeInterfaces.td"

def Pipe_PipelineOp : Pipe_Op<"pipeline", [
    IsolatedFromAbove, Symbol, SingleBlock, HasParent<"::mlir::ModuleOp">]> {
  let summary = "An entry point, which builds a dataset from parameters";
  let description = [{
    The block has an argument for each parameter, and yields the dataset that is delivered. Ops in
    it that yield no dataset run once, when the parameters are bound. Bodies may use their results.

    ```mlir
    pipe.pipeline @main [#pipe.parameter<"n", i64, 10>] {
    ^bb0(%n: i64):
      %0 = pipe.range %zero to %n step %one : <i64>
      pipe.yield %0 : !pipe.dataset<i64>
    }
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name,
                       TypedArrayAttrBase<Pipe_ParameterAttr, "parameters">:$parameters,
                       OptionalAttr<StrAttr>:$text_hash, OptionalAttr<StrAttr>:$fingerprint);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$sym_name $parameters attr-dict-with-keyword $region";
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    /// The dataset that is delivered.
    ::mlir::TypedValue<DatasetType> getOutput();
  }];
}

def Pipe_YieldOp : Pipe_Op<"yield", [Pure, Terminator]> {
  let summary = "Gives what a body computes, or the dataset of a pipeline or a nested block";
  let description = [{
    Ends every region of this dialect. A body that computes an element yields its flat fields, in
    order, and a predicate yields an `i1`.

    ```mlir
    pipe.yield %image, %label : tensor<?x?x3xi8>, i64
    ```
  }];
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

class Pipe_Answer<string method, bit value> {
  string text = "bool " # method # "() { return " # !if(value, "true", "false") # "; }\n";
}

// A stage describes work and does none, so one that nothing uses is dead, whatever its body holds.
// The defaults are the answers that allow the fewest rewrites.
class Pipe_Stage<string mnemonic, list<Trait> traits = []>
    : Pipe_Op<mnemonic, traits # [NoMemoryEffect, StageOpInterface]> {
  bit keepsOrder = 1;
  bit keepsIdentity = 0;
  bit isOneToOne = 0;
  bit onlyMoves = 0;
  bit holdsElements = 0;
  bit isBlocking = 0;
  bit touchesData = 1;
  bit seeks = 0;
  bit readsRecords = 0;
  string fieldFlow = "Opaque";
  string grouping = "None";
  list<string> argumentNames = [];
  bit canBeParallel = 0;
  code stageDeclaration = "";

  let results = (outs Pipe_DatasetType:$result);
  let extraClassDeclaration =
      Pipe_Answer<"keepsOrder", keepsOrder>.text #
      Pipe_Answer<"keepsIdentity", keepsIdentity>.text #
      Pipe_Answer<"isOneToOne", isOneToOne>.text # Pipe_Answer<"onlyMoves", onlyMoves>.text #
      Pipe_Answer<"holdsElements", holdsElements>.text #
      Pipe_Answer<"isBlocking", isBlocking>.text # Pipe_Answer<"touchesData", touchesData>.text #
      Pipe_Answer<"seeks", seeks>.text # Pipe_Answer<"readsRecords", readsRecords>.text #
      "FieldFlow getFieldFlow() { return FieldFlow::" # fieldFlow # "; }\n" #
      "Grouping getGrouping() { return Grouping::" # grouping # "; }\n" #
      "::llvm::SmallVector<::llvm::StringRef> getArgumentNames() { return {" #
      !interleave(!foreach(name, argumentNames, "\"" # name # "\""), ", ") # "}; }\n" #
      !if(canBeParallel, "bool markParallel() { setParallel(true); return true; }\n", "") #
      stageDeclaration;
}

class Pipe_Source<string mnemonic> : Pipe_Stage<mnemonic> {
  let keepsIdentity = 1;
  let seeks = 1;
  let fieldFlow = "Forwarded";
  let hasVerifier = 1;
}

// A stage whose outputs are some of its input's elements, as they were.
class Pipe_Selector<string mnemonic, list<Trait> traits = []> : Pipe_Stage<mnemonic, traits> {
  let keepsIdentity = 1;
  let touchesData = 0;
  let fieldFlow = "Forwarded";
  let hasVerifier = 1;
  let extraClassDefinition = [{
    ::llvm::LogicalResult $cppClass::verify() { return verifySameFields(*this); }
  }];
}

defvar kElementBody = [{ ::mlir::Block *getElementBody() { return getBody(); } }];

def Pipe_Strings : 1DTensorOf<[Pipe_StringType]>;
def Pipe_Paths : AnyTypeOf<[Pipe_StringType, Pipe_Strings]>;

#endif // PIPEC_DIALECT_PIPE_IR_PIPESTAGE_TD
