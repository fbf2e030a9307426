// The `kernel` dialect: what generated code may do with the runtime.

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "pipec/Dialect/Kernel/IR/KernelEnums.td"
include "pipec/Dialect/Pipe/IR/PipeBase.td"

def Kernel_Dialect : Dialect {
  let name = "kernel";
  let cppNamespace = "::pipec::kernel";
  let summary = "The kernel ABI, short of its layouts";
  let description = [{
    Each op stands for something in `pipec/Abi.h`. An address is an `i64`. Only the conversion to
    LLVM knows the offsets.
  }];
  let useDefaultTypePrinterParser = 1;
}

class Kernel_Op<string mnemonic, list<Trait> traits = []> : Op<Kernel_Dialect, mnemonic, traits>;

def Kernel_CallType : TypeDef<Kernel_Dialect, "Call"> {
  let mnemonic = "call";
  let summary = "the data of one kernel call";
  let description = [{
    A kernel's first argument, from which it gets its columns, its keys and the runtime's services.

    ```mlir
    !kernel.call
    ```
  }];
}

def Kernel_ColumnOp : Kernel_Op<"column", [Pure]> {
  let summary = "The address of a column";
  let description = [{
    A column has a cell for each row. The tables are the call's `inputs` and `outputs`, and the
    pipeline's `values`.

    ```mlir
    %0 = kernel.column %call inputs[1]
    ```
  }];
  let arguments = (ins Kernel_CallType:$call, Kernel_Table:$table, I64Attr:$index);
  let results = (outs I64:$address);
  let assemblyFormat = "$call $table `[` $index `]` attr-dict";
}

def Kernel_KeysOp : Kernel_Op<"keys", [Pure]> {
  let summary = "The address of the rows' random keys";
  let description = [{
    There is a 64-bit key for each row, if the plan says that the kernel draws.

    ```mlir
    %0 = kernel.keys %call
    ```
  }];
  let arguments = (ins Kernel_CallType:$call);
  let results = (outs I64:$address);
  let assemblyFormat = "$call attr-dict";
}

def Kernel_PaddingOp : Kernel_Op<"padding", [Pure]> {
  let summary = "The address of the bytes that say which rows are padding";
  let description = [{
    There is a byte for each row, if the plan says that the kernel asks. `pipe.is_padding` becomes a
    load from it.

    ```mlir
    %0 = kernel.padding %call
    ```
  }];
  let arguments = (ins Kernel_CallType:$call);
  let results = (outs I64:$address);
  let assemblyFormat = "$call attr-dict";
}

def Kernel_EpochOp : Kernel_Op<"epoch", [Pure]> {
  let summary = "The epoch of the call's rows";
  let description = [{
    All rows of a call belong to one epoch. `pipe.epoch` becomes this op.

    ```mlir
    %0 = kernel.epoch %call
    ```
  }];
  let arguments = (ins Kernel_CallType:$call);
  let results = (outs I64:$epoch);
  let assemblyFormat = "$call attr-dict";
}

def Kernel_ViewOp : Kernel_Op<"view", [Pure]> {
  let summary = "The contiguous memory at an address";
  let description = [{
    Makes a row-major memref without a copy. There is a size for each `?` extent.

    ```mlir
    %0 = kernel.view %address[%h, %w] : memref<?x?x3xi8>
    ```
  }];
  let arguments = (ins I64:$address, Variadic<Index>:$dynamic_sizes);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = "$address (`[` $dynamic_sizes^ `]`)? attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Kernel_PackStringOp : Kernel_Op<"pack_string", [Pure]> {
  let summary = "The string of the bytes at an address";
  let description = [{
    The string points to the bytes, and does not own them.

    ```mlir
    %0 = kernel.pack_string %address, %size
    ```
  }];
  let arguments = (ins I64:$address, I64:$size);
  let results = (outs Pipe_StringType:$result);
  let assemblyFormat = "$address `,` $size attr-dict";
}

def Kernel_UnpackStringOp : Kernel_Op<"unpack_string", [Pure]> {
  let summary = "The address and the size of a string";
  let description = [{
    The inverse of `kernel.pack_string`. No byte is copied.

    ```mlir
    %address, %size = kernel.unpack_string %0
    ```
  }];
  let arguments = (ins Pipe_StringType:$string);
  let results = (outs I64:$address, I64:$size);
  let assemblyFormat = "$string attr-dict";
}

def Kernel_ServiceOp : Kernel_Op<"service"> {
  let summary = "Calls a service of the runtime";
  let description = [{
    A memref is passed as the address of its first element, and a string as an address and a size.
    The result is zero if the service failed.

    ```mlir
    %0 = kernel.service %call allocate(%bytes : i64)
    ```
  }];
  let arguments = (ins Kernel_CallType:$call, Kernel_Service:$service,
      Variadic<AnyTypeOf<[I64, Index, F64, Pipe_StringType, AnyStridedMemRef]>>:$values);
  let results = (outs I64:$result);
  let assemblyFormat = "$call $service `(` $values `:` type($values) `)` attr-dict";
}

def Kernel_AssertOp : Kernel_Op<"assert"> {
  let summary = "Fails the row, and returns false from its function, unless a condition holds";
  let description = [{
    With no message, the reason is the one that a service has kept. Inside a `kernel.attempt`, it
    ends the attempt instead, and nothing is reported. On the GPU, where the call is the address of
    the fault flag, it sets that flag and ends the thread.

    ```mlir
    kernel.assert %call, %inside "index {} is outside {}"(%i, %n)
    ```
  }];
  let arguments = (ins Kernel_CallType:$call, I1:$condition, OptionalAttr<StrAttr>:$message,
                       Variadic<I64>:$details);
  let assemblyFormat = "$call `,` $condition ($message^)? (`(` $details^ `)`)? attr-dict";
}

def Kernel_UnfaultedOp : Kernel_Op<"unfaulted", [MemoryEffects<[MemRead]>]> {
  let summary = "On the GPU, whether the fault flag is still clear";
  let description = [{
    A `kernel.assert` that fails in a thread sets that flag. Work that relies on the check reads it
    first.

    ```mlir
    %0 = kernel.unfaulted %call
    ```
  }];
  let arguments = (ins Kernel_CallType:$call);
  let results = (outs I1:$result);
  let assemblyFormat = "$call attr-dict";
}

def Kernel_AttemptOp : Kernel_Op<"attempt"> {
  let summary = "Runs a fast path until a check in it fails";
  let description = [{
    If the result is false, slower code does all the work again. So what the body writes must not
    change what it reads.

    ```mlir
    %done = kernel.attempt {
      kernel.assert %call, %small
      kernel.complete
    }
    ```
  }];
  let results = (outs I1:$completed);
  let regions = (region AnyRegion:$body);
  let assemblyFormat = "$body attr-dict";
}

def Kernel_CompleteOp : Kernel_Op<"complete", [Terminator, HasParent<"AttemptOp">]> {
  let summary = "Ends an attempt in which every check held";
  let description = [{
    The `kernel.attempt` around it then gives true.

    ```mlir
    %done = kernel.attempt {
      kernel.complete
    }
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def Kernel_OutputOp : Kernel_Op<"output"> {
  let summary = "Makes a tensor one row of an output";
  let description = [{
    It stays a tensor op until loops are fused, so that the last one can write the row in place.

    ```mlir
    kernel.output %call, %row, %image to 0 : tensor<3x224x224xf32>
    ```
  }];
  let arguments = (ins Kernel_CallType:$call, Index:$row, AnyRankedTensor:$value, I64Attr:$column);
  let assemblyFormat = "$call `,` $row `,` $value `to` $column attr-dict `:` type($value)";
}
