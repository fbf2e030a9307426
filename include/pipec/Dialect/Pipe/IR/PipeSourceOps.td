// The stages that have no input.

#ifndef PIPEC_DIALECT_PIPE_IR_PIPESOURCEOPS_TD
#define PIPEC_DIALECT_PIPE_IR_PIPESOURCEOPS_TD

include "pipec/Dialect/Pipe/IR/PipeStage.td"

def Pipe_RangeOp : Pipe_Source<"range"> {
  let summary = "The integers from a start up to a stop";
  let description = [{
    The stop is left out. The step may be negative, and a step of 0 is an error when the source is
    opened.

    ```mlir
    %0 = pipe.range %start to %stop step %step : <i64>
    ```
  }];
  let arguments = (ins I64:$start, I64:$stop, I64:$step);
  let assemblyFormat = "$start `to` $stop `step` $step attr-dict `:` type($result)";
  let argumentNames = ["start", "stop", "step"];
}

def Pipe_FromSlicesOp : Pipe_Source<"from_slices"> {
  let summary = "The slices of tensors along their first axis";
  let description = [{
    Fails unless the first extents are equal.

    ```mlir
    %0 = pipe.from_slices %x, %y : tensor<?x2xf32>, tensor<?xi64> -> <tuple<tensor<2xf32>, i64>>
    ```
  }];
  let arguments = (ins Variadic<AnyNon0RankedTensor>:$tensors);
  let assemblyFormat = "$tensors attr-dict `:` type($tensors) `->` type($result)";
  let fieldFlow = "Opaque";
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
  let isBlocking = 1;
  let argumentNames = ["root", "classes"];
}

def Pipe_FilesOp : Pipe_Source<"files"> {
  let summary = "The paths and the bytes of files";
  let description = [{
    The result's record says which of `path` and `data` it yields.

    ```mlir
    %0 = pipe.files %glob : !pipe.string -> <!pipe.record<data: !pipe.string>>
    ```
  }];
  let arguments = (ins Pipe_Paths:$path);
  let assemblyFormat = "$path attr-dict `:` type($path) `->` type($result)";
  let isBlocking = 1;
  let argumentNames = ["path"];
}

def Pipe_ListFilesOp : Pipe_Source<"list_files"> {
  let summary = "The paths of files";
  let description = [{
    A path may be a glob or a range. The matches are sorted bytewise, and none is read. No match is
    an error.

    ```mlir
    %0 = pipe.list_files %glob : !pipe.string -> <!pipe.string>
    ```
  }];
  let arguments = (ins Pipe_Paths:$path);
  let assemblyFormat = "$path attr-dict `:` type($path) `->` type($result)";
  let isBlocking = 1;
  let argumentNames = ["path"];
}

def Pipe_FixedRecordsOp : Pipe_Source<"fixed_records"> {
  let summary = "The records of one size in binary files";
  let description = [{
    After `header` bytes of each file, a record of `size` bytes starts every `stride` bytes. A
    partial last record is damage, unless `drop_remainder` is set.

    ```mlir
    %0 = pipe.fixed_records %path : !pipe.string size %n header %h stride %n : <!pipe.string>
    ```
  }];
  let arguments = (ins Pipe_Paths:$path, I64:$size, I64:$header,
                       I64:$stride, UnitAttr:$drop_remainder);
  let assemblyFormat = [{
    $path `:` type($path) `size` $size `header` $header `stride` $stride
    (`drop_remainder` $drop_remainder^)? attr-dict `:` type($result)
  }];
  let isBlocking = 1;
  let readsRecords = 1;
  let argumentNames = ["path", "size", "header", "stride"];
}

// A source that reads files of one format. `options` has its constant arguments, such as a schema,
// and goes into the plan as it is. `values` are the others. It yields the fields that its result
// still has.
class Pipe_Reader<string mnemonic> : Pipe_Source<mnemonic> {
  let arguments = (ins Pipe_Paths:$path, Variadic<AnyType>:$values, DictionaryAttr:$options);
  let assemblyFormat = [{
    $path `:` type($path) (`(` $values^ `:` type($values) `)`)? $options attr-dict
    `->` type($result)
  }];
  let hasVerifier = 0;
  let readsRecords = 1;
  let isBlocking = 1;
  let argumentNames = ["path"];
}

def Pipe_TfRecordOp : Pipe_Reader<"tfrecord"> {
  let summary = "The records of TFRecord files";
  let description = [{
    Each record is a string, whose checksum is verified. Compression is detected.

    ```mlir
    %0 = pipe.tfrecord %path : !pipe.string {} -> <!pipe.string>
    ```
  }];
}

def Pipe_WebDatasetOp : Pipe_Reader<"webdataset"> {
  let summary = "The samples of tar files, in which neighbouring members share a key";
  let description = [{
    The option `fields` lists the members' extensions as they were written. The result's record says
    which of them, and whether `key`, it yields.

    ```mlir
    %0 = pipe.webdataset %path : !pipe.string {fields = ["cls"]}
        -> <!pipe.record<key: !pipe.string, cls: !pipe.string>>
    ```
  }];
}

def Pipe_TextLinesOp : Pipe_Reader<"text_lines"> {
  let summary = "The lines of text files";
  let description = [{
    Each line is a string without its line ending. Compression is detected.

    ```mlir
    %0 = pipe.text_lines %path : !pipe.string {} -> <!pipe.string>
    ```
  }];
}

def Pipe_CsvOp : Pipe_Reader<"csv"> {
  let summary = "The rows of tables";
  let description = [{
    The options have the whole schema, and what is not left to be detected. Only the columns that
    the result's record still names are converted.

    ```mlir
    %0 = pipe.csv %path : !pipe.string {schema = [ {name = "age", path = ["age"], type = f32} ]}
        -> <!pipe.record<age: f32>>
    ```
  }];
}

def Pipe_JsonlOp : Pipe_Reader<"jsonl"> {
  let summary = "The objects of JSON Lines files";
  let description = [{
    The options have the whole schema, in which `path` lists the keys that lead to a field. It
    yields the fields that the result's record still names.

    ```mlir
    %0 = pipe.jsonl %path : !pipe.string {schema = [ {name = "age", path = ["age"], type = f32} ]}
        -> <!pipe.record<age: f32>>
    ```
  }];
}

def Pipe_NpyOp : Pipe_Reader<"npy"> {
  let summary = "The slices of NumPy's array files along their first axis";
  let description = [{
    The result's element is the type of one slice, which each file's header must agree with.

    ```mlir
    %0 = pipe.npy %path : !pipe.string {} -> <tensor<28x28xf32>>
    ```
  }];
}

def Pipe_ExternSourceOp : Pipe_Source<"extern_source"> {
  let summary = "The elements that a callback of the trainer yields";
  let description = [{
    `signature` has the declared types, with their structure and signedness.

    ```mlir
    %0 = pipe.extern_source "rows"(%n : i64) as (i64) -> i64 : <i64>
    ```
  }];
  let arguments = (ins StrAttr:$callee, TypeAttrOf<FunctionType>:$signature,
                       Variadic<AnyType>:$values);
  let assemblyFormat = [{
    $callee `(` ($values^ `:` type($values))? `)` `as` $signature attr-dict `:` type($result)
  }];
  let isBlocking = 1;
  let fieldFlow = "Opaque";
}

#endif // PIPEC_DIALECT_PIPE_IR_PIPESOURCEOPS_TD
