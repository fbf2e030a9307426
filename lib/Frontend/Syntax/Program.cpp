// Follows imports, and collects items.

#include "Syntax/Program.h"

#include "Syntax/Parser.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SourceMgr.h"

namespace pipec::frontend {

using llvm::StringRef;
namespace fs = llvm::sys::fs;

/// One name for all the paths that lead to a file.
static std::string identify(StringRef path) {
  llvm::SmallString<128> real;
  return fs::real_path(path, real) ? path.str() : real.str().str();
}

bool Program::load(llvm::SourceMgr &sources, Faults &faults) {
  mainFile = sources.getMemoryBuffer(sources.getMainFileID())->getBufferIdentifier();
  loadBuffer(sources, sources.getMainFileID(), faults);
  return knowsAllNames;
}

const ast::Item *Program::find(StringRef name, StringRef file) const {
  if (isInLibrary(file))
    return libraryByName.lookup(name);
  if (const ast::Item *own = byName.lookup(name))
    return own;
  return name.starts_with("_") ? nullptr : libraryByName.lookup(name);
}

std::vector<StringRef> Program::getNames(StringRef file) const {
  std::vector<StringRef> names;
  for (const ast::Item &item : llvm::concat<const ast::Item>(items, libraryItems))
    if (find(item.name.text, file) == &item)
      names.emplace_back(item.name.text);
  return names;
}

std::string Program::hashText(const ast::Item &item, int64_t &work) const {
  llvm::BLAKE3 hash;
  llvm::SetVector<const ast::Item *> named;
  named.insert(&item);
  for (size_t done = 0; done < named.size(); ++done) {
    work += std::ssize(named[done]->tokens) / 16;
    for (StringRef token : named[done]->tokens) {
      work += std::ssize(token) / 256;
      hash.update(token);
      hash.update("\n");
      if (const ast::Item *other = byName.lookup(token))
        named.insert(other);
    }
  }
  return llvm::toHex(hash.final<16>(), /*LowerCase=*/true);
}

void Program::loadBuffer(llvm::SourceMgr &sources, unsigned buffer, Faults &faults) {
  StringRef file = sources.getMemoryBuffer(buffer)->getBufferIdentifier();
  StringRef text = sources.getMemoryBuffer(buffer)->getBuffer();
  Parser parser(file, text, arena, loadedTokens);
  loadedBytes += text.size();
  if (loadedBytes > kMaxProgramBytes || loaded.size() == kMaxFiles)
    failFatally({file, 1, 1}, "a program has at most ", kMaxFiles, " files, of ", kMaxProgramBytes,
                " bytes in all");
  loaded.insert(loading.emplace_back(identify(file)));
  bool isLibrary = buffer != sources.getMainFileID() && library.contains(loading.back());
  if (isLibrary)
    libraryFiles.insert(file);
  auto &names = isLibrary ? libraryByName : byName;
  loadedTokens += parser.countTokens();
  for (ast::Item &parsed : parser.parseFile(faults)) {
    if (parsed.kind == ast::Item::Kind::Import) {
      knowsAllNames &= faults.attempt([&] { loadImport(sources, parsed.name, faults); });
      continue;
    }
    const ast::Item &item = (isLibrary ? libraryItems : items).emplace_back(std::move(parsed));
    if (auto [entry, isNew] = names.try_emplace(item.name.text, &item); !isNew) {
      knowsAllNames = false;
      faults.add({item.name.position,
                  phrase("'", item.name.text, "' is defined twice"),
                  {{entry->second->name.position, "the first definition is here"}}});
    }
  }
  knowsAllNames &= !parser.hasLostItems();
  loading.pop_back();
}

void Program::loadImport(llvm::SourceMgr &sources, const ast::Name &path, Faults &faults) {
  llvm::SmallString<128> file;
  if (llvm::sys::path::is_relative(path.text))
    file = llvm::sys::path::parent_path(path.position.file);
  llvm::sys::path::append(file, path.text);
  if (!fs::exists(file) && Library::isNamedBy(path.text))
    file = library.resolve(path);

  std::string identity = identify(file);
  if (llvm::is_contained(loading, identity))
    fail(path.position, "the imports form a cycle: '", file, "' leads back to itself");
  if (loaded.contains(identity))
    return;
  if (loading.size() > kMaxImportDepth)
    fail(path.position, "imports are nested more than ", kMaxImportDepth, " deep");

  fs::file_status status;
  if (std::error_code error = fs::status(file, status))
    fail(path.position, "cannot import '", file, "': ", error.message(), library.describeFiles());
  if (!fs::is_regular_file(status) || status.getSize() > kMaxFileBytes)
    fail(path.position, "cannot import '", file, "': it is not a file of at most ", kMaxFileBytes,
         " bytes");
  auto contents = llvm::MemoryBuffer::getFile(file);
  if (!contents)
    fail(path.position, "cannot import '", file, "': ", contents.getError().message());
  loadBuffer(sources, sources.AddNewSourceBuffer(std::move(*contents), llvm::SMLoc()), faults);
}

} // namespace pipec::frontend
