// The passes that rewrite pipelines. None changes what a pipeline yields.

#ifndef PIPEC_DIALECT_PIPE_TRANSFORMS_PASSES_TD
#define PIPEC_DIALECT_PIPE_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def InlinePass : Pass<"pipe-inline", "::mlir::ModuleOp"> {
  let summary = "Replace each call with the function's body";
  let description = [{
    Later passes then see the whole of what a stage computes. An inlined op keeps its own location,
    with the call's as its caller. Functions cannot recurse, so none is left.

    ```text
    fn twice(x) { x * 2 }
    range(9).map(x => twice(x) + 1)   =>   range(9).map(x => x * 2 + 1)
    ```
  }];
  let options = [
    Option<"maxOperations", "max-operations", "int64_t", "200000",
           "Refuse a program that grows past this many operations">
  ];
}

def NormalizePass : Pass<"pipe-normalize", "::pipec::PipelineOp"> {
  let summary = "Put stages last in their blocks, and record the pipeline's fingerprint";
  let description = [{
    A dataset that a nested block uses from outside is copied into it, and stages that nothing
    uses are erased.

    ```text
    let d = range(3); range(2).flat_map(x => d)   =>   range(2).flat_map(x => range(3))
    ```
  }];
}

def WarnOfMistakesPass : Pass<"pipe-warn-of-mistakes", "::pipec::PipelineOp"> {
  let summary = "Warn of what is legal but seldom meant";
  let description = [{
    Such as `shuffle().take(n)` to set validation data apart, or a filter after `distribute`.
  }];
}

def PinFailuresPass : Pass<"pipe-pin-failures", "::pipec::PipelineOp"> {
  let summary = "Keep all work that can fail above `ignore_errors`";
  let description = [{
    In `map(s => center_crop(decode_image(s.data), [8, 8])).ignore_errors()` the whole image is
    decoded, so that the same files are dropped at every level of optimisation.
  }];
}

def SinkMapsPass : Pass<"pipe-sink-maps", "::pipec::PipelineOp"> {
  let summary = "Move maps below index operators, and inflating maps below buffers";
  let description = [{
    `map(decode_image).shard(n, i).shuffle(k)` becomes `shard(n, i).shuffle(k).map(decode_image)`.
  }];
}

def PushFiltersPass : Pass<"pipe-push-filters", "::pipec::PipelineOp"> {
  let summary = "Move filters above maps, and join consecutive filters";
  let description = [{
    `map(f).filter(p)` becomes `filter(x => p(f(x))).map(f)` where `p` needs little of `f`.
  }];
  let options = [
    Option<"readsHeaders", "reads-headers", "bool", "false",
           "Pass a decode of which only the size is needed, and read that from the header">
  ];
  let dependentDialects = ["::mlir::scf::SCFDialect"];
}

def SimplifyPass : Pass<"pipe-simplify", "::pipec::PipelineOp"> {
  let summary = "Fold constants, drop unused work and merge repeated work";
  let description = [{
    MLIR's canonicalisation and CSE, less the patterns that change a rounding. Stages are never
    merged with each other.

    ```text
    map(x => exp(x) * (2.0 + 1.0) + exp(x))   =>   map(x => { let e = exp(x); e * 3.0 + e })
    ```
  }];
}

def FuseMapsPass : Pass<"pipe-fuse-maps", "::pipec::PipelineOp"> {
  let summary = "Join consecutive maps into one";
  let description = [{
    `map(f).map(g)` becomes `map(x => g(f(x)))`, unless either has effects.
  }];
}

def EliminateDeadFieldsPass : Pass<"pipe-eliminate-dead-fields", "::pipec::PipelineOp"> {
  let summary = "Stop producing the fields that nothing reads";
  let description = [{
    A field is dropped from every stage up to the one that makes it. In
    `image_folder(root).map(s => s.label)` the source then opens no file.
  }];
}

def HoistCachePass : Pass<"pipe-hoist-cache", "::pipec::PipelineOp"> {
  let summary = "Move each cache above random steps and cheap steps that inflate the data";
  let description = [{
    `map(s => f32(random_flip(decode_image(s)))).cache()` becomes
    `map(decode_image).cache().map(i => f32(random_flip(i)))`.
  }];
  let options = [
    Option<"autoCacheBytes", "auto-cache", "int64_t", "0",
           "Give a pipeline that has no cache one of this many bytes">
  ];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def DropVaryingCachesPass : Pass<"pipe-drop-varying-caches", "::pipec::PipelineOp"> {
  let summary = "Remove each cache whose input differs from epoch to epoch";
  let description = [{
    Such a cache would freeze random draws. This pass runs at every level, so that no output rests
    on hoisting.

    ```text
    map(random_flip).cache()   =>   map(random_flip)
    ```
  }];
}

def PushCropPass : Pass<"pipe-push-crop", "::pipec::PipelineOp"> {
  let summary = "Decode only the window of an image that is used";
  let description = [{
    `crop(decode_image(data), y, x, h, w)` becomes a decode of that window, and whatever asked for
    the image's size reads the header.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect"];
}

def FuseMapBatchPass : Pass<"pipe-fuse-map-batch", "::pipec::PipelineOp"> {
  let summary = "Compute the maps around a batch in the kernel that assembles it";
  let description = [{
    `map(f).batch(n).map(g)` becomes one `batch` whose body writes `g(f(x))` into the slot of each
    `x`, where `g` treats each row by itself.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
                           "::mlir::tensor::TensorDialect"];
}

def InsertPrefetchPass : Pass<"pipe-insert-prefetch", "::pipec::PipelineOp"> {
  let summary = "Overlap reading, computing and training";
  let description = [{
    `fixed_records(...).shuffle(n).map(f)` becomes
    `fixed_records(...).shuffle(n).prefetch().map(f).prefetch()`, with the map marked `parallel`.
  }];
}

def EndOnDevicePass : Pass<"pipe-end-on-device", "::pipec::PipelineOp"> {
  let summary = "Leave nothing but maps after `to_device`";
  let description = [{
    `to_device().take(n)` becomes `take(n).to_device()`. A stage that looks at values is an error.
  }];
}

def PlaceOnDevicePass : Pass<"pipe-place-on-device", "::pipec::PipelineOp"> {
  let summary = "Move the tail of the last map across `to_device`";
  let description = [{
    In `map(x => f32(x) / 255.0).batch(n).to_device()`, `u8` crosses the bus and the GPU divides.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect"];
}

#endif // PIPEC_DIALECT_PIPE_TRANSFORMS_PASSES_TD
