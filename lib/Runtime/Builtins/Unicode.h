// Case and white space in UTF-8, as Python's strings have them. Other bytes are left as they are.

#ifndef PIPEC_RUNTIME_BUILTINS_UNICODE_H
#define PIPEC_RUNTIME_BUILTINS_UNICODE_H

#include "Core/BufferPool.h"

#include <string_view>

namespace pipec::runtime {

/// `text` itself, or a copy in `memory`.
std::string_view toLowerCase(std::string_view text, Arena &memory);

/// Without the white space at its ends.
std::string_view stripSpace(std::string_view text);

/// Removes the next run of other characters than white space, and returns it. Empty at the end.
std::string_view takeWord(std::string_view &text);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_BUILTINS_UNICODE_H
