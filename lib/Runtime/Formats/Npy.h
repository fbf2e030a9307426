// NumPy's array files, of which a record is a slice along the first axis.

#ifndef PIPEC_RUNTIME_FORMATS_NPY_H
#define PIPEC_RUNTIME_FORMATS_NPY_H

#include "Core/Type.h"
#include "Formats/Format.h"

namespace pipec::runtime {

/// A file whose slices do not fit `wanted` is refused. With none, nothing reads the slices.
std::shared_ptr<const Format> makeNpyFormat(std::optional<Type> wanted);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_FORMATS_NPY_H
