// An entry is written under a temporary name and then renamed, so that none is ever torn.

#include "Formats/IndexCache.h"

#include "Core/Context.h"
#include "Core/Machine.h"
#include "Core/Secrets.h"
#include "Core/Wire.h"
#include "pipec/Runtime/CacheRoot.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

namespace fs = std::filesystem;

namespace pipec::runtime {
namespace {

constexpr const char *kFolderName = "indexes-v1";
constexpr std::string_view kMagic = "PIPECIDX";
constexpr uint64_t kVersion = 1;
constexpr int kDefaultMebibytes = 2048;

uint64_t hashOf(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string headerOf(const IndexCache::Key &key) {
  WireWriter header{std::string(kMagic)};
  header.word(kVersion);
  header.word(key.stamp);
  return std::move(header.bytes);
}

bool writeAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR)
      return false;
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return true;
}

/// The clock of the file system may be too coarse to order uses.
void markUsed(const fs::path &entry) {
  std::error_code readOnly;
  fs::last_write_time(entry, fs::file_time_type::clock::now(), readOnly);
}

/// Removes the entries that were used least lately. What a killed writer left ages out like any.
void shrink(const fs::path &folder, int64_t capacity) {
  // Unlike this, std::filesystem ends the process if an allocation fails.
  auto closeStream = [](DIR *stream) { closedir(stream); };
  std::unique_ptr<DIR, decltype(closeStream)> stream(opendir(folder.c_str()));
  std::vector<std::tuple<time_t, long, int64_t, std::string>> entries;
  while (const dirent *item = stream ? readdir(stream.get()) : nullptr) {
    struct stat status = {};
    if (fstatat(dirfd(stream.get()), item->d_name, &status, 0) == 0 && S_ISREG(status.st_mode))
      entries.emplace_back(status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_size,
                           item->d_name);
  }
  std::ranges::sort(entries, std::greater());
  int64_t total = 0;
  for (const auto &[second, nanosecond, size, name] : entries) {
    total += size;
    if (total > capacity)
      unlinkat(dirfd(stream.get()), name.c_str(), 0);
  }
}

} // namespace

IndexCache::Key::Key(const Context &context, const Format &format, const std::string &path,
                     const File &file) {
  WireWriter facts;
  facts.text(format.signature);
  facts.text(file.isRemote() ? lastingName(path) : context.workingFolder->absolute(path));
  XXH128_hash_t hash = XXH3_128bits(facts.bytes.data(), facts.bytes.size());
  name = fmt::format("{:016x}{:016x}.index", hash.high64, hash.low64);

  std::string version = file.version();
  facts.text(version);
  // Unlike the time of modification, this one cannot be set back.
  if (struct stat status = {}; !file.isRemote() && fstat(file.descriptor(), &status) == 0) {
    facts.word(status.st_ctim.tv_sec);
    facts.word(status.st_ctim.tv_nsec);
  }
  stamp = version.empty() ? 0 : hashOf(facts.bytes) | 1;
}

IndexCache::IndexCache()
    : capacity(int64_t{environmentInteger("PIPEC_INDEX_CACHE_MB", 0).value_or(kDefaultMebibytes)}
               << 20) {
  if (fs::path root = findCacheRoot(); !root.empty() && capacity > 0)
    folder = root / kFolderName;
}

IndexCache::~IndexCache() {
  try {
    if (hasGrown)
      shrink(folder, capacity);
  } catch (const std::bad_alloc &) {
    return;
  }
}

std::optional<OffsetIndex> IndexCache::load(const Key &key, const Format &format) const {
  fs::path entry = folder / key.name;
  if (folder.empty() || key.stamp == 0 || !fileExists(entry))
    return std::nullopt;
  try {
    File file(entry);
    std::string bytes(file.size(), '\0');
    bytes.resize(file.read(0, bytes.data(), file.size()));
    std::string header = headerOf(key);
    WireReader reader{bytes};
    if (reader.take(header.size()) == header) {
      std::string_view content = reader.text();
      if (reader.word() == hashOf(content)) {
        OffsetIndex index(format);
        index.decode(content);
        markUsed(entry);
        return index;
      }
    }
  } catch (const Error &) {
    return std::nullopt;
  }
  unlink(entry.c_str());
  return std::nullopt;
}

void IndexCache::store(const Key &key, const OffsetIndex &index) {
  if (folder.empty() || key.stamp == 0)
    return;
  std::string content = index.encode();
  WireWriter start{headerOf(key)}, checksum;
  start.word(content.size());
  checksum.word(hashOf(content));
  if (std::ssize(content) > capacity)
    return;

  // The compile cache shares the root, and refuses one that others may write to.
  fs::path made;
  for (const fs::path &part : folder)
    mkdir((made /= part).c_str(), 0700);
  fs::path entry = folder / key.name;
  std::string staged = entry.native() + ".XXXXXX";
  int descriptor = mkostemp(staged.data(), O_CLOEXEC);
  if (descriptor < 0)
    return;
  bool isWritten = writeAll(descriptor, start.bytes) && writeAll(descriptor, content) &&
                   writeAll(descriptor, checksum.bytes);
  if (close(descriptor) != 0 || !isWritten || rename(staged.c_str(), entry.c_str()) != 0)
    unlink(staged.c_str());
  markUsed(entry);
  hasGrown = true;
}

} // namespace pipec::runtime
