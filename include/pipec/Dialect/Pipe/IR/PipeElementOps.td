// The ops of a body that no upstream dialect has: checks, strings, images and draws.

#ifndef PIPEC_DIALECT_PIPE_IR_PIPEELEMENTOPS_TD
#define PIPEC_DIALECT_PIPE_IR_PIPEELEMENTOPS_TD

include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "pipec/Dialect/Pipe/IR/PipeBase.td"
include "pipec/Dialect/Pipe/IR/PipeInterfaces.td"

// An op that can fail its element has no memory effect, so it is dropped when unused. It is not
// speculatable, so it never leaves the branch that guards it.
defvar CanFail = NoMemoryEffect;

def Pipe_RequireOp : Pipe_Op<"require", [CanFail, AllTypesMatch<["value", "result"]>]> {
  let summary = "Passes on a value if a condition holds, and fails the element if not";
  let description = [{
    Whatever relies on the condition uses the result, so the check moves with that work and is
    dropped with it. Each `{}` in the message stands for the next of `details`, and after
    `%g` that is the bits of an f64.

    ```mlir
    %1 = pipe.require %i if %inside else "index {} is outside {}"(%a, %b) : index
    ```
  }];
  let arguments = (ins AnyType:$value, I1:$condition, StrAttr:$message, Variadic<I64>:$details);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $value `if` $condition `else` $message (`(` $details^ `)`)? attr-dict `:` type($value)
  }];
  let hasFolder = 1;
  let hasVerifier = 1;
}

def Pipe_KeepOp : Pipe_Op<"keep", [
    MemoryEffects<[MemWrite<Resource<"::pipec::FailureResource">>]>]> {
  let summary = "Makes the work behind a value run, so that its failure shows";
  let description = [{
    Work whose result is unused is dropped, with its failure. Above `pipe.ignore_errors` that would
    change which elements pass, so `pipe-pin-failures` adds this use. It blocks no rewrite.

    ```mlir
    pipe.keep %image : tensor<?x?x3xi8>
    ```
  }];
  let arguments = (ins AnyType:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def Pipe_ExternCallOp : Pipe_Op<"extern_call", [
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>, CostOpInterface]> {
  let summary = "Calls a function of the trainer";
  let description = [{
    Unless it is `pure`, the call has effects, and no rewrite crosses it. `signature` has the
    declared types, with their structure and signedness.

    ```mlir
    %1 = pipe.extern_call pure "f"(%0) as (ui8) -> f32 : (i8) -> f32
    ```
  }];
  let arguments = (ins StrAttr:$callee, TypeAttrOf<FunctionType>:$signature, UnitAttr:$pure,
                       Variadic<AnyType>:$values);
  let results = (outs Variadic<AnyType>:$results);
  let assemblyFormat = [{
    (`pure` $pure^)? $callee `(` $values `)` `as` $signature attr-dict
    `:` functional-type($values, $results)
  }];
  let extraClassDeclaration = [{ CostClass getCostClass() { return CostClass::Blocking; } }];
}

// A function of the runtime, which is specialised to the call's types and `options` when a loader
// opens. `signature` has the declared types, with their structure and signedness.
class Pipe_BuiltinCall<string mnemonic, string cost>
    : Pipe_Op<mnemonic, [CanFail, CostOpInterface]> {
  let arguments = (ins StrAttr:$callee, TypeAttrOf<FunctionType>:$signature,
                       DictionaryAttr:$options, Variadic<AnyType>:$values);
  let results = (outs Variadic<AnyType>:$results);
  let assemblyFormat = [{
    $callee `(` $values `)` $options `as` $signature attr-dict
    `:` functional-type($values, $results)
  }];
  let extraClassDeclaration = "CostClass getCostClass() { return CostClass::" # cost # "; }";
}

def Pipe_ParseOp : Pipe_BuiltinCall<"parse", "Heavy"> {
  let summary = "Parses a record into the fields of a schema";
  let description = [{
    Calls a costly function of the runtime, which is specialised to the types and the options when a
    loader opens. `signature` has the declared types, with their structure and signedness. The image
    passes call their decoders through it too.

    ```mlir
    %1 = pipe.parse "parse_json"(%0) {schema = [ {name = "age", path = ["age"], type = f32} ]}
        as (!pipe.string) -> !pipe.record<age: f32> : (!pipe.string) -> f32
    ```
  }];
}

def Pipe_TextOp : Pipe_BuiltinCall<"text", "Tensor"> {
  let summary = "Applies a function on text to a string, or to each of a tensor";
  let description = [{
    Calls a function of the runtime as `pipe.parse` does, but a cheap one, which a cache need not
    stay below.

    ```mlir
    %1 = pipe.text "parse_int"(%0) {} as (!pipe.string) -> i64 : (!pipe.string) -> i64
    ```
  }];
}

def Pipe_FetchOp : Pipe_BuiltinCall<"fetch", "Blocking"> {
  let summary = "Reads the file at a path or a URL";
  let description = [{
    Calls a function of the runtime as `pipe.parse` does, but one that may wait. Its kernel
    therefore runs on the threads for waiting.

    ```mlir
    %1 = pipe.fetch "read_file"(%0) {} as (!pipe.string) -> !pipe.string
        : (!pipe.string) -> !pipe.string
    ```
  }];
}

//===- Strings ----------------------------------------------------------------------------------===

def Pipe_StringOp : Pipe_Op<"string", [ConstantLike, Pure]> {
  let summary = "A constant string";
  let description = [{
    The bytes need not be UTF-8. Strings that fold become this op.

    ```mlir
    %0 = pipe.string "train"
    ```
  }];
  let arguments = (ins StrAttr:$value);
  let results = (outs Pipe_StringType:$result);
  let assemblyFormat = "$value attr-dict";
  let hasFolder = 1;
}

def Pipe_ConcatOp : Pipe_Op<"concat", [Pure]> {
  let summary = "Joins two strings";
  let description = [{
    The bytes of `lhs`, and then those of `rhs`. It folds where both are constants.

    ```mlir
    %2 = pipe.concat %0, %1
    ```
  }];
  let arguments = (ins Pipe_StringType:$lhs, Pipe_StringType:$rhs);
  let results = (outs Pipe_StringType:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict";
  let hasFolder = 1;
}

def Pipe_CompareOp : Pipe_Op<"compare", [Pure]> {
  let summary = "Orders two strings bytewise";
  let description = [{
    The result is negative, zero or positive as `lhs` comes before `rhs`, equals it or comes after
    it.

    ```mlir
    %2 = pipe.compare %0, %1
    ```
  }];
  let arguments = (ins Pipe_StringType:$lhs, Pipe_StringType:$rhs);
  let results = (outs I64:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict";
}

def Pipe_LengthOp : Pipe_Op<"length", [Pure]> {
  let summary = "The number of bytes in a string";
  let description = [{
    It counts bytes, and not characters.

    ```mlir
    %1 = pipe.length %0
    ```
  }];
  let arguments = (ins Pipe_StringType:$string);
  let results = (outs I64:$result);
  let assemblyFormat = "$string attr-dict";
}

def Pipe_DecodeRawOp : Pipe_Op<"decode_raw", [CanFail]> {
  let summary = "Reads a string's bytes as a tensor";
  let description = [{
    Fails unless the bytes fill the tensor exactly. One extent may be `?`.

    ```mlir
    %1 = pipe.decode_raw %0 : tensor<28x28x1xi8>
    ```
  }];
  let arguments = (ins Pipe_StringType:$data);
  let results = (outs Non0RankedTensorOf<[I8, I16, I32, I64, AnyFloat]>:$result);
  let assemblyFormat = "$data attr-dict `:` type($result)";
  let hasVerifier = 1;
}

//===- Images -----------------------------------------------------------------------------------===

def Pipe_DecodeImageOp : Pipe_Op<"decode_image", [
    CanFail, CostOpInterface, DeclareOpInterfaceMethods<WindowOpInterface>]> {
  let summary = "Decodes an image, or a window of it";
  let description = [{
    A window is y, x, height and width in the image as it is shown, and lies inside it.

    ```mlir
    %1 = pipe.decode_image %0 window(%y, %x, %h, %w) exif : tensor<?x?x3xi8>
    ```
  }];
  let arguments = (ins Pipe_StringType:$data, Variadic<Index>:$window, UnitAttr:$exif,
                       UnitAttr:$raw);
  let results = (outs 3DTensorOf<[I8, I16]>:$result);
  let assemblyFormat = [{
    $data (`window` `(` $window^ `)`)? oilist(`exif` $exif | `raw` $raw) attr-dict `:` type($result)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{ CostClass getCostClass() { return CostClass::Heavy; } }];
}

def Pipe_ImageSizeOp : Pipe_Op<"image_size", [CanFail]> {
  let summary = "Reads the height and the width from an image's header";
  let description = [{
    Decodes no pixel, which lets a crop be drawn before the decode. With `exif`, the size is that of
    the upright image.

    ```mlir
    %h, %w = pipe.image_size %0 exif
    ```
  }];
  let arguments = (ins Pipe_StringType:$data, UnitAttr:$exif);
  let results = (outs Index:$height, Index:$width);
  let assemblyFormat = "$data (`exif` $exif^)? attr-dict";
}

def Pipe_ResizeOp : Pipe_Op<"resize", [
    CanFail, CostOpInterface, AllElementTypesMatch<["image", "result"]>]> {
  let summary = "Resamples an HWC image, with antialiasing";
  let description = [{
    Fails if either image would be empty.

    ```mlir
    %1 = pipe.resize bilinear %0 to %h, %w : tensor<?x?x3xi8> -> tensor<224x224x3xi8>
    ```
  }];
  let arguments = (ins 3DTensorOf<[I8, F32, F64]>:$image, Index:$height, Index:$width,
                       Pipe_Filter:$filter);
  let results = (outs 3DTensorOf<[I8, F32, F64]>:$result);
  let assemblyFormat = [{
    $filter $image `to` $height `,` $width attr-dict `:` type($image) `->` type($result)
  }];
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
  let extraClassDeclaration = [{ CostClass getCostClass() { return CostClass::Heavy; } }];
}

//===- Draws ------------------------------------------------------------------------------------===

def Pipe_SiteOp : Pipe_Op<"site", [Pure]> {
  let summary = "The key of the random call that comes a number of sites later";
  let description = [{
    Sites add up, so a function numbers its own from the key that it is given.

    ```mlir
    %1 = pipe.site %key, 2
    ```
  }];
  let arguments = (ins Pipe_KeyType:$key, I64Attr:$offset);
  let results = (outs Pipe_KeyType:$result);
  let assemblyFormat = "$key `,` $offset attr-dict";
  let hasFolder = 1;
}

def Pipe_IterationOp : Pipe_Op<"iteration", [Pure]> {
  let summary = "The key of one pass through a loop";
  let description = [{
    A loop that draws is one site, and its body numbers its own sites from this key.

    ```mlir
    %1 = pipe.iteration %loop_key, %count
    ```
  }];
  let arguments = (ins Pipe_KeyType:$key, I64:$count);
  let results = (outs Pipe_KeyType:$result);
  let assemblyFormat = "$key `,` $count attr-dict";
}

def Pipe_DrawOp : Pipe_Op<"draw", [Pure]> {
  let summary = "128 random bits";
  let description = [{
    Philox4x32-10 of a counter under a site's key. `low` is words 0 and 1, and `high` words 2
    and 3, each with the earlier word in its lower half.

    ```mlir
    %low, %high = pipe.draw %key, %counter
    ```
  }];
  let arguments = (ins Pipe_KeyType:$key, I64:$counter);
  let results = (outs I64:$low, I64:$high);
  let assemblyFormat = "$key `,` $counter attr-dict";
}

def Pipe_CropBoxOp : Pipe_Op<"crop_box", [CanFail]> {
  let summary = "Draws the box of a random resized crop";
  let description = [{
    The box is never empty, and lies inside the image. Fails on an empty image, and on bounds that
    are not positive and ordered.

    ```mlir
    %y, %x, %h, %w = pipe.crop_box %key in %height, %width scale %a, %b ratio %c, %d
    ```
  }];
  let arguments = (ins Pipe_KeyType:$key, Index:$image_height, Index:$image_width, F64:$min_scale,
                       F64:$max_scale, F64:$min_ratio, F64:$max_ratio);
  let results = (outs Index:$y, Index:$x, Index:$height, Index:$width);
  let assemblyFormat = [{
    $key `in` $image_height `,` $image_width `scale` $min_scale `,` $max_scale
    `ratio` $min_ratio `,` $max_ratio attr-dict
  }];
}

def Pipe_EpochOp : Pipe_Op<"epoch", [Pure]> {
  let summary = "The epoch to which a key belongs, from 0";
  let description = [{
    It takes the key so that whatever depends on the epoch is seen to vary, and is never cached.

    ```mlir
    %0 = pipe.epoch %key
    ```
  }];
  let arguments = (ins Pipe_KeyType:$key);
  let results = (outs I64:$result);
  let assemblyFormat = "$key attr-dict";
}

def Pipe_IsPaddingOp : Pipe_Op<"is_padding", [Pure]> {
  let summary = "Whether `pipe.distribute` added the element to even out the ranks";
  let description = [{
    True only below a `pipe.distribute` whose remainder is `pad`. A batch is padding if all its rows
    are.

    ```mlir
    %0 = pipe.is_padding %key
    ```
  }];
  let arguments = (ins Pipe_KeyType:$key);
  let results = (outs I1:$result);
  let assemblyFormat = "$key attr-dict";
}

#endif // PIPEC_DIALECT_PIPE_IR_PIPEELEMENTOPS_TD
