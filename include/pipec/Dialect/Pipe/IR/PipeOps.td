// All ops of the `pipe` dialect.

include "pipec/Dialect/Pipe/IR/PipeDatasetOps.td"
include "pipec/Dialect/Pipe/IR/PipeElementOps.td"
