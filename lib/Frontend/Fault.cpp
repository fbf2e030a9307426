// Gathers and reports faults, and has the phrases that their messages share.

#include "Fault.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace pipec::frontend {

using llvm::ArrayRef;
using llvm::StringRef;

Faults Faults::consequence() {
  Faults faults;
  faults.hasFailed = true;
  return faults;
}

bool Faults::hasOneAt(Position position) const {
  return std::ranges::find(all, position, &Fault::position) != all.end();
}

void Faults::add(Fault fault) {
  hasFailed = true;
  bool isNew = llvm::none_of(all, [&](const Fault &known) {
    return known.position == fault.position && known.message == fault.message;
  });
  if (isNew && all.size() <= kMaxErrors)
    all.push_back(std::move(fault));
}

void Faults::add(const Faults &others) {
  hasFailed |= others.hasFailed;
  isFatal |= others.isFatal;
  for (const Fault &fault : others.all)
    add(fault);
}

bool Faults::attempt(llvm::function_ref<void()> step) {
  try {
    step();
    return true;
  } catch (const Faults &thrown) {
    add(thrown);
  }
  if (isFatal || all.size() > kMaxErrors)
    giveUp();
  return false;
}

void Faults::raise() const {
  if (hasFailed)
    throw Faults(*this);
}

void Faults::giveUp() {
  isFatal = true;
  throw Faults(*this);
}

void Faults::report(mlir::MLIRContext &context) const {
  auto locate = [&](Position at) {
    return mlir::FileLineColLoc::get(&context, at.file, at.line, at.column);
  };
  auto getOrder = [&](const Fault &fault) {
    auto firstOfFile = llvm::find_if(
        all, [&](const Fault &other) { return other.position.file == fault.position.file; });
    return std::tuple(firstOfFile, fault.position.line, fault.position.column,
                      StringRef(fault.message));
  };
  std::vector<Fault> shown = ArrayRef(all).take_front(kMaxErrors);
  std::ranges::sort(shown, {}, getOrder);
  if (all.size() > kMaxErrors)
    shown.back().notes.push_back(
        {shown.back().position, phrase("no more than ", kMaxErrors, " errors are shown")});
  for (const Fault &fault : shown) {
    mlir::InFlightDiagnostic error = mlir::emitError(locate(fault.position), fault.message);
    for (const Fault::Note &note : fault.notes)
      error.attachNote(locate(note.position)) << note.message;
  }
}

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
