// The error for a call that is wrong, whatever the program and the data.

#ifndef PIPEC_CLI_WRONGCALL_H
#define PIPEC_CLI_WRONGCALL_H

#include "pipec/Runtime/Error.h"

#include <fmt/format.h>

namespace pipec::cli {

template <typename... Arguments>
[[noreturn]] void wrongCall(fmt::format_string<Arguments...> format, Arguments &&...arguments) {
  throw Error(ErrorKind::Usage, fmt::format(format, std::forward<Arguments>(arguments)...));
}

} // namespace pipec::cli

#endif // PIPEC_CLI_WRONGCALL_H
