// The files of the standard library, which is installed beside the compiler.

#ifndef PIPEC_FRONTEND_SYNTAX_LIBRARY_H
#define PIPEC_FRONTEND_SYNTAX_LIBRARY_H

#include "Syntax/Ast.h"

namespace pipec::frontend {

class Library {
public:
  /// Looks in ../share/pipec/std, from the folder of the running executable.
  Library();

  /// Whether an import has the form "std/...".
  static bool isNamedBy(llvm::StringRef import);
  /// The path of the file that such an import names. It fails if there is none.
  std::string resolve(const ast::Name &import) const;
  /// Whether a path without links leads into the library.
  bool contains(llvm::StringRef realPath) const;

  /// "; the standard library has ...", to end an error with.
  std::string describeFiles() const;
  /// The import that defines a public function.
  std::optional<std::string> findFunction(llvm::StringRef name) const;

private:
  std::vector<std::string> listImports() const;
  std::string getPath(llvm::StringRef import) const;

  std::string folder;
};

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_SYNTAX_LIBRARY_H
