// The one exception that the runtime throws.

#ifndef PIPEC_RUNTIME_ERROR_H
#define PIPEC_RUNTIME_ERROR_H

#include <exception>
#include <stdexcept>
#include <string>

namespace pipec {

enum class ErrorKind {
  Usage,     ///< A wrong call, such as an unknown or ill-typed parameter. Exit status 2.
  Data,      ///< Faulty data, program or artifact. Exit status 1.
  Cancelled, ///< Loader::cancel was called.
  Memory,    ///< A budget, or the system's memory, threads or descriptors, ran out. Exit status 1.
  Device,    ///< A GPU or its driver has failed, or is required and missing. Exit status 1.
  Transport, ///< Storage failed, refused or changed. Exit status 1.
};

/// `what()` is a whole diagnostic: "file:line:column: error: message", or "error: message" where
/// no line of the program is at fault.
class Error : public std::runtime_error {
public:
  Error(ErrorKind kind, const std::string &message, const std::string &location = {},
        std::exception_ptr cause = nullptr);

  ErrorKind kind() const noexcept { return errorKind; }
  /// The cause, with the file or record at fault, and a line for each call that led there.
  std::string message() const { return what() + messageStart; }
  /// "file:line:column" in the program, or empty.
  std::string location() const { return {what(), locationSize}; }
  /// What a callback threw, for std::rethrow_exception; else null.
  const std::exception_ptr &cause() const noexcept { return thrown; }

private:
  ErrorKind errorKind;
  size_t locationSize;
  size_t messageStart;
  std::exception_ptr thrown;
};

} // namespace pipec

#endif // PIPEC_RUNTIME_ERROR_H
