// Helps to word errors.

#ifndef PIPEC_RUNTIME_CORE_MESSAGES_H
#define PIPEC_RUNTIME_CORE_MESSAGES_H

#include "pipec/Runtime/Error.h"
#include "pipec/Support/Numerals.h"

#include <fmt/core.h>

#include <cstdint>
#include <vector>

namespace pipec::runtime {

template <typename... Args>
Error dataError(fmt::format_string<Args...> format, Args &&...args) {
  return {ErrorKind::Data, fmt::format(format, std::forward<Args>(args)...)};
}

template <typename... Args>
Error usageError(fmt::format_string<Args...> format, Args &&...args) {
  return {ErrorKind::Usage, fmt::format(format, std::forward<Args>(args)...)};
}

/// The same error at `location`, unless it has one.
Error located(const Error &error, const std::string &location);

/// The exception being handled, whatever its type.
Error currentError();

/// The kind of a row's failure that `error` causes. `ignore_errors` skips only those of Data.
inline ErrorKind failureKind(const Error &error) {
  ErrorKind kind = error.kind();
  return kind == ErrorKind::Memory || kind == ErrorKind::Transport ? kind : ErrorKind::Data;
}

/// As in "'a', 'b' and 'c'", or "none". A long list is cut.
std::string quotedList(const std::vector<std::string> &names);

/// What a plan calls a field of this name: JSON holds only UTF-8, so any other is escaped.
std::string asFieldName(std::string_view bytes);

/// "`what`: " and the text for an `errno`. Where the file is not at fault, as when descriptors run
/// out or a disk fails, its kind is not Data.
Error systemError(int code, const std::string &what);

/// The text for an `errno`.
std::string systemMessage(int code);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_MESSAGES_H
