// Checks a definition against the program's declaration.

#include "Core/ExternSite.h"

#include "Core/Messages.h"
#include "pipec/Runtime/Externs.h"

namespace pipec::runtime {
namespace {

static_assert(static_cast<int>(ScalarType::String) == PIPEC_STRING &&
              static_cast<int>(ScalarType::I64) == PIPEC_I64);

/// Splits at the commas outside brackets, and drops the spaces.
std::vector<std::string> splitTypes(std::string_view list) {
  std::vector<std::string> types;
  bool isInShape = false;
  for (char letter : list) {
    if (letter == ' ')
      continue;
    if (types.empty())
      types.emplace_back();
    isInShape = letter == '[' || (isInShape && letter != ']');
    if (letter == ',' && !isInShape)
      types.emplace_back();
    else
      types.back() += letter;
  }
  return types;
}

bool fitsPattern(const Type &declared, const std::string &pattern) {
  if (pattern == "*" || pattern == fmt::format("{}[*]", scalarName(declared.scalar)))
    return true;
  std::optional<Type> taken = Type::parse(pattern);
  return taken && taken->scalar == declared.scalar && fitsShape(declared.shape, taken->shape);
}

void check(const ExternPlan &plan, const PipecExtern *definition, const Externs &externs) {
  if (!definition) {
    std::vector<std::string> names = externs.names();
    throw usageError("the extern '{}' has no definition; {}", plan.name,
                     names.empty() ? "give one with --plugin, or in the loader's options"
                                   : "there are definitions of " + quotedList(names));
  }
  bool isSource = plan.kind == ExternKind::Source;
  if (isSource != (definition->open != nullptr))
    throw usageError("'{}' is declared as a {}, but defined as a {}", plan.name,
                     isSource ? "source" : "function", isSource ? "function" : "source");
  if (!definition->parameters ||
      std::ranges::equal(plan.parameters, splitTypes(definition->parameters), fitsPattern))
    return;
  std::string declared;
  for (const Type &type : plan.parameters)
    declared += (declared.empty() ? "" : ", ") + type.spelling();
  throw usageError("'{}' is declared to take ({}), but its definition takes ({})", plan.name,
                   declared, definition->parameters);
}

} // namespace

bool fitsShape(std::span<const int64_t> extents, std::span<const int64_t> pattern) {
  return std::ranges::equal(extents, pattern, [](int64_t extent, int64_t wanted) {
    return wanted == kDynamic || extent == wanted;
  });
}

ExternSite::ExternSite(const ExternPlan &plan, const Externs &externs)
    : plan(plan), definition(externs.find(plan.name)) {
  try {
    check(plan, definition.get(), externs);
  } catch (const Error &error) {
    throw located(error, plan.location);
  }
  for (const Type &type : plan.results)
    resultTypes.push_back(toCallbackTensor({type.scalar, type.shape, nullptr}));
}

std::deque<ExternSite> bindExterns(const PipelinePlan &plan, const Externs &externs) {
  std::deque<ExternSite> sites;
  for (const ExternPlan &use : plan.externs)
    sites.emplace_back(use, externs);
  return sites;
}

} // namespace pipec::runtime
