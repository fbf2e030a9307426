// Finds the standard library, and says what it has.

#include "Syntax/Library.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

namespace pipec::frontend {

using llvm::StringRef;
namespace fs = llvm::sys::fs;

static constexpr StringRef kPrefix = "std/";

Library::Library() {
  llvm::SmallString<128> path(fs::getMainExecutable("pipec", nullptr));
  llvm::sys::path::append(path, "../../share/pipec/std");
  llvm::sys::path::remove_dots(path, /*remove_dot_dot=*/true);
  llvm::SmallString<128> real;
  folder = (fs::real_path(path, real) ? path : real).str();
}

bool Library::isNamedBy(StringRef import) { return import.starts_with(kPrefix); }

std::string Library::getPath(StringRef import) const {
  return phrase(folder, "/", import.drop_front(kPrefix.size()));
}

std::string Library::resolve(const ast::Name &import) const {
  std::string path = getPath(import.text);
  if (!fs::exists(path))
    fail(import.position, "cannot import '", import.text,
         "': it is neither beside this file nor in '", folder, "'", describeFiles());
  return path;
}

bool Library::contains(StringRef realPath) const {
  return realPath.consume_front(folder) && realPath.starts_with("/");
}

std::vector<std::string> Library::listImports() const {
  std::vector<std::string> imports;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error))
    if (llvm::sys::path::extension(entry->path()) == ".pipe")
      imports.push_back(phrase(kPrefix, llvm::sys::path::filename(entry->path())));
  llvm::sort(imports);
  return imports;
}

std::string Library::describeFiles() const {
  std::vector<std::string> imports = listImports();
  if (imports.empty())
    return "; the standard library is not installed";
  return "; the standard library has " + llvm::join(imports, ", ");
}

std::optional<std::string> Library::findFunction(StringRef name) const {
  if (name.starts_with("_"))
    return std::nullopt;
  for (const std::string &import : listImports())
    if (auto text = llvm::MemoryBuffer::getFile(getPath(import));
        text && (*text)->getBuffer().contains(phrase("\nfn ", name, "(")))
      return import;
  return std::nullopt;
}

} // namespace pipec::frontend
