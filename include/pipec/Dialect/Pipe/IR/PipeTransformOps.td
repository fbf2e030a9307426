// The stages that apply a function to each element.

#ifndef PIPEC_DIALECT_PIPE_IR_PIPETRANSFORMOPS_TD
#define PIPEC_DIALECT_PIPE_IR_PIPETRANSFORMOPS_TD

include "pipec/Dialect/Pipe/IR/PipeStage.td"

def Pipe_MapOp : Pipe_Stage<"map", [SingleBlock]> {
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
  let keepsIdentity = 1;
  let isOneToOne = 1;
  let fieldFlow = "Computed";
  let canBeParallel = 1;
  let stageDeclaration = kElementBody;
  let seeks = 1;
}

class Pipe_Predicate<string mnemonic> : Pipe_Selector<mnemonic, [SingleBlock]> {
  let arguments = (ins Pipe_DatasetType:$input, UnitAttr:$parallel);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $input (`parallel` $parallel^)? `:` type($input) `->` type($result)
    attr-dict-with-keyword $region
  }];
  let hasRegionVerifier = 1;
  let touchesData = 1;
  let canBeParallel = 1;
  let stageDeclaration = kElementBody;
}

def Pipe_FilterOp : Pipe_Predicate<"filter"> {
  let summary = "Keeps the elements for which a condition holds";
  let description = [{
    The body takes the element's key and fields, and yields an `i1`. A failed element ends the
    stream, unless `pipe.ignore_errors` follows.

    ```mlir
    %1 = pipe.filter %0 : <i64, 9> -> <i64> {
    ^bb0(%key: !pipe.key, %x: i64):
      %small = arith.cmpi slt, %x, %five : i64
      pipe.yield %small : i1
    }
    ```
  }];
}

def Pipe_TakeWhileOp : Pipe_Predicate<"take_while"> {
  let summary = "Ends at the first element for which a condition fails";
  let description = [{
    The body is like that of `pipe.filter`. The element for which it yields false is not delivered,
    nor is any failure after it.

    ```mlir
    %1 = pipe.take_while %0 : <i64, 9> -> <i64> {
    ^bb0(%key: !pipe.key, %x: i64):
      %small = arith.cmpi slt, %x, %five : i64
      pipe.yield %small : i1
    }
    ```
  }];
}

def Pipe_ScanOp : Pipe_Stage<"scan", [SingleBlock]> {
  let summary = "Maps elements in order, with a state that passes from each to the next";
  let description = [{
    The body takes the key, the fields and the state. It yields the next state, then the output.

    ```mlir
    %1 = pipe.scan %0 from(%zero : i64) : <i64> -> <i64> {
    ^bb0(%key: !pipe.key, %x: i64, %sum: i64):
      %next = arith.addi %sum, %x : i64
      pipe.yield %next, %next : i64, i64
    }
    ```
  }];
  let arguments = (ins Pipe_DatasetType:$input, Variadic<AnyType>:$initial);
  let assemblyFormat = [{
    $input `from` `(` ($initial^ `:` type($initial))? `)` `:` type($input) `->` type($result)
    attr-dict-with-keyword $region
  }];
  let regions = (region SizedRegion<1>:$region);
  let hasRegionVerifier = 1;
  let stageDeclaration = kElementBody;
}

// A stage that makes a dataset of each element. Its block is like a pipeline's, with the element's
// key and fields for parameters. The identities in that dataset include the element's.
class Pipe_Nested<string mnemonic> : Pipe_Stage<mnemonic, [SingleBlock]> {
  let regions = (region SizedRegion<1>:$region);
  let hasRegionVerifier = 1;
  let keepsIdentity = 1;
  let canBeParallel = 1;
  let stageDeclaration = [{ ::mlir::Block *getNestedBody() { return getBody(); } }];
}

def Pipe_FlatMapOp : Pipe_Nested<"flat_map"> {
  let summary = "Joins the datasets of the elements, one after another";
  let description = [{
    The block is like a pipeline's, with the element's key and fields for parameters. The identities
    in its dataset include the element's.

    ```mlir
    %1 = pipe.flat_map %0 : <i64> -> <i64> {
    ^bb0(%key: !pipe.key, %n: i64):
      %2 = pipe.range %zero to %n step %one : <i64>
      pipe.yield %2 : !pipe.dataset<i64>
    }
    ```
  }];
  let arguments = (ins Pipe_DatasetType:$input, UnitAttr:$parallel);
  let assemblyFormat = [{
    $input (`parallel` $parallel^)? `:` type($input) `->` type($result)
    attr-dict-with-keyword $region
  }];
}

def Pipe_InterleaveOp : Pipe_Nested<"interleave"> {
  let summary = "Takes blocks in turn from the datasets of several elements";
  let description = [{
    Keeps `cycle_length` datasets open, and takes `block_length` elements from each in turn. One
    that ends passes the turn on, and the next takes its place. The order is tf.data's.

    ```mlir
    %1 = pipe.interleave %0 cycle %c block %b : <i64> -> <i64> {
    ^bb0(%key: !pipe.key, %n: i64):
      %2 = pipe.range %zero to %n step %one : <i64>
      pipe.yield %2 : !pipe.dataset<i64>
    }
    ```
  }];
  let arguments = (ins Pipe_DatasetType:$input, I64:$cycle_length, I64:$block_length,
                       UnitAttr:$parallel);
  let assemblyFormat = [{
    $input `cycle` $cycle_length `block` $block_length (`parallel` $parallel^)?
    `:` type($input) `->` type($result)
    attr-dict-with-keyword $region
  }];
  let holdsElements = 1;
  let argumentNames = ["cycle_length", "block_length"];
}

def Pipe_MixEachOp : Pipe_Nested<"mix_each"> {
  let summary = "Mixes the datasets of all the elements, as `pipe.mix` does its inputs";
  let description = [{
    There is a weight for each element of the input. The block is like that of `pipe.flat_map`.

    ```mlir
    %1 = pipe.mix_each %0 weights %w : tensor<?xf64> site 0 : <i64> -> <i64> {
    ^bb0(%key: !pipe.key, %n: i64):
      %2 = pipe.range %zero to %n step %one : <i64>
      pipe.yield %2 : !pipe.dataset<i64>
    }
    ```
  }];
  let arguments = (ins Pipe_DatasetType:$input, 1DTensorOf<[F64]>:$weights, I64Attr:$site,
                       UnitAttr:$parallel);
  let assemblyFormat = [{
    $input `weights` $weights `:` type($weights) `site` $site (`parallel` $parallel^)?
    `:` type($input) `->` type($result)
    attr-dict-with-keyword $region
  }];
  let keepsOrder = 0;
  let holdsElements = 1;
  let argumentNames = ["weights"];
}

#endif // PIPEC_DIALECT_PIPE_IR_PIPETRANSFORMOPS_TD
