// The items of a file and of all that it imports, in one namespace.

#ifndef PIPEC_FRONTEND_SYNTAX_PROGRAM_H
#define PIPEC_FRONTEND_SYNTAX_PROGRAM_H

#include "Syntax/Ast.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

namespace llvm {
class SourceMgr;
} // namespace llvm

namespace pipec::frontend {

class Program {
public:
  /// Parses the main buffer of `sources`, and adds each imported file to them.
  void load(llvm::SourceMgr &sources);

  /// In the order of the text, with a file's items in the place of its first import.
  const std::deque<ast::Item> &getItems() const { return items; }
  const ast::Item *find(llvm::StringRef name) const { return byName.lookup(name); }
  /// A hash of the tokens of `item` and of all items that it names. Saved states hold it, so its
  /// definition must never change.
  std::string hashText(const ast::Item &item) const;
  bool isImported(const ast::Item &item) const { return item.position.file != mainFile; }

private:
  void loadBuffer(llvm::SourceMgr &sources, unsigned buffer);
  void loadImport(llvm::SourceMgr &sources, const ast::Name &path);

  llvm::StringRef mainFile;
  ast::Arena arena;
  std::deque<ast::Item> items;
  llvm::StringMap<const ast::Item *> byName;
  llvm::StringSet<> loaded;
  std::vector<std::string> loading; ///< The chain of imports that leads to the current file.
};

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_SYNTAX_PROGRAM_H
