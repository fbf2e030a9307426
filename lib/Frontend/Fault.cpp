// The phrases that error messages share.

#include "Fault.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace pipec::frontend {

using llvm::ArrayRef;
using llvm::StringRef;

std::string countOf(size_t count, StringRef one, StringRef many) {
  if (count == 1)
    return phrase("1 ", one);
  return many.empty() ? phrase(count, " ", one, "s") : phrase(count, " ", many);
}

std::string suggest(StringRef name, ArrayRef<StringRef> known) {
  constexpr size_t kLongestName = 100;
  if (name.size() > kLongestName)
    return {};
  // Distances are doubled, so that swapped letters can count as less than two edits.
  unsigned allowed = (name.size() + 1) / 3;
  unsigned least = 2 * allowed + 2;
  StringRef nearest;
  for (StringRef candidate : known) {
    unsigned edits = name.edit_distance_insensitive(candidate, true, allowed + 2);
    bool isSwap = edits == 2 && std::ranges::is_permutation(name, candidate);
    if (unsigned distance = isSwap ? 1 : 2 * edits; distance < least) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest.empty() ? "" : phrase("; did you mean '", nearest, "'?");
}

std::string suggestOrList(StringRef name, ArrayRef<StringRef> known, StringRef what) {
  constexpr size_t kMostListed = 40;
  std::string suggestion = suggest(name, known);
  if (!suggestion.empty() || known.empty())
    return suggestion;
  return phrase("; the ", what, " are ", llvm::join(known.take_front(kMostListed), ", "),
                known.size() > kMostListed ? ", ..." : "");
}

} // namespace pipec::frontend
