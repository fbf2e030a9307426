// The `pipe` dialect, its types and its attributes.

#ifndef PIPEC_DIALECT_PIPE_IR_PIPEBASE_TD
#define PIPEC_DIALECT_PIPE_IR_PIPEBASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinTypeInterfaces.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Pipe_Dialect : Dialect {
  let name = "pipe";
  let cppNamespace = "::pipec";
  let summary = "Input pipelines: datasets, and the functions that transform their elements";
  let description = [{
    A pipeline is a graph of dataset ops. What an op computes for each element is a region of
    upstream `arith`, `math`, `scf`, `tensor` and `linalg` ops, with a few `pipe` ops for strings,
    images and random draws.

    An element is a tree of tuples and records whose leaves are its *fields*. Regions see the
    fields alone, in order, and with signless integers. A dataset type marks an unsigned field as
    `ui8`, `ui16` or `ui32` for the sake of whoever receives it.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect"];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasConstantMaterializer = 1;
  let extraClassDeclaration = [{
  private:
    void registerTypesAndAttributes();
  }];
}

class Pipe_Op<string mnemonic, list<Trait> traits = []> : Op<Pipe_Dialect, mnemonic, traits>;

class Pipe_Type<string name, string typeMnemonic, list<Trait> traits = []>
    : TypeDef<Pipe_Dialect, name, traits> {
  let mnemonic = typeMnemonic;
}

def Pipe_StringType : Pipe_Type<"String", "string", [MemRefElementTypeInterface]> {
  let summary = "a string of any bytes";
  let description = [{
    Its length is known only at run time, and it need not be text. A tensor may hold strings.

    ```mlir
    tensor<?x!pipe.string>
    ```
  }];
}

def Pipe_KeyType : Pipe_Type<"Key", "key"> {
  let summary = "a random key";
  let description = [{
    Stands for the seed, the epoch and the identity of an element. A value is the same in every
    epoch unless it depends on a key.
  }];
}

def Pipe_RecordType : Pipe_Type<"Record", "record"> {
  let summary = "a record";
  let description = [{
    Named members of an element, as in `!pipe.record<image: tensor<?x?x3xui8>, label: i64>`.
  }];
  let parameters = (ins ArrayRefParameter<"::mlir::StringAttr">:$names,
                        ArrayRefParameter<"::mlir::Type">:$types);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

def Pipe_DatasetType : Pipe_Type<"Dataset", "dataset"> {
  let summary = "a dataset";
  let description = [{
    A sequence of elements, with its length where the program fixes that:
    `!pipe.dataset<tuple<i64, f32>>` or `!pipe.dataset<i64, 100>`.
  }];
  let parameters = (ins "::mlir::Type":$element,
                        OptionalParameter<"std::optional<int64_t>">:$length);
  let builders = [
    TypeBuilderWithInferredContext<(ins "::mlir::Type":$element,
        CArg<"std::optional<int64_t>", "std::nullopt">:$length), [{
      return $_get(element.getContext(), element, length);
    }]>
  ];
  let assemblyFormat = "`<` $element (`,` $length^)? `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// The types of the fields as a region sees them.
    ::llvm::SmallVector<::mlir::Type> getFieldTypes() const;
    unsigned getNumFields() const { return getFieldTypes().size(); }
  }];
}

def Pipe_ParameterAttr : AttrDef<Pipe_Dialect, "Parameter"> {
  let mnemonic = "parameter";
  let summary = "a parameter of a pipeline";
  let description = [{
    A name, a type with its signedness, and an optional default: an integer, float or string
    attribute, or nested arrays of those. `#pipe.parameter<"batch_size", i64, 64>`.
  }];
  let parameters = (ins "::mlir::StringAttr":$name, "::mlir::Type":$valueType,
                        OptionalParameter<"::mlir::Attribute">:$defaultValue);
  let assemblyFormat = "`<` $name `,` $valueType (`,` $defaultValue^)? `>`";
}

def Pipe_Remainder : I32EnumAttr<"Remainder", "what becomes of a last, short round of dealing", [
    I32EnumAttrCase<"Drop", 0, "drop">,
    I32EnumAttrCase<"Pad", 1, "pad">,
    I32EnumAttrCase<"Uneven", 2, "uneven">]> {
  let cppNamespace = "::pipec";
}

def Pipe_Filter : I32EnumAttr<"Filter", "a resampling filter", [
    I32EnumAttrCase<"Bilinear", 0, "bilinear">,
    I32EnumAttrCase<"Bicubic", 1, "bicubic">]> {
  let cppNamespace = "::pipec";
}

#endif // PIPEC_DIALECT_PIPE_IR_PIPEBASE_TD
