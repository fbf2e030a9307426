// The definitions of a program's externs. docs/externs.md describes them.
//
//   options.externs.function("score", [](std::string_view text) { return model.score(text); });

#ifndef PIPEC_RUNTIME_EXTERNS_H
#define PIPEC_RUNTIME_EXTERNS_H

#include "pipec/Runtime/ExternValues.h"

namespace pipec {

/// A copy shares the definitions made so far. Each function throws Error, as for a name that is
/// taken.
///
/// A callable takes scalars, std::string or std::string_view, a std::vector or a std::span of
/// const values for a tensor, or a Tensor for anything. It returns such a value, an Array, or a
/// std::tuple of them. It may throw.
class Externs {
public:
  /// For an `extern fn` or an `extern pure fn`.
  template <typename Callable>
  Externs &function(const std::string &name, Callable callable);

  /// For an `extern source`. `open` takes its arguments and returns an instance: either a callable
  /// that gives a std::optional of the next element, or an object with `size()` and `[index]`.
  template <typename Open>
  Externs &source(const std::string &name, Open open, int64_t flags = 0);

  /// Copies the definition. Its `release` is called even if it is refused.
  Externs &add(const PipecExtern &definition);

  /// Adds all that a plugin defines, or nothing. The library stays loaded.
  Externs &loadPlugin(const std::string &path);

  /// Sorted.
  std::vector<std::string> names() const;
  /// Null if there is none.
  std::shared_ptr<const PipecExtern> find(const std::string &name) const;

private:
  struct Table;
  std::shared_ptr<const Table> table;
};

template <typename Callable>
Externs &Externs::function(const std::string &name, Callable callable) {
  using Signature = detail::SignatureOf<Callable>;
  std::string parameters = Signature::spell();
  PipecExtern definition = {};
  definition.name = name.c_str();
  definition.parameters = parameters.c_str();
  definition.function = [](void *user, PipecExternCall *call) {
    Signature::apply(*static_cast<Callable *>(user), call,
                     [call](const auto &result) { detail::addResults(call, result); });
    return PIPEC_OK;
  };
  definition.user = new Callable(std::move(callable));
  definition.release = detail::destroy<Callable>;
  return add(definition);
}

template <typename Open>
Externs &Externs::source(const std::string &name, Open open, int64_t flags) {
  using Signature = detail::SignatureOf<Open>;
  using Instance = typename Signature::Result;
  std::string parameters = Signature::spell();
  PipecExtern definition = {};
  definition.name = name.c_str();
  definition.parameters = parameters.c_str();
  definition.flags = flags;
  definition.open = [](void *user, PipecExternCall *call, void **instance) {
    Signature::apply(*static_cast<Open *>(user), call, [instance](auto &&opened) {
      *instance = new Instance(std::forward<decltype(opened)>(opened));
    });
    return PIPEC_OK;
  };
  definition.close = detail::destroy<Instance>;
  if constexpr (std::is_invocable_v<Instance &>) {
    definition.next = [](void *instance, PipecExternCall *call) {
      auto element = (*static_cast<Instance *>(instance))();
      if (element)
        detail::addResults(call, *element);
      return element ? PIPEC_OK : PIPEC_END;
    };
  } else {
    definition.length = [](void *instance, PipecExternCall *, int64_t *length) {
      *length = static_cast<int64_t>(static_cast<Instance *>(instance)->size());
      return PIPEC_OK;
    };
    definition.get = [](void *instance, PipecExternCall *call, int64_t index) {
      detail::addResults(call, (*static_cast<Instance *>(instance))[index]);
      return PIPEC_OK;
    };
  }
  definition.user = new Open(std::move(open));
  definition.release = detail::destroy<Open>;
  return add(definition);
}

} // namespace pipec

#endif // PIPEC_RUNTIME_EXTERNS_H
