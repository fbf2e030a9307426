// A segment is written under a partial name, renamed, and never changed again. Its writer holds a
// flock on the partial file, which nobody waits for: it only tells a live writer from a dead one.

#include "Cache/Segment.h"

#include "Core/Activity.h"
#include "Core/Wire.h"
#include "Sources/File.h"

#include <algorithm>
#include <charconv>
#include <dirent.h>
#include <fcntl.h>
#include <filesystem>
#include <random>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

namespace pipec::runtime {
namespace {

constexpr std::string_view kMagic = "pipecseg";
constexpr std::string_view kEntryPrefix = "pipec-v";
constexpr int64_t kFooterBytes = 16;

uint64_t checksum(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

/// Each '#' of the pattern stands for a hexadecimal digit.
bool matches(std::string_view name, std::string_view pattern) {
  return std::ranges::equal(name, pattern, [](char given, char wanted) {
    bool isDigit = (given >= '0' && given <= '9') || (given >= 'a' && given <= 'f');
    return wanted == '#' ? isDigit : given == wanted;
  });
}

Error writeError(const std::string &path) {
  int reason = errno;
  return systemError(reason, fmt::format("cannot write '{}'", path));
}

std::string readBytes(const File &file, int64_t offset, int64_t count) {
  std::string bytes(count, '\0');
  bytes.resize(file.read(offset, bytes.data(), count));
  return bytes;
}

std::string encodeTable(const SegmentTable &table) {
  WireWriter writer;
  writer.text(table.location);
  writer.word(table.needsPrevious);
  writer.word(table.sources.size());
  for (const SourceStamp &source : table.sources) {
    writer.text(source.query);
    writer.word(source.stamp);
  }
  writer.word(table.rows.size());
  for (const SegmentTable::Row &row : table.rows) {
    writer.word(row.identity.low);
    writer.word(row.identity.high);
    writer.word(row.bytes);
  }
  writer.text(table.order);
  return std::move(writer.bytes);
}

SegmentTable decodeTable(WireReader reader, uint64_t recordBytes) {
  SegmentTable table{std::string(reader.text()), reader.word() != 0};
  for (uint64_t count = reader.word(); count > 0; --count)
    table.sources.push_back({std::string(reader.text()), reader.word()});
  for (uint64_t count = reader.word(); count > 0; --count) {
    Identity identity{reader.word(), reader.word()};
    uint64_t bytes = reader.word();
    if (bytes > recordBytes || bytes == 0 || bytes % sizeof(uint64_t) != 0)
      throw dataError("its table does not match its records");
    recordBytes -= bytes;
    table.rows.push_back({identity, static_cast<int64_t>(bytes)});
  }
  table.order = reader.text();
  return table;
}

} // namespace

std::string entryName(Identity key) {
  return fmt::format("{}{}-{:016x}{:016x}", kEntryPrefix, kCacheFormat, key.high, key.low);
}

std::optional<uint64_t> entryFormat(std::string_view name) {
  if (!name.starts_with(kEntryPrefix))
    return std::nullopt;
  uint64_t format = 0;
  const char *end = name.data() + name.size();
  auto [rest, error] = std::from_chars(name.data() + kEntryPrefix.size(), end, format);
  if (error != std::errc() || !matches({rest, end}, "-" + std::string(32, '#')))
    return std::nullopt;
  return format;
}

FileRole roleOf(std::string_view name) {
  return matches(name, "rows-################-########.segment") ? FileRole::Rows
         : matches(name, "order-################.segment")       ? FileRole::Order
         : matches(name, "################.partial")             ? FileRole::Partial
                                                                 : FileRole::Foreign;
}

std::string rowsName(uint64_t writer, int64_t number) {
  return fmt::format("rows-{:016x}-{:08x}.segment", writer, number);
}

std::string orderName(uint64_t variant) { return fmt::format("order-{:016x}.segment", variant); }

std::string previousRowsName(std::string_view name) {
  uint64_t writer = 0;
  int64_t number = 0;
  const char *end = name.data() + name.size();
  const char *dash = std::from_chars(name.data() + name.find('-') + 1, end, writer, 16).ptr;
  std::from_chars(dash + 1, end, number, 16);
  return rowsName(writer, number - 1);
}

uint64_t newWriterId() {
  std::random_device random;
  return uint64_t{random()} << 32 | random();
}

std::vector<std::string> listOwnFiles(const std::string &folder) {
  // Unlike this, std::filesystem ends the process if an allocation fails.
  auto closeStream = [](DIR *stream) { closedir(stream); };
  std::unique_ptr<DIR, decltype(closeStream)> stream(opendir(folder.c_str()));
  std::vector<std::string> names;
  while (const dirent *file = stream ? readdir(stream.get()) : nullptr) {
    struct stat status = {};
    if (roleOf(file->d_name) != FileRole::Foreign &&
        fstatat(dirfd(stream.get()), file->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISREG(status.st_mode))
      names.emplace_back(file->d_name);
  }
  std::ranges::sort(names);
  return names;
}

void removeIfAbandoned(const std::string &path) {
  // NFS grants an exclusive lock only to a descriptor that can write.
  int descriptor = open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW);
  if (descriptor < 0)
    return;
  if (flock(descriptor, LOCK_EX | LOCK_NB) == 0)
    unlink(path.c_str());
  close(descriptor);
}

std::optional<SegmentTable> readSegmentTable(const std::string &path) {
  File file(path);
  std::string header = readBytes(file, 0, kSegmentHeaderBytes);
  WireReader reader{header};
  bool hasMagic = reader.take(kMagic.size()) == kMagic;
  uint64_t format = reader.word();
  if (!hasMagic || reader.word() != checksum(header.substr(0, kMagic.size() + sizeof format)))
    throw dataError("its header is wrong");
  if (format > kCacheFormat)
    return std::nullopt;

  int64_t bodyBytes = file.size() - kSegmentHeaderBytes - kFooterBytes;
  if (bodyBytes < 0)
    throw dataError("it is cut short");
  std::string footer = readBytes(file, file.size() - kFooterBytes, kFooterBytes);
  reader = {footer};
  auto tableBytes = static_cast<int64_t>(reader.word());
  if (tableBytes < 0 || tableBytes > bodyBytes)
    throw dataError("it is cut short");
  std::string table = readBytes(file, file.size() - kFooterBytes - tableBytes, tableBytes);
  if (reader.word() != checksum(table))
    throw dataError("the checksum of its table is wrong");
  return decodeTable({table}, bodyBytes - tableBytes);
}

SegmentWriter::SegmentWriter(std::string folder) : folder(std::move(folder)) {
  try {
    create();
    WireWriter header{std::string(kMagic)};
    header.word(kCacheFormat);
    header.word(checksum(header.bytes));
    append(header.bytes);
  } catch (...) {
    abandon();
    throw;
  }
}

void SegmentWriter::create() {
  // Another process may take the file for abandoned just before it is locked.
  for (struct stat status = {}; status.st_nlink == 0;) {
    abandon();
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error)
      throw dataError("cannot create '{}': {}", folder, error.message());
    partialPath = fmt::format("{}/{:016x}.partial", folder, newWriterId());
    descriptor = open(partialPath.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0)
      throw writeError(partialPath);
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
      continue;
    if (fstat(descriptor, &status) != 0)
      throw writeError(partialPath);
  }
}

SegmentWriter::~SegmentWriter() { abandon(); }

void SegmentWriter::abandon() {
  if (descriptor < 0)
    return;
  unlink(partialPath.c_str());
  close(descriptor);
  descriptor = -1;
}

void SegmentWriter::append(std::string_view bytes) {
  Activity::OnFile writing(partialPath);
  while (!bytes.empty()) {
    ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR)
      continue;
    if (count < 0)
      throw writeError(partialPath);
    bytes.remove_prefix(count);
    written += count;
  }
}

void SegmentWriter::publish(const SegmentTable &table, const std::string &name) {
  WireWriter tail{encodeTable(table)};
  uint64_t sum = checksum(tail.bytes);
  tail.word(tail.bytes.size());
  tail.word(sum);
  append(tail.bytes);
  // A network file system sends the data, and reports a full disk, when a descriptor is closed.
  int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (copy < 0 || close(copy) != 0 || rename(partialPath.c_str(), (folder + "/" + name).c_str()))
    throw writeError(partialPath);
  close(descriptor);
  descriptor = -1;
}

} // namespace pipec::runtime
