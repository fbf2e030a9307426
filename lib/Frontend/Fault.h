// How the front end reports a faulty program, and the limits that it puts on one.

#ifndef PIPEC_FRONTEND_FAULT_H
#define PIPEC_FRONTEND_FAULT_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/raw_ostream.h"

#include <string>
#include <vector>

namespace mlir {
class MLIRContext;
} // namespace mlir

namespace pipec::frontend {

constexpr size_t kMaxFileBytes = size_t{1} << 22;
constexpr size_t kMaxProgramBytes = size_t{1} << 24; ///< Of all its files.
constexpr size_t kMaxTokens = 1000000;               ///< Of all its files.
constexpr size_t kMaxFiles = 4096;
constexpr size_t kMaxImportDepth = 64;
constexpr int kMaxPipelines = 1000;
constexpr int kMaxNesting = 200;   ///< Of brackets, blocks and operands.
constexpr int kMaxChain = 2000;    ///< Of operators, calls and subscripts in one expression.
constexpr int kMaxCallDepth = 100; ///< Of functions and constants that use one another.
constexpr int kMaxEvaluationDepth = 5000;
constexpr int kMaxRegionDepth = 400; ///< Of branches, loops and calls, with every call inlined.
constexpr size_t kMaxNameBytes = 1024;
constexpr size_t kMaxNames = 4096;      ///< Of fields, of parameters, or of `var`s that change.
constexpr int64_t kMaxWork = 2000000;   ///< Expressions and ops, with every call inlined.
constexpr int64_t kMaxEffort = 1000000; ///< The same, but an fn counts once for each signature.
constexpr int64_t kMaxMembers = 65536;  ///< Of a list, tuple or record, at all levels.
constexpr int kMaxStructureDepth = 32;
constexpr size_t kMaxTextBytes = size_t{1} << 20;
/// Of the strings in a list, tuple or record, and of the whole name of each member.
constexpr int64_t kMaxStructureBytes = int64_t{1} << 24;
constexpr int64_t kMaxDefaultElements = int64_t{1} << 24;
constexpr size_t kMaxRank = 8;
constexpr int64_t kMaxElements = int64_t{1} << 40;
constexpr int kMaxStages = 1000;
constexpr size_t kMaxErrors = 20;

struct Position {
  llvm::StringRef file;
  unsigned line = 0;
  unsigned column = 0;

  bool operator==(const Position &) const = default;
};

struct Fault {
  struct Note {
    Position position;
    std::string message;
  };
  Position position;
  std::string message;
  std::vector<Note> notes;
};

/// The errors in one part of a program. They are thrown, gather notes on their way out, and join
/// those of the parts beside it. So they must never be raised in a callback that MLIR's compiled
/// code calls: MLIR is built without exceptions.
class Faults {
public:
  Faults() = default;
  explicit Faults(Fault fault) { add(std::move(fault)); }
  /// A failure with no message, since it follows from one that has been noted.
  static Faults consequence();

  explicit operator bool() const { return hasFailed; }
  auto begin() { return all.begin(); }
  auto end() { return all.end(); }
  bool hasOneAt(Position position) const;

  /// Adds a fault, unless it is there already.
  void add(Fault fault);
  void add(const Faults &others);
  /// Runs `step`, and returns whether it succeeded. If not, its faults join these, and are thrown
  /// on only if they are fatal or too many.
  bool attempt(llvm::function_ref<void()> step);
  /// Throws these, if anything has failed.
  void raise() const;
  /// Throws these past every `attempt`.
  [[noreturn]] void giveUp();

  /// Emits them as diagnostics, in the order of the text.
  void report(mlir::MLIRContext &context) const;

private:
  std::vector<Fault> all;
  bool hasFailed = false;
  bool isFatal = false;
};

/// Prints the parts one after another.
template <typename... Parts>
std::string phrase(const Parts &...parts) {
  std::string text;
  llvm::raw_string_ostream out(text);
  (out << ... << parts);
  return text;
}

template <typename... Parts>
[[noreturn]] void fail(Position position, const Parts &...parts) {
  throw Faults({position, phrase(parts...), {}});
}

/// For a fault that the rest of the program would only repeat, such as a limit that is passed.
template <typename... Parts>
[[noreturn]] void failFatally(Position position, const Parts &...parts) {
  Faults({position, phrase(parts...), {}}).giveUp();
}

/// "1 axis", "2 axes". Without `many`, the plural ends in s.
std::string countOf(size_t count, llvm::StringRef one, llvm::StringRef many = {});

/// "; did you mean 'x'?" for the nearest of `known`, or nothing if none is near.
std::string suggest(llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> known);

/// A suggestion, or else "; the <what> are a, b".
std::string suggestOrList(llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> known,
                          llvm::StringRef what);

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_FAULT_H
