// The items of a file and of all that it imports. The user's files share one namespace, and the
// standard library's share another, so that neither can break the other.

#ifndef PIPEC_FRONTEND_SYNTAX_PROGRAM_H
#define PIPEC_FRONTEND_SYNTAX_PROGRAM_H

#include "Syntax/Ast.h"
#include "Syntax/Library.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

namespace llvm {
class SourceMgr;
} // namespace llvm

namespace pipec::frontend {

class Program {
public:
  /// Parses the main buffer of `sources`, and adds each imported file to them. Returns whether
  /// the name of every item is known in spite of the `faults`, so that the items can be checked.
  bool load(llvm::SourceMgr &sources, Faults &faults);

  /// The user's items, in the order of the text, with a file's in the place of its first import.
  const std::deque<ast::Item> &getItems() const { return items; }
  /// The item that `name` means in `file`. The library sees only its own. Other files see the
  /// user's, and then those of the library that do not start with an underscore.
  const ast::Item *find(llvm::StringRef name, llvm::StringRef file) const;
  /// All names for which `find` has an item.
  std::vector<llvm::StringRef> getNames(llvm::StringRef file) const;
  bool isInLibrary(llvm::StringRef file) const { return libraryFiles.contains(file); }
  const Library &getLibrary() const { return library; }
  /// A hash of the tokens of `item` and of all the user's items that it names. Saved states hold
  /// it, so its definition must never change, and a new release of the library must not change it.
  /// Adds its cost to `work`.
  std::string hashText(const ast::Item &item, int64_t &work) const;
  bool isImported(const ast::Item &item) const { return item.position.file != mainFile; }

private:
  void loadBuffer(llvm::SourceMgr &sources, unsigned buffer, Faults &faults);
  void loadImport(llvm::SourceMgr &sources, const ast::Name &path, Faults &faults);

  llvm::StringRef mainFile;
  ast::Arena arena;
  Library library;
  std::deque<ast::Item> items, libraryItems;
  llvm::StringMap<const ast::Item *> byName, libraryByName;
  llvm::StringSet<> libraryFiles;
  llvm::StringSet<> loaded;
  bool knowsAllNames = true;
  size_t loadedBytes = 0, loadedTokens = 0;
  std::vector<std::string> loading; ///< The chain of imports that leads to the current file.
};

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_SYNTAX_PROGRAM_H
