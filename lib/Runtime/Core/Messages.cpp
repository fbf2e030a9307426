// Defines Error, and the helpers that word it.

#include "Core/Messages.h"

#include "Core/Secrets.h"
#include "pipec/Support/Printable.h"

#include <system_error>

namespace pipec {

Error::Error(ErrorKind kind, const std::string &message, const std::string &location,
             std::exception_ptr cause)
    : std::runtime_error(printable(location) + (location.empty() ? "error: " : ": error: ") +
                         printableMessage(runtime::withoutSecrets(message))),
      errorKind(kind), locationSize(printable(location).size()),
      messageStart(std::string_view(location.empty() ? "error: " : ": error: ").size() +
                   locationSize),
      thrown(std::move(cause)) {}

namespace runtime {

Error located(const Error &error, const std::string &location) {
  return error.location().empty() ? Error(error.kind(), error.message(), location, error.cause())
                                  : error;
}

Error currentError() {
  try {
    throw;
  } catch (const Error &error) {
    return error;
  } catch (const std::bad_alloc &) {
    return {ErrorKind::Memory, "the system is out of memory"};
  } catch (const std::exception &error) {
    return {ErrorKind::Data, error.what()};
  } catch (...) {
    return dataError("an exception of an unknown type was thrown");
  }
}

std::string asFieldName(std::string_view bytes) {
  for (std::string_view rest = bytes; !rest.empty();) {
    auto [value, length] = decodeUtf8(rest);
    if (value >> 8 == 0xDC)
      return printable(bytes);
    rest.remove_prefix(length);
  }
  return std::string(bytes);
}

std::string quotedList(const std::vector<std::string> &names) {
  constexpr size_t kMostNames = 12;
  std::string text = names.empty() ? "none" : "";
  for (size_t i = 0; i < names.size(); ++i) {
    if (i == kMostNames)
      return fmt::format("{} and {} more", text, names.size() - i);
    if (i > 0)
      text += i + 1 == names.size() ? " and " : ", ";
    text += fmt::format("'{}'", names[i]);
  }
  return text;
}

Error systemError(int code, const std::string &what) {
  std::string message = fmt::format("{}: {}", what, systemMessage(code));
  switch (code) {
  case EMFILE:
    return {ErrorKind::Memory, message + "; raise the limit on descriptors (ulimit -n)"};
  case ENFILE:
  case ENOMEM:
  case ENOBUFS:
    return {ErrorKind::Memory, message};
  case ENOENT:
  case ENOTDIR:
  case EISDIR:
  case EACCES:
  case EPERM:
  case ELOOP:
  case ENAMETOOLONG:
    return {ErrorKind::Data, message};
  default:
    return {ErrorKind::Transport, message};
  }
}

std::string systemMessage(int code) { return std::generic_category().message(code); }

} // namespace runtime
} // namespace pipec
