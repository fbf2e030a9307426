// The stages that pick, order, combine and hold elements as they are.

#ifndef PIPEC_DIALECT_PIPE_IR_PIPEORDEROPS_TD
#define PIPEC_DIALECT_PIPE_IR_PIPEORDEROPS_TD

include "pipec/Dialect/Pipe/IR/PipeStage.td"

class Pipe_Mover<string mnemonic> : Pipe_Selector<mnemonic> { let onlyMoves = 1; }

class Pipe_PassThrough<string mnemonic>
    : Pipe_Selector<mnemonic, [AllTypesMatch<["input", "result"]>]> {
  let isOneToOne = 1;
  let seeks = 1;
}

def Pipe_ShuffleOp : Pipe_PassThrough<"shuffle"> {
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
  let keepsOrder = 0;
  let onlyMoves = 1;
  let holdsElements = 1;
  let argumentNames = ["buffer_size"];
}

def Pipe_RepeatOp : Pipe_Mover<"repeat"> {
  let summary = "Goes over its input a number of times, or without end";
  let description = [{
    Each round has the same identities, and draws of its own.

    ```mlir
    %1 = pipe.repeat %0 count %n : <i64, 9> -> <i64>
    ```
  }];
  let arguments = (ins Pipe_DatasetType:$input, Optional<I64>:$count);
  let assemblyFormat = "$input (`count` $count^)? attr-dict `:` type($input) `->` type($result)";
  let keepsOrder = 0;
  let argumentNames = ["count"];
  let seeks = 1;
}

def Pipe_TakeOp : Pipe_Mover<"take"> {
  let summary = "The first elements";
  let description = [{
    Yields at most `count` elements, and all of them if that is negative.

    ```mlir
    %1 = pipe.take %0 count %n : <i64, 9> -> <i64>
    ```
  }];
  let arguments = (ins Pipe_DatasetType:$input, I64:$count);
  let assemblyFormat = "$input `count` $count attr-dict `:` type($input) `->` type($result)";
  let argumentNames = ["count"];
  let seeks = 1;
}

def Pipe_SkipOp : Pipe_Mover<"skip"> {
  let summary = "All but the first elements";
  let description = [{
    Drops `count` elements, with their failures, and all of them if that is negative.

    ```mlir
    %1 = pipe.skip %0 count %n : <i64, 9> -> <i64>
    ```
  }];
  let arguments = (ins Pipe_DatasetType:$input, I64:$count);
  let assemblyFormat = "$input `count` $count attr-dict `:` type($input) `->` type($result)";
  let argumentNames = ["count"];
  let seeks = 1;
}

def Pipe_ShardOp : Pipe_Mover<"shard"> {
  let summary = "Every nth element, from an index on";
  let description = [{
    Keeps the elements whose position leaves the remainder `index` when it is divided by `count`.

    ```mlir
    %1 = pipe.shard %0 count %n index %i : <i64, 9> -> <i64>
    ```
  }];
  let arguments = (ins Pipe_DatasetType:$input, I64:$count, I64:$index);
  let assemblyFormat = [{
    $input `count` $count `index` $index attr-dict `:` type($input) `->` type($result)
  }];
  let argumentNames = ["count", "index"];
  let seeks = 1;
}

def Pipe_SplitOp : Pipe_Mover<"split"> {
  let summary = "The elements whose hash lies in a range of fractions";
  let description = [{
    The hash ignores the seed and the epoch.

    ```mlir
    %1 = pipe.split %0 from %a to %b : <i64, 9> -> <i64>
    ```
  }];
  let arguments = (ins Pipe_DatasetType:$input, F64:$from, F64:$to);
  let assemblyFormat = [{
    $input `from` $from `to` $to attr-dict `:` type($input) `->` type($result)
  }];
  let argumentNames = ["from", "to"];
}

def Pipe_DistributeOp : Pipe_Mover<"distribute"> {
  let summary = "The elements that are dealt to this rank";
  let description = [{
    Elements go to the ranks in turn, and the rank and the world size are given at run time. A last
    turn that does not reach every rank is dropped (`drop`), filled with the first elements (`pad`),
    or dealt as it is (`uneven`).

    ```mlir
    %1 = pipe.distribute %0 drop : <i64, 9> -> <i64>
    ```
  }];
  let arguments = (ins Pipe_DatasetType:$input, Pipe_Remainder:$remainder);
  let assemblyFormat = "$input $remainder attr-dict `:` type($input) `->` type($result)";
  let keepsOrder = 0;
  let seeks = 1;
}

def Pipe_IgnoreErrorsOp : Pipe_Selector<"ignore_errors"> {
  let summary = "Drops and counts the elements that failed";
  let description = [{
    Above it, which elements fail is part of the data.

    ```mlir
    %1 = pipe.ignore_errors %0 : <i64, 9> -> <i64>
    ```
  }];
  let arguments = (ins Pipe_DatasetType:$input);
  let assemblyFormat = "$input attr-dict `:` type($input) `->` type($result)";
  let touchesData = 1;
}

def Pipe_ConcatenateOp : Pipe_Selector<"concatenate"> {
  let summary = "The elements of one input after another";
  let description = [{
    The inputs have the same fields. The number of its input joins an element's identity, so two
    inputs that are alike draw differently.

    ```mlir
    %2 = pipe.concatenate %0, %1 : !pipe.dataset<i64>, !pipe.dataset<i64> -> <i64>
    ```
  }];
  let arguments = (ins Variadic<Pipe_DatasetType>:$inputs);
  let assemblyFormat = "$inputs attr-dict `:` type($inputs) `->` type($result)";
  let fieldFlow = "Opaque";
  let seeks = 1;
}

def Pipe_MixOp : Pipe_Selector<"mix"> {
  let summary = "Draws each element from one of its inputs, until one of them ends";
  let description = [{
    There is a weight for each input, and they need not sum to 1. `site` is its place among the
    pipeline's random calls.

    ```mlir
    %2 = pipe.mix(%0, %1 : !pipe.dataset<i64>, !pipe.dataset<i64>) weights %w : tensor<2xf64>
        site 0 -> <i64>
    ```
  }];
  let arguments = (ins Variadic<Pipe_DatasetType>:$inputs, 1DTensorOf<[F64]>:$weights,
                       I64Attr:$site);
  let assemblyFormat = [{
    `(` $inputs `:` type($inputs) `)` `weights` $weights `:` type($weights) `site` $site
    attr-dict `->` type($result)
  }];
  let keepsOrder = 0;
  let fieldFlow = "Opaque";
  let argumentNames = ["weights"];
}

def Pipe_CacheOp : Pipe_PassThrough<"cache"> {
  let summary = "Remembers elements by their identity";
  let description = [{
    A cache never changes what a pipeline yields, so one whose input varies from epoch to epoch
    must be hoisted or dropped before the program runs. One that the compiler placed has a
    `capacity` of its own, in bytes. `disk` is a directory and a version.

    ```mlir
    %1 = pipe.cache %0 : <i64>
    ```
  }];
  let arguments = (ins Pipe_DatasetType:$input, Variadic<Pipe_StringType>:$disk,
                       OptionalAttr<I64Attr>:$capacity);
  let assemblyFormat = [{
    $input (`disk` `(` $disk^ `)`)? (`capacity` $capacity^)? attr-dict `:` type($input)
  }];
  let builders = [
    // In memory.
    OpBuilder<(ins "::mlir::Type":$result, "::mlir::Value":$input,
                   "::mlir::IntegerAttr":$capacity), [{
      build($_builder, $_state, result, input, ::mlir::ValueRange(), capacity);
    }]>
  ];
  let argumentNames = ["directory", "version"];
}

def Pipe_PrefetchOp : Pipe_PassThrough<"prefetch"> {
  let summary = "Lets its input run ahead of its consumer";
  let description = [{
    The runtime chooses the depth unless one is given.

    ```mlir
    %1 = pipe.prefetch %0 depth %n : <i64>
    ```
  }];
  let arguments = (ins Pipe_DatasetType:$input, Optional<I64>:$depth);
  let assemblyFormat = "$input (`depth` $depth^)? attr-dict `:` type($input)";
  let onlyMoves = 1;
  let holdsElements = 1;
  let argumentNames = ["depth"];
}

def Pipe_ToDeviceOp : Pipe_PassThrough<"to_device"> {
  let summary = "Copies each element's numbers to the GPU, where the maps after it run";
  let description = [{
    Once `pipe-end-on-device` has run, only maps and a last prefetch follow it.

    ```mlir
    %1 = pipe.to_device %0 : <tensor<?x3xf32>>
    ```
  }];
  let arguments = (ins Pipe_DatasetType:$input);
  let assemblyFormat = "$input attr-dict `:` type($input)";
  let touchesData = 1;
}

#endif // PIPEC_DIALECT_PIPE_IR_PIPEORDEROPS_TD
