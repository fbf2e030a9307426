// Turns exceptions into PipecErrors.

#include "C/Boundary.h"

struct PipecError {
  PipecErrorKind kind;
  const char *text;
  const char *message;
  const char *location;
};

namespace pipec::runtime::c {
namespace {

/// Stands in for an error that could not be allocated.
constinit PipecError outOfMemory = {PIPEC_ERROR_MEMORY, "error: the system is out of memory",
                                    "the system is out of memory", ""};

PipecErrorKind toC(ErrorKind kind) {
  switch (kind) {
  case ErrorKind::Usage:
    return PIPEC_ERROR_USAGE;
  case ErrorKind::Data:
    return PIPEC_ERROR_DATA;
  case ErrorKind::Cancelled:
    return PIPEC_ERROR_CANCELLED;
  case ErrorKind::Memory:
    return PIPEC_ERROR_MEMORY;
  case ErrorKind::Device:
    return PIPEC_ERROR_DEVICE;
  case ErrorKind::Transport:
    return PIPEC_ERROR_TRANSPORT;
  }
  __builtin_unreachable();
}

class OwnedError : public PipecError {
public:
  explicit OwnedError(const Error &error)
      : PipecError{toC(error.kind())}, ownText(error.what()), ownMessage(error.message()),
        ownLocation(error.location()) {
    text = ownText.c_str();
    message = ownMessage.c_str();
    location = ownLocation.c_str();
  }
  OwnedError(const OwnedError &) = delete;

private:
  std::string ownText, ownMessage, ownLocation;
};

} // namespace

PipecStatus reportCurrentError(PipecError **error) noexcept {
  if (!error)
    return PIPEC_FAILED;
  try {
    *error = new OwnedError(currentError());
  } catch (...) {
    *error = &outOfMemory;
  }
  return PIPEC_FAILED;
}

} // namespace pipec::runtime::c

using namespace pipec::runtime::c;

PipecErrorKind pipecErrorKind(const PipecError *error) {
  return error ? error->kind : PIPEC_ERROR_NONE;
}

const char *pipecErrorText(const PipecError *error) { return error ? error->text : ""; }
const char *pipecErrorMessage(const PipecError *error) { return error ? error->message : ""; }
const char *pipecErrorLocation(const PipecError *error) { return error ? error->location : ""; }

void pipecErrorFree(PipecError *error) {
  if (error != &outOfMemory)
    delete static_cast<OwnedError *>(error);
}
