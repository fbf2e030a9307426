// Spells schemas as a plan has them.

#ifndef PIPEC_TEST_FUZZ_SCHEMAS_H
#define PIPEC_TEST_FUZZ_SCHEMAS_H

#include "Core/Type.h"

#include <algorithm>

namespace pipec::fuzz {

/// A name is its keys joined by dots. After one that ends in `=`, the default is zeros or no rows.
using Fields = std::vector<std::pair<std::string, std::string>>;

/// `more` is further members of the JSON object, each with a comma before it.
inline std::string spellOptions(const Fields &fields, const std::string &more = "") {
  std::string list;
  for (auto [name, spelling] : fields) {
    std::string fallback, path;
    if (name.ends_with('=')) {
      name.pop_back();
      runtime::Type type = runtime::Type::parse(spelling).value();
      std::ranges::replace(type.shape, runtime::kDynamic, 0);
      fallback = R"(,"default_shape":)" + runtime::spellShape(type.shape) + R"(,"default":)" +
                 (type.scalar == ScalarType::String ? R"([""])" : "[0]");
    }
    for (char letter : name)
      path += letter == '.' ? R"(",")" : std::string(1, letter);
    list.append(list.empty() ? "" : ",").append(R"({"name":")").append(name);
    list.append(R"(","path":[")").append(path).append(R"("],"type":")").append(spelling);
    list.append("\"").append(fallback).append("}");
  }
  return R"({"schema":[)" + list + "]" + more + "}";
}

} // namespace pipec::fuzz

#endif // PIPEC_TEST_FUZZ_SCHEMAS_H
