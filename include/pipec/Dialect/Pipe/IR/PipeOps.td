// All ops of the `pipe` dialect.

include "pipec/Dialect/Pipe/IR/PipeElementOps.td"
include "pipec/Dialect/Pipe/IR/PipeGroupingOps.td"
include "pipec/Dialect/Pipe/IR/PipeOrderOps.td"
include "pipec/Dialect/Pipe/IR/PipeSourceOps.td"
include "pipec/Dialect/Pipe/IR/PipeTransformOps.td"
