// pipec fmt.

#include "pipec/Cli/Format.h"

#include "Commands/Program.h"
#include "pipec/Cli/Console.h"
#include "pipec/Cli/Interrupt.h"
#include "pipec/Driver/SourceFormat.h"
#include "pipec/Support/Printable.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

namespace fs = std::filesystem;

namespace pipec::cli {
namespace {

[[noreturn]] void failWithErrno() { throw std::system_error(errno, std::generic_category()); }

/// The .pipe files below a folder, without hidden names and links.
void findPrograms(const fs::path &folder, std::vector<std::string> &files) {
  std::vector<fs::directory_entry> entries(fs::directory_iterator(folder), {});
  std::sort(entries.begin(), entries.end());
  for (const fs::directory_entry &entry : entries) {
    if (entry.path().filename().native().starts_with('.') || entry.is_symlink())
      continue;
    if (entry.is_directory())
      findPrograms(entry.path(), files);
    else if (entry.is_regular_file() && entry.path().extension() == ".pipe")
      files.push_back(entry.path());
  }
}

/// Refuses a wrong call before any file has changed.
std::vector<std::string> listFiles(const FormatOptions &options) {
  bool readsInput = std::ranges::count(options.paths, "-") > 0;
  if (readsInput && options.paths.size() > 1)
    wrongCall("- stands for the standard input, and cannot be combined with files");
  if (readsInput)
    return options.paths;
  if (!options.sourceName.empty())
    wrongCall("--source-name is for the standard input; give - in place of the files");
  std::vector<std::string> files;
  for (const std::string &path : options.paths) {
    if (access(path.c_str(), R_OK) != 0)
      wrongCall("cannot read '{}': {}", path, std::strerror(errno));
    if (fs::is_regular_file(path)) {
      files.push_back(path);
    } else if (!fs::is_directory(path)) {
      wrongCall("'{}' is neither a file nor a folder; give - to read the standard input", path);
    } else {
      try {
        findPrograms(path, files);
      } catch (const fs::filesystem_error &error) {
        wrongCall("cannot read '{}': {}", error.path1().native(), error.code().message());
      }
    }
  }
  if (files.empty())
    warn("there is no .pipe file to format");
  return files;
}

std::string readText(const std::string &path) {
  // Far past the compiler's limit, so that it refuses a text which is cut off here.
  constexpr size_t kMostBytes = size_t{1} << 26;
  auto close = [](std::FILE *file) { std::fclose(file); };
  std::unique_ptr<std::FILE, decltype(close)> file(path == "-" ? fdopen(dup(STDIN_FILENO), "rb")
                                                               : std::fopen(path.c_str(), "rbe"));
  if (!file)
    failWithErrno();
  std::string text;
  char block[1 << 16];
  while (size_t bytes =
             text.size() < kMostBytes ? std::fread(block, 1, sizeof block, file.get()) : 0)
    text.append(block, bytes);
  if (std::ferror(file.get()))
    failWithErrno();
  return text;
}

/// Replaces the file in one step. It keeps its mode, and a link to it stays a link.
void replaceText(const std::string &path, const std::string &text) {
  fs::path target = fs::canonical(path);
  struct stat old{};
  if (access(target.c_str(), W_OK) != 0 || stat(target.c_str(), &old) != 0)
    failWithErrno();
  StagingFolder staging(target.parent_path());
  fs::path staged = staging.path() / target.filename();
  staging.publish(staged, text);
  // Only root can give a file away. Others keep at least its group, where they may.
  if (chown(staged.c_str(), old.st_uid, old.st_gid) != 0)
    std::ignore = chown(staged.c_str(), getuid(), old.st_gid);
  fs::permissions(staged, static_cast<fs::perms>(old.st_mode) & fs::perms::mask);
  fs::rename(staged, target);
}

/// Returns whether the file is now in the house style.
bool formatFile(const std::string &path, const FormatOptions &options) {
  bool isInput = path == "-";
  std::string name = !isInput ? path : options.sourceName.empty() ? "<stdin>" : options.sourceName;
  const char *action = "read";
  try {
    std::string text = readText(path);
    std::optional<std::string> formatted = formatSource(name, text);
    if (!formatted)
      return false;
    if (options.onlyChecks) {
      if (*formatted != text)
        writeOutput(printable(name) + "\n");
      return *formatted == text;
    }
    action = "write";
    if (isInput)
      writeOutput(*formatted);
    else if (*formatted != text)
      replaceText(path, *formatted);
    return true;
  } catch (const std::system_error &error) {
    writeMessage(
        fmt::format("pipec: error: cannot {} '{}': {}", action, name, error.code().message()));
    return false;
  }
}

} // namespace

void formatFiles(const FormatOptions &options) {
  bool areAllFormatted = true;
  for (const std::string &path : listFiles(options)) {
    try {
      areAllFormatted &= formatFile(path, options);
    } catch (const OutputClosed &) {
      // With --check, what could not be printed is the name of a file that would change.
      compiled(!options.onlyChecks);
    }
  }
  compiled(areAllFormatted);
}

} // namespace pipec::cli
