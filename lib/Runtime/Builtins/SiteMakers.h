// Makes the sites of built-in functions, from a table for each family of them.

#ifndef PIPEC_RUNTIME_BUILTINS_SITE_MAKERS_H
#define PIPEC_RUNTIME_BUILTINS_SITE_MAKERS_H

#include "Core/BuiltinSite.h"
#include "Core/Plan.h"

namespace pipec::runtime {

class Context;

/// One for each of the plan's, made when they are first asked for. Throws Error.
const BuiltinSites &builtinSitesOf(Context &context);

using SiteMaker = std::unique_ptr<BuiltinSite> (*)(const BuiltinPlan &plan, Context &context);
using SiteMakers = std::map<std::string, SiteMaker>;

SiteMakers parseFunctions();
SiteMakers textFunctions();
SiteMakers fileFunctions();
SiteMakers imageFunctions();

/// Throws Error unless the plan, which may come from any artifact, `fits` the function.
void requireSignature(const BuiltinPlan &plan, bool fits);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_BUILTINS_SITE_MAKERS_H
