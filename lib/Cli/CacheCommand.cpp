// The command `pipec cache`.

#include "pipec/Cli/CacheCommand.h"

#include "pipec/Cli/CompileCache.h"
#include "pipec/Cli/Console.h"
#include "pipec/Cli/Units.h"
#include "pipec/Runtime/CacheEntries.h"
#include "pipec/Runtime/Error.h"
#include "pipec/Support/Numerals.h"
#include "pipec/Support/Printable.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

namespace pipec::cli {
namespace {

constexpr std::string_view kUsage =
    R"(List and remove compiled programs, or what cache(directory) has written

Usage: pipec cache [list]
       pipec cache clear
       pipec cache [list] DIRECTORY
       pipec cache remove DIRECTORY ENTRY...
       pipec cache remove DIRECTORY --all
       pipec cache remove DIRECTORY --older-than DAYS

With no DIRECTORY, it acts on the compile cache of `pipec run`, which the variables
PIPEC_CACHE_DIR and PIPEC_CACHE_SIZE place and bound.
ENTRY is a key that `list` shows, or enough of its start to tell it from the others.
Files that are not part of an entry are never removed.
)";

constexpr size_t kShownKeyLength = 12;
constexpr uint64_t kMostDays = 36500;

Error misuse(const std::string &message) {
  return {ErrorKind::Usage, message + "; see 'pipec cache --help'"};
}

std::string keyOf(const CacheEntry &entry) { return entry.name.substr(entry.name.rfind('-') + 1); }

std::chrono::seconds ageOf(const CacheEntry &entry) {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now() - entry.written);
}

std::string formatAge(std::chrono::seconds age) {
  using namespace std::chrono_literals;
  return age >= 48h    ? fmt::format("{} days", age / 24h)
         : age >= 2h   ? fmt::format("{} h", age / 1h)
         : age >= 2min ? fmt::format("{} min", age / 1min)
                       : fmt::format("{} s", std::max(age, 0s).count());
}

std::string formatEntries(size_t count, int64_t bytes) {
  return fmt::format("{} {}, {}", count, count == 1 ? "entry" : "entries", spellBytes(bytes));
}

void list(const std::string &directory) {
  std::vector<CacheEntry> entries = listCacheEntries(directory);
  if (entries.empty())
    return writeMessage(fmt::format("'{}' has no entries", directory));
  constexpr std::string_view kRow = "{:12}  {:>10}  {:>13}  {:>8}  {}\n";
  std::string table = fmt::format(kRow, "entry", "size", "rows", "age", "written by");
  for (const CacheEntry &entry : entries)
    table += fmt::format(kRow, keyOf(entry).substr(0, kShownKeyLength), spellBytes(entry.bytes),
                         withCommas(entry.rows), formatAge(ageOf(entry)),
                         entry.isNewer
                             ? "a newer pipec"
                             : printable(entry.location) + (entry.isDamaged ? " (damaged)" : ""));
  writeOutput(table);
}

std::vector<CacheEntry> choose(const std::string &directory, std::span<const std::string> words) {
  if (words.empty())
    throw misuse("say which entries to remove, or --all");
  bool isAll = words[0] == "--all" && words.size() == 1;
  bool isByAge = words[0] == "--older-than" && words.size() == 2;
  std::vector<CacheEntry> entries = listCacheEntries(directory);
  if (isAll || isByAge) {
    std::chrono::days least(isByAge ? parseCount(words[0], words[1], 0, kMostDays) : 0);
    std::erase_if(entries, [&](const CacheEntry &entry) {
      if (entry.isNewer)
        warn(fmt::format("left '{}' alone: a newer pipec wrote it", entry.name));
      return entry.isNewer || (isByAge && ageOf(entry) < least);
    });
    return entries;
  }
  std::vector<CacheEntry> chosen;
  for (const std::string &word : words) {
    if (word.empty() || word.starts_with('-'))
      throw misuse(fmt::format("did not expect '{}'", word));
    auto isNamed = [&](const CacheEntry &entry) {
      return entry.name == word || keyOf(entry).starts_with(word);
    };
    if (auto count = std::ranges::count_if(entries, isNamed); count != 1)
      throw Error(ErrorKind::Usage, fmt::format("'{}' has {} '{}'", directory,
                                                count == 0 ? "no entry" : "several entries", word));
    if (std::ranges::none_of(chosen, isNamed))
      chosen.push_back(*std::ranges::find_if(entries, isNamed));
  }
  return chosen;
}

void remove(const std::string &directory, std::span<const std::string> words) {
  std::vector<CacheEntry> chosen = choose(directory, words);
  int64_t bytes = 0;
  for (const CacheEntry &entry : chosen) {
    if (!removeCacheEntry(directory, entry.name))
      warn(fmt::format("kept the folder '{}': it holds other files, or is being written to",
                       entry.name));
    bytes += entry.bytes;
  }
  writeMessage("removed " + formatEntries(chosen.size(), bytes));
}

std::string formatEntries(const std::vector<CompileCache::Entry> &entries) {
  int64_t bytes = 0;
  for (const CompileCache::Entry &entry : entries)
    bytes += entry.bytes;
  return formatEntries(entries.size(), bytes);
}

void listCompiled(const CompileCache &cache) {
  std::vector<CompileCache::Entry> entries = cache.entries();
  constexpr std::string_view kRow = "{:12}  {:>10}  {:>10}  {}\n";
  std::string table = fmt::format(kRow, "entry", "size", "unused for", "program");
  for (const CompileCache::Entry &entry : entries) {
    std::string key = entry.key();
    size_t dash = key.rfind('-');
    auto age =
        std::chrono::floor<std::chrono::seconds>(std::chrono::file_clock::now() - entry.used);
    table += fmt::format(kRow, printable(key.substr(dash + 1, kShownKeyLength)),
                         spellBytes(entry.bytes), formatAge(age), printable(key.substr(0, dash)));
  }
  if (!entries.empty())
    writeOutput(table);
  writeMessage(fmt::format("the compile cache '{}' holds {} of at most {}", cache.folder.native(),
                           formatEntries(entries), spellBytes(cache.capacity)));
}

void clearCompiled(const CompileCache &cache) {
  writeMessage("removed " + formatEntries(cache.shrinkTo(0)));
  if (std::vector<CompileCache::Entry> left = cache.entries(); !left.empty())
    warn(fmt::format("'{}' still holds {}: it is read-only, or being written to",
                     cache.folder.native(), formatEntries(left)));
}

} // namespace

void runCacheCommand(const std::vector<std::string> &arguments) {
  if (std::ranges::count(arguments, "--help") + std::ranges::count(arguments, "-h") > 0)
    return writeOutput(kUsage);
  std::span<const std::string> words = arguments;
  if (!words.empty() && words[0] == "clear") {
    if (words.size() > 1)
      throw misuse(
          "'clear' empties the compile cache; for a directory, use 'remove DIRECTORY --all'");
    return clearCompiled(CompileCache::fromEnvironment());
  }
  bool removes = !words.empty() && words[0] == "remove";
  if (removes || (!words.empty() && words[0] == "list"))
    words = words.subspan(1);
  if (words.empty() && !removes)
    return listCompiled(CompileCache::fromEnvironment());
  if (words.empty() || words[0].starts_with('-'))
    throw misuse("name the directory that was given to cache(directory)");
  if (removes)
    return remove(words[0], words.subspan(1));
  if (words.size() > 1)
    throw misuse(fmt::format("did not expect '{}'", words[1]));
  list(words[0]);
}

} // namespace pipec::cli
