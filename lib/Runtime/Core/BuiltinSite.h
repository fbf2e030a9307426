// One call of a built-in function in a program, specialised to its types and options.

#ifndef PIPEC_RUNTIME_CORE_BUILTIN_SITE_H
#define PIPEC_RUNTIME_CORE_BUILTIN_SITE_H

#include "Core/BufferPool.h"

namespace pipec::runtime {

class Scope;

class BuiltinSite {
public:
  virtual ~BuiltinSite() = default;

  /// Takes and gives cells as Abi.h's callBuiltin does. The results may point to what the
  /// arguments' strings point to, to `scratch` and to the site. Throws Error. Any thread may call
  /// it.
  virtual void call(const std::byte *arguments, std::byte *results, Arena &scratch) const = 0;

  /// Loads what the calls will need, once the pipeline's values are known. Throws Error.
  virtual void prepare(const Scope &scope) const {}
};

using BuiltinSites = std::vector<std::unique_ptr<const BuiltinSite>>;

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_BUILTIN_SITE_H
