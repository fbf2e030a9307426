// The parts of a kernel call that ops can name.

include "mlir/IR/EnumAttr.td"

def Kernel_Table : I32EnumAttr<"Table", "a table of columns", [
    I32EnumAttrCase<"Inputs", 0, "inputs">,
    I32EnumAttrCase<"Outputs", 1, "outputs">,
    I32EnumAttrCase<"Values", 2, "values">]> {
  let cppNamespace = "::pipec::kernel";
}

def Kernel_Service : I32EnumAttr<"Service", "a service of the runtime", [
    I32EnumAttrCase<"Allocate", 0, "allocate">,
    I32EnumAttrCase<"AllocateOutput", 1, "allocate_output">,
    I32EnumAttrCase<"EndRow", 2, "end_row">,
    I32EnumAttrCase<"ImageSize", 3, "image_size">,
    I32EnumAttrCase<"DecodeImage", 4, "decode_image">,
    I32EnumAttrCase<"Resize", 5, "resize">,
    I32EnumAttrCase<"CropBox", 6, "crop_box">,
    I32EnumAttrCase<"CallExtern", 7, "call_extern">,
    I32EnumAttrCase<"DeviceAllocate", 8, "device_allocate">,
    I32EnumAttrCase<"DeviceWrite", 9, "device_write">,
    I32EnumAttrCase<"DeviceRead", 10, "device_read">,
    I32EnumAttrCase<"Launch", 11, "launch">,
    I32EnumAttrCase<"CallBuiltin", 12, "call_builtin">]> {
  let cppNamespace = "::pipec::kernel";
}
