// What every function of pipec.h does at the border: check arguments, and let no exception out.

#ifndef PIPEC_RUNTIME_C_BOUNDARY_H
#define PIPEC_RUNTIME_C_BOUNDARY_H

#include "Core/Messages.h"
#include "pipec/pipec.h"

namespace pipec::runtime::c {

/// Gives the exception being handled to the caller, if that wants it.
PipecStatus reportCurrentError(PipecError **error) noexcept;

/// The checks of one call. Their messages name the function, which a C caller has no trace of.
struct Checks {
  template <typename... Args>
  Error misuse(fmt::format_string<Args...> format, Args &&...args) const {
    return usageError("{}: {}", function, fmt::format(format, std::forward<Args>(args)...));
  }

  template <typename T>
  T *given(T *pointer, const char *name) const {
    if (!pointer)
      throw misuse("'{}' is null", name);
    return pointer;
  }

  /// Where a new handle goes. It is null until the call succeeds, so check it first.
  template <typename T>
  T *&result(T **pointer, const char *name) const {
    return *given(pointer, name) = nullptr;
  }

  const char *function;
};

template <typename Body>
PipecStatus guarded(const char *function, PipecError **error, Body body) noexcept {
  try {
    body(Checks{function});
    return PIPEC_OK;
  } catch (...) {
    return reportCurrentError(error);
  }
}

/// Null if there are no `items`, or none at `index`.
template <typename T>
const T *itemAt(const std::vector<T> *items, int64_t index) {
  return items && index >= 0 && index < std::ssize(*items) ? &(*items)[index] : nullptr;
}

template <typename T>
int64_t countOf(const std::vector<T> *items) {
  return items ? std::ssize(*items) : -1;
}

} // namespace pipec::runtime::c

#endif // PIPEC_RUNTIME_C_BOUNDARY_H
