// Lists the files of a source, and sums them up for a saved state.

#include "Sources/FileSet.h"

#include "Core/Activity.h"
#include "Core/Messages.h"
#include "Core/Threads.h"
#include "Core/Watchdog.h"
#include "Sources/Paths.h"
#include "Sources/ReadAhead.h"

#include <numeric>

namespace pipec::runtime {
namespace {

constexpr int kFewestThreads = 8;
constexpr int64_t kSamples = 8;
constexpr int64_t kSampleBytes = 4 << 10;

/// Unlike a time of change, it is the same for a copy on another machine.
uint64_t sampleContent(const File &file) {
  if (file.isRemote())
    return nameHash(file.version());
  int64_t size = file.size();
  std::string bytes(std::min(size, kSamples * kSampleBytes), '\0');
  if (std::ssize(bytes) == size)
    file.read(0, bytes.data(), size);
  else
    for (int64_t sample = 0; sample < kSamples; ++sample)
      file.read((size - kSampleBytes) * sample / (kSamples - 1), &bytes[sample * kSampleBytes],
                kSampleBytes);
  return nameHash(bytes);
}

} // namespace

FileSet::FileSet(Scope &scope, const StagePlan &plan, const std::string &unit) {
  Context &context = scope.context;
  Arguments arguments(scope.values, plan);
  Listing found{unit, expandPaths(context, arguments.strings("path"))};
  if (found.paths.empty())
    throw arguments.invalid("path", "is an empty list");
  if (found.paths.size() > kMostFilesInSet)
    throw arguments.invalid("path", fmt::format("matches {} files, more than the limit of {}; read "
                                                "them through list_files and interleave",
                                                found.paths.size(), kMostFilesInSet));
  if (std::ranges::any_of(found.paths, isRemotePath))
    for (const std::string &path : found.paths)
      found.names.push_back(File(context, path).path());
  for (const std::string &path : found.paths)
    found.stamps.push_back(isRemotePath(path) ? std::nullopt : FileStamp::of(context, path));
  listing = std::make_shared<Listing>(std::move(found));
  scope.noteData([listing = listing, &context] { return listing->describeData(context); });
}

Source::Describer FileSet::describer() const {
  return [listing = listing](int64_t handle) { return listing->describe(handle); };
}

std::string FileSet::Listing::describe(int64_t handle) const {
  return fmt::format("{} {} of '{}'", unit, recordOf(handle), name(fileOf(handle)));
}

/// The inode does not count: under FUSE, a file that has left the kernel's cache may get another.
void FileSet::Listing::requireSame(size_t file, const File &opened) const {
  const std::optional<FileStamp> &was = stamps[file];
  const FileStamp &is = opened.stamp();
  if (was && (was->bytes != is.bytes || was->modifiedNanoseconds != is.modifiedNanoseconds))
    throw Error(ErrorKind::Transport,
                fmt::format("'{}' has changed since the pipeline was opened", opened.path()));
}

/// A file that has since been lost or changed must not cost a run its state.
DataSet FileSet::Listing::describeData(Context &context) const {
  std::vector<int64_t> sizes(paths.size());
  uint64_t stamp = 0;
  for (size_t index = 0; index < paths.size(); ++index) {
    std::string version;
    if (stamps[index]) {
      sizes[index] = stamps[index]->bytes;
      version = std::to_string(stamps[index]->modifiedNanoseconds);
    } else if (isRemotePath(paths[index])) {
      File file(context, paths[index]);
      // A server that ignores ranges may not tell the size either.
      sizes[index] = file.isSeekable() ? file.size() : 0;
      version = file.version();
    }
    stamp = nameHash(fmt::format("stamp {} {} {} {}", stamp, sizes[index], version, name(index)));
  }
  DataSet data{fmt::format("{} bytes in {} file{}", std::reduce(sizes.begin(), sizes.end()),
                           paths.size(), paths.size() == 1 ? "" : "s"),
               stamp, stamp};
  try {
    // After a stall, a read could be the next.
    if (!context.watchdog->hasTimedOut())
      data.hash = hashContent(context, sizes);
  } catch (const Error &) {
    return data;
  }
  return data;
}

uint64_t FileSet::Listing::hashContent(Context &context, std::span<const int64_t> sizes) const {
  std::vector<uint64_t> samples(paths.size());
  forEachFile(context, paths.size(), [&](size_t index) {
    File file(context, paths[index]);
    requireSame(index, file);
    samples[index] = sampleContent(file);
  });
  uint64_t hash = 0;
  for (size_t index = 0; index < paths.size(); ++index)
    hash = nameHash(fmt::format("{} {} {} {}", hash, sizes[index], samples[index], name(index)));
  return hash;
}

void forEachFile(Context &context, size_t count, const std::function<void(size_t)> &work) {
  std::atomic<size_t> next = 0;
  std::vector<std::exception_ptr> thrown(count);
  std::function<void()> serve = [&, stage = Activity::currentStage()] {
    for (size_t index = next++; index < count; index = next++) {
      try {
        Activity activity(context, stage, Activity::Kind::Opening);
        work(index);
      } catch (...) {
        thrown[index] = std::current_exception();
        next = count;
      }
    }
  };
  size_t width = std::min<size_t>(count, std::max(*context.options.threads, kFewestThreads));
  std::vector<std::thread> helpers;
  while (helpers.size() + 1 < width && tryToAddThread(helpers, context.scheduler, serve)) {
  }
  serve();
  Pause pause(Pause::For::Input);
  for (std::thread &helper : helpers)
    helper.join();
  for (const std::exception_ptr &exception : thrown)
    if (exception)
      std::rethrow_exception(exception);
}

} // namespace pipec::runtime
