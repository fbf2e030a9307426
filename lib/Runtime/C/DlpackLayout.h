// The layouts and numbers of DLPack 1, which the packages of some systems predate. A test reads
// these tensors through a current dlpack.h.

#ifndef PIPEC_RUNTIME_C_DLPACK_LAYOUT_H
#define PIPEC_RUNTIME_C_DLPACK_LAYOUT_H

#include <cstdint>

namespace pipec::runtime::c::dlpack {

enum class DeviceType : int32_t { Host = 1, Cuda = 2 };
enum class TypeCode : uint8_t { Signed = 0, Unsigned = 1, Float = 2, BFloat = 4, Bool = 6 };

constexpr uint64_t kReadOnly = 1;

/// DLTensor.
struct View {
  void *data;
  DeviceType deviceType;
  int32_t deviceOrdinal;
  int32_t rank;
  TypeCode typeCode;
  uint8_t bits;
  uint16_t lanes = 1;
  int64_t *shape;
  int64_t *strides; ///< In elements.
  uint64_t byteOffset = 0;
};

/// DLManagedTensorVersioned. Nothing of a later minor version is used.
struct Versioned {
  uint32_t majorVersion = 1;
  uint32_t minorVersion = 0;
  void *owner;
  void (*deleter)(Versioned *self);
  uint64_t flags = 0;
  View view;
};

/// DLManagedTensor.
struct Legacy {
  View view;
  void *owner;
  void (*deleter)(Legacy *self);
};

} // namespace pipec::runtime::c::dlpack

#endif // PIPEC_RUNTIME_C_DLPACK_LAYOUT_H
