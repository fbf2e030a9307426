// Pipelines, sources and operators.

#ifndef PIPEC_DIALECT_PIPE_IR_PIPEDATASETOPS_TD
#define PIPEC_DIALECT_PIPE_IR_PIPEDATASETOPS_TD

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
                       TypedArrayAttrBase<Pipe_ParameterAttr, "parameters">:$parameters);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$sym_name $parameters attr-dict-with-keyword $region";
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    /// The dataset that is delivered.
    ::mlir::TypedValue<DatasetType> getOutput();
  }];
}

def Pipe_YieldOp : Pipe_Op<"yield", [
    Pure, Terminator, ParentOneOf<["PipelineOp", "MapOp", "BatchOp"]>]> {
  let summary = "Gives the fields that a body computes, or a pipeline's dataset";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

// A stage describes work and does none, so one that nothing uses is dead, whatever its body holds.
class Pipe_Stage<string mnemonic, bit keepsOrder, bit oneToOne, list<Trait> traits = []>
    : Pipe_Op<mnemonic, traits # [NoMemoryEffect, StageOpInterface]> {
  let results = (outs Pipe_DatasetType:$result);
  code stageDeclaration = "";
  let extraClassDeclaration = [{
    using Names = ::llvm::SmallVector<::llvm::StringRef>;
    bool keepsOrder() { return }] # !if(keepsOrder, "true", "false") # [{; }
    bool isOneToOne() { return }] # !if(oneToOne, "true", "false") # [{; }
  }] # stageDeclaration;
}

class Pipe_Source<string mnemonic> : Pipe_Stage<mnemonic, /*keepsOrder=*/1, /*oneToOne=*/0> {
  let hasVerifier = 1;
}

class Pipe_PassThrough<string mnemonic, bit keepsOrder>
    : Pipe_Stage<mnemonic, keepsOrder, /*oneToOne=*/1, [AllTypesMatch<["input", "result"]>]>;

def Pipe_Strings : 1DTensorOf<[Pipe_StringType]>;

def Pipe_RangeOp : Pipe_Source<"range"> {
  let summary = "The integers from a start up to a stop";
  let description = [{
    ```mlir
    %0 = pipe.range %start to %stop step %step : <i64>
    ```
  }];
  let arguments = (ins I64:$start, I64:$stop, I64:$step);
  let assemblyFormat = "$start `to` $stop `step` $step attr-dict `:` type($result)";
  let stageDeclaration = [{
    Names getArgumentNames() { return {"start", "stop", "step"}; }
  }];
}

def Pipe_ImageFolderOp : Pipe_Source<"image_folder"> {
  let summary = "The image files below a folder, labelled by their subfolder";
  let description = [{
    The result's record says which of `path`, `data` and `label` it yields. Without `data` it
    reads no file.

    ```mlir
    %0 = pipe.image_folder %root : <!pipe.record<data: !pipe.string, label: i64>>
    ```
  }];
  let arguments = (ins Pipe_StringType:$root, Optional<Pipe_Strings>:$classes);
  let assemblyFormat = [{
    $root (`classes` `(` $classes^ `:` type($classes) `)`)? attr-dict `:` type($result)
  }];
  let stageDeclaration = [{
    bool isBlocking() { return true; }
    Names getArgumentNames() { return {"root", "classes"}; }
  }];
}

def Pipe_FixedRecordsOp : Pipe_Source<"fixed_records"> {
  let summary = "The records of one size in binary files";
  let description = [{
    ```mlir
    %0 = pipe.fixed_records %path : !pipe.string size %n header %h stride %n : <!pipe.string>
    ```
  }];
  let arguments = (ins AnyTypeOf<[Pipe_StringType, Pipe_Strings]>:$path, I64:$size, I64:$header,
                       I64:$stride, UnitAttr:$drop_remainder);
  let assemblyFormat = [{
    $path `:` type($path) `size` $size `header` $header `stride` $stride
    (`drop_remainder` $drop_remainder^)? attr-dict `:` type($result)
  }];
  let stageDeclaration = [{
    bool isBlocking() { return true; }
    Names getArgumentNames() { return {"path", "size", "header", "stride"}; }
  }];
}

// It is no stage, so no pass looks through it.
def Pipe_ExternSourceOp : Pipe_Op<"extern_source", [NoMemoryEffect]> {
  let summary = "The elements that a callback of the trainer yields";
  let description = [{
    `signature` has the declared types, with their structure and signedness.

    ```mlir
    %0 = pipe.extern_source "rows"(%n : i64) as (i64) -> i64 : <i64>
    ```
  }];
  let arguments = (ins StrAttr:$callee, TypeAttrOf<FunctionType>:$signature,
                       Variadic<AnyType>:$values);
  let results = (outs Pipe_DatasetType:$result);
  let assemblyFormat = [{
    $callee `(` ($values^ `:` type($values))? `)` `as` $signature attr-dict `:` type($result)
  }];
}

def Pipe_MapOp : Pipe_Stage<"map", /*keepsOrder=*/1, /*oneToOne=*/1, [SingleBlock]> {
  let summary = "Applies a function to each element";
  let description = [{
    The body takes the element's key and fields, and yields the new fields.

    ```mlir
    %1 = pipe.map %0 : <i64> -> <i64> {
    ^bb0(%key: !pipe.key, %x: i64):
      %y = arith.addi %x, %one : i64
      pipe.yield %y : i64
    }
    ```
  }];
  let arguments = (ins Pipe_DatasetType:$input, UnitAttr:$parallel);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $input (`parallel` $parallel^)? `:` type($input) `->` type($result)
    attr-dict-with-keyword $region
  }];
  let skipDefaultBuilders = 1;
  let builders = [
    // The body gets its arguments, and no terminator.
    OpBuilder<(ins "::mlir::Value":$input, "::mlir::Type":$element)>
  ];
  let hasRegionVerifier = 1;
  let stageDeclaration = [{
    bool touchesData() { return true; }
    ::mlir::Block *getElementBody() { return getBody(); }
    bool markParallel() { setParallel(true); return true; }
  }];
}

def Pipe_BatchOp : Pipe_Stage<"batch", /*keepsOrder=*/1, /*oneToOne=*/0> {
  let summary = "Stacks consecutive elements";
  let description = [{
    With a body, each row is computed from its element, with that element's key, straight into its
    slot. The first extent is static only for a constant size with `drop_remainder`.

    ```mlir
    %1 = pipe.batch %0 size %n : <i64> -> <tensor<?xi64>>
    ```
  }];
  let arguments = (ins Pipe_DatasetType:$input, I64:$size, UnitAttr:$drop_remainder,
                       UnitAttr:$parallel);
  let regions = (region MaxSizedRegion<1>:$region);
  let assemblyFormat = [{
    $input `size` $size oilist(`drop_remainder` $drop_remainder | `parallel` $parallel)
    `:` type($input) `->` type($result) attr-dict-with-keyword ($region^)?
  }];
  let builders = [
    // Infers the result, and makes no body.
    OpBuilder<(ins "::mlir::Value":$input, "::mlir::Value":$size, "bool":$dropRemainder)>
  ];
  let hasRegionVerifier = 1;
  let stageDeclaration = [{
    bool touchesData() { return true; }
    ::mlir::Block *getElementBody() { return getRegion().empty() ? nullptr : &getRegion().front(); }
    bool markParallel() { setParallel(true); return true; }
    Names getArgumentNames() { return {"size"}; }
  }];
}

def Pipe_ZipOp : Pipe_Stage<"zip", /*keepsOrder=*/1, /*oneToOne=*/0> {
  let summary = "Pairs the elements of several datasets, until the shortest ends";
  let description = [{
    ```mlir
    %2 = pipe.zip %0, %1 : !pipe.dataset<i64>, !pipe.dataset<f32> -> <tuple<i64, f32>>
    ```
  }];
  let arguments = (ins Variadic<Pipe_DatasetType>:$inputs);
  let assemblyFormat = "$inputs attr-dict `:` type($inputs) `->` type($result)";
  let builders = [OpBuilder<(ins "::mlir::ValueRange":$inputs)>];
  let hasVerifier = 1;
}

def Pipe_ShuffleOp : Pipe_PassThrough<"shuffle", /*keepsOrder=*/0> {
  let summary = "Puts elements in a new random order in each epoch";
  let description = [{
    Permutes the whole input or, with a buffer size, draws from a sliding buffer. `site` is its
    place among the pipeline's random calls.

    ```mlir
    %1 = pipe.shuffle %0 buffer %n site 0 : <i64>
    ```
  }];
  let arguments = (ins Pipe_DatasetType:$input, Optional<I64>:$buffer_size, I64Attr:$site);
  let assemblyFormat = "$input (`buffer` $buffer_size^)? `site` $site attr-dict `:` type($input)";
  let stageDeclaration = [{
    Names getArgumentNames() { return {"buffer_size"}; }
  }];
}

def Pipe_CacheOp : Pipe_PassThrough<"cache", /*keepsOrder=*/1> {
  let summary = "Remembers elements by their identity";
  let description = [{
    A cache never changes what a pipeline yields, so one whose input varies from epoch to epoch
    must be hoisted or dropped before the program runs. One that the compiler placed has a
    `capacity` of its own, in bytes.

    ```mlir
    %1 = pipe.cache %0 : <i64>
    ```
  }];
  let arguments = (ins Pipe_DatasetType:$input, OptionalAttr<I64Attr>:$capacity);
  let assemblyFormat = "$input (`capacity` $capacity^)? attr-dict `:` type($input)";
}

def Pipe_PrefetchOp : Pipe_PassThrough<"prefetch", /*keepsOrder=*/1> {
  let summary = "Lets its input run ahead of its consumer";
  let description = [{
    The runtime chooses the depth unless one is given.

    ```mlir
    %1 = pipe.prefetch %0 depth %n : <i64>
    ```
  }];
  let arguments = (ins Pipe_DatasetType:$input, Optional<I64>:$depth);
  let assemblyFormat = "$input (`depth` $depth^)? attr-dict `:` type($input)";
  let stageDeclaration = [{
    Names getArgumentNames() { return {"depth"}; }
  }];
}

#endif // PIPEC_DIALECT_PIPE_IR_PIPEDATASETOPS_TD
