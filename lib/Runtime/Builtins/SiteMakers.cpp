// Makes the sites of a loader.

#include "Builtins/SiteMakers.h"

#include "Core/Context.h"
#include "Core/Messages.h"

namespace pipec::runtime {
namespace {

struct SharedSites {
  explicit SharedSites(Context &context) {
    SiteMakers makers = parseFunctions();
    makers.merge(textFunctions());
    makers.merge(fileFunctions());
    makers.merge(imageFunctions());
    for (const BuiltinPlan &plan : context.plan.builtins) {
      try {
        auto maker = makers.find(plan.name);
        if (maker == makers.end())
          throw dataError("this runtime lacks the function '{}'", plan.name);
        sites.push_back(maker->second(plan, context));
      } catch (...) {
        throw located(currentError(), plan.location);
      }
    }
  }

  BuiltinSites sites;
};

} // namespace

const BuiltinSites &builtinSitesOf(Context &context) {
  return context.shared<SharedSites>(context.plan.stages.back(), context).sites;
}

void requireSignature(const BuiltinPlan &plan, bool fits) {
  if (!fits)
    throw dataError("the plan gives '{}' types that it does not take", plan.name);
}

} // namespace pipec::runtime
