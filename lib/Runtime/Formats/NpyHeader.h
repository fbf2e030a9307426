// Reads the header of NumPy's array files, in versions 1 to 3.

#ifndef PIPEC_RUNTIME_FORMATS_NPY_HEADER_H
#define PIPEC_RUNTIME_FORMATS_NPY_HEADER_H

#include "Core/Type.h"
#include "Formats/FrameInput.h"

namespace pipec::runtime {

struct NpyHeader {
  /// The type of one slice along the first axis.
  Type sliceType() const;
  /// The bytes that one takes in the file. Saturates.
  int64_t sliceBytes() const;

  /// NumPy's letter for the type, such as 'f'. Both 'S' and 'U' are strings.
  char kind = 0;
  ScalarType scalar = ScalarType::U8;
  int64_t itemBytes = 0;
  bool isBigEndian = false;
  bool isFortranOrder = false;
  /// Has at least one extent.
  std::vector<int64_t> shape;
};

bool startsLikeNpy(std::string_view head);

/// Passes over the header. Throws Damage if it is cut short, and an Error that names the file if it
/// is malformed or the array has no slices that the language has a type for.
NpyHeader readNpyHeader(FrameInput &input);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_FORMATS_NPY_HEADER_H
