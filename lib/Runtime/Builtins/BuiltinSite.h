// One call of a built-in function in a program, specialised to its types and options.

#ifndef PIPEC_RUNTIME_BUILTINS_BUILTIN_SITE_H
#define PIPEC_RUNTIME_BUILTINS_BUILTIN_SITE_H

#include "Core/BufferPool.h"
#include "Core/Plan.h"

namespace pipec::runtime {

class Context;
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

/// One for each of the plan's, made when they are first asked for. Throws Error.
const BuiltinSites &builtinSitesOf(Context &context);

using SiteMaker = std::unique_ptr<BuiltinSite> (*)(const BuiltinPlan &plan, Context &context);
using SiteMakers = std::map<std::string, SiteMaker>;

SiteMakers parseFunctions();
SiteMakers textFunctions();
SiteMakers fileFunctions();

/// Throws Error unless the plan, which may come from any artifact, `fits` the function.
void requireSignature(const BuiltinPlan &plan, bool fits);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_BUILTINS_BUILTIN_SITE_H
