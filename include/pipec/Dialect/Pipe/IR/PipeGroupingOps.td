// The stages that make one element of several, or several of one.

#ifndef PIPEC_DIALECT_PIPE_IR_PIPEGROUPINGOPS_TD
#define PIPEC_DIALECT_PIPE_IR_PIPEGROUPINGOPS_TD

include "pipec/Dialect/Pipe/IR/PipeStage.td"

def Pipe_BatchOp : Pipe_Stage<"batch"> {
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
  let canBeParallel = 1;
  let argumentNames = ["size"];
  let fieldFlow = "Computed";
  let stageDeclaration = [{
    ::mlir::Block *getElementBody() { return getRegion().empty() ? nullptr : &getRegion().front(); }
  }];
  let seeks = 1;
  let grouping = "Batches";
}

def Pipe_PaddedBatchOp : Pipe_Stage<"padded_batch"> {
  let summary = "Stacks consecutive elements, each padded to the largest";
  let description = [{
    There is a scalar to pad with for each field.

    ```mlir
    %1 = pipe.padded_batch %0 size %n pad(%zero : i64) : <tensor<?xi64>> -> <tensor<?x?xi64>>
    ```
  }];
  let arguments = (ins Pipe_DatasetType:$input, I64:$size, Variadic<AnyType>:$pads,
                       UnitAttr:$drop_remainder);
  let assemblyFormat = [{
    $input `size` $size `pad` `(` ($pads^ `:` type($pads))? `)` (`drop_remainder` $drop_remainder^)?
    attr-dict `:` type($input) `->` type($result)
  }];
  let argumentNames = ["size"];
  let hasVerifier = 1;
  let seeks = 1;
  let grouping = "Batches";
}

def Pipe_RaggedBatchOp : Pipe_Stage<"ragged_batch"> {
  let summary = "Joins consecutive elements along their first axis, and notes the offsets";
  let description = [{
    A field whose first extent is `?` becomes values and offsets. The others are stacked.

    ```mlir
    %1 = pipe.ragged_batch %0 size %n : <tensor<?xf32>> -> <tuple<tensor<?xf32>, tensor<?xi64>>>
    ```
  }];
  let arguments = (ins Pipe_DatasetType:$input, I64:$size, UnitAttr:$drop_remainder);
  let assemblyFormat = [{
    $input `size` $size (`drop_remainder` $drop_remainder^)?
    attr-dict `:` type($input) `->` type($result)
  }];
  let argumentNames = ["size"];
  let hasVerifier = 1;
  let seeks = 1;
  let grouping = "Batches";
}

def Pipe_BucketByLengthOp : Pipe_Stage<"bucket_by_length", [SingleBlock]> {
  let summary = "Makes padded batches of elements whose lengths are alike";
  let description = [{
    The body gives an element's length, and the boundaries say which bucket that is. A bucket is
    yielded when it holds its batch size, and the rest at the end, shortest first.

    ```mlir
    %1 = pipe.bucket_by_length %0 at %b : tensor<1xi64> sizes %s : tensor<2xi64> pad(%zero : i64)
        : <tensor<?xi64>> -> <tensor<?x?xi64>> {
    ^bb0(%key: !pipe.key, %x: tensor<?xi64>):
      %extent = tensor.dim %x, %axis : tensor<?xi64>
      %length = arith.index_cast %extent : index to i64
      pipe.yield %length : i64
    }
    ```
  }];
  let arguments = (ins Pipe_DatasetType:$input, 1DTensorOf<[I64]>:$boundaries,
                       1DTensorOf<[I64]>:$batch_sizes, Variadic<AnyType>:$pads,
                       UnitAttr:$drop_remainder, UnitAttr:$parallel);
  let assemblyFormat = [{
    $input `at` $boundaries `:` type($boundaries) `sizes` $batch_sizes `:` type($batch_sizes)
    `pad` `(` ($pads^ `:` type($pads))? `)`
    oilist(`drop_remainder` $drop_remainder | `parallel` $parallel)
    `:` type($input) `->` type($result)
    attr-dict-with-keyword $region
  }];
  let regions = (region SizedRegion<1>:$region);
  let argumentNames = ["boundaries", "batch_sizes"];
  let canBeParallel = 1;
  let hasRegionVerifier = 1;
  let stageDeclaration = kElementBody;
  let grouping = "Buckets";
}

def Pipe_UnbatchOp : Pipe_Stage<"unbatch"> {
  let summary = "The slices of each element along its first axis";
  let description = [{
    The fields of an element must have equal first extents. A slice's identity comes from its
    element's and its ordinal.

    ```mlir
    %1 = pipe.unbatch %0 : <tensor<?xi64>> -> <i64>
    ```
  }];
  let arguments = (ins Pipe_DatasetType:$input);
  let assemblyFormat = "$input attr-dict `:` type($input) `->` type($result)";
  let hasVerifier = 1;
  let grouping = "Pieces";
}

def Pipe_WindowOp : Pipe_Stage<"window"> {
  let summary = "Stacks each full window of consecutive elements";
  let description = [{
    A window starts at every `shift`th element, so windows overlap where that is less than `size`.
    One that the input's end cuts short is dropped.

    ```mlir
    %1 = pipe.window %0 size %n shift %s : <i64> -> <tensor<?xi64>>
    ```
  }];
  let arguments = (ins Pipe_DatasetType:$input, I64:$size, I64:$shift);
  let assemblyFormat = [{
    $input `size` $size `shift` $shift attr-dict `:` type($input) `->` type($result)
  }];
  let argumentNames = ["size", "shift"];
  let hasVerifier = 1;
  let seeks = 1;
  let grouping = "Windows";
}

def Pipe_PackOp : Pipe_Stage<"pack"> {
  let summary = "Joins vectors, and cuts the result into pieces of one length";
  let description = [{
    The fields of an element are equally long. What does not fill a piece is dropped.

    ```mlir
    %1 = pipe.pack %0 length %n : <tensor<?xi32>> -> <tensor<512xi32>>
    ```
  }];
  let arguments = (ins Pipe_DatasetType:$input, I64:$length);
  let assemblyFormat = "$input `length` $length attr-dict `:` type($input) `->` type($result)";
  let argumentNames = ["length"];
  let hasVerifier = 1;
  let grouping = "Pieces";
}

def Pipe_ZipOp : Pipe_Stage<"zip"> {
  let summary = "Pairs the elements of several datasets, until the shortest ends";
  let description = [{
    Its fields are those of its inputs, in order, and its identity comes from theirs.

    ```mlir
    %2 = pipe.zip %0, %1 : !pipe.dataset<i64>, !pipe.dataset<f32> -> <tuple<i64, f32>>
    ```
  }];
  let arguments = (ins Variadic<Pipe_DatasetType>:$inputs);
  let assemblyFormat = "$inputs attr-dict `:` type($inputs) `->` type($result)";
  let builders = [OpBuilder<(ins "::mlir::ValueRange":$inputs)>];
  let hasVerifier = 1;
  let touchesData = 0;
  let fieldFlow = "Forwarded";
  let seeks = 1;
}

def Pipe_EnumerateOp : Pipe_Stage<"enumerate"> {
  let summary = "Puts a count before the fields of each element";
  let description = [{
    The count is `start` plus the element's position in the pass, so it changes with the order. A
    failed element uses up its number.

    ```mlir
    %1 = pipe.enumerate %0 from %zero : <f32> -> <tuple<i64, f32>>
    ```
  }];
  let arguments = (ins Pipe_DatasetType:$input, I64:$start);
  let assemblyFormat = "$input `from` $start attr-dict `:` type($input) `->` type($result)";
  let touchesData = 0;
  let argumentNames = ["start"];
  let hasVerifier = 1;
  let seeks = 1;
}

#endif // PIPEC_DIALECT_PIPE_IR_PIPEGROUPINGOPS_TD
