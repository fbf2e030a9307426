// The first files stay open. For scattered reads no other choice would be hit more often.

#include "Sources/OpenFiles.h"

#include "Core/Messages.h"

#include <algorithm>
#include <sys/resource.h>
#include <tuple>
#include <utility>

namespace pipec::runtime {
namespace {

/// The trainer and the other sources need descriptors too.
size_t shareOfDescriptors() {
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::min<rlim_t>(limit.rlim_cur / 16, 4096);
}

} // namespace

OpenFiles::OpenFiles(Context &context, const FileSet &files)
    : context(context), files(files), mostOpen(shareOfDescriptors()), slots(files.size()) {}

void OpenFiles::beginEpoch(int64_t epoch) {
  std::lock_guard lock(mutex);
  if (std::exchange(lastEpoch, epoch) == epoch)
    return;
  for (Slot &slot : slots)
    slot.file = nullptr;
  openCount = 0;
}

std::pair<std::shared_ptr<const File>, bool> OpenFiles::open(size_t number) {
  Slot &slot = slots[number];
  std::unique_lock lock(mutex);
  if (slot.file)
    return {slot.file, true};
  lock.unlock();
  auto file = std::make_shared<File>(context, files.paths()[number]);
  files.requireSame(number, *file);
  if (file->isRemote() && file->version() != slot.version)
    throw dataError("'{}' has changed since the pipeline was opened", file->path());
  lock.lock();
  context.counters.filesRead += !std::exchange(slot.wasRead, true);
  if (!slot.file && openCount < mostOpen) {
    slot.file = file;
    ++openCount;
  }
  return {file, slot.file == file};
}

int64_t OpenFiles::read(size_t file, int64_t offset, void *target, int64_t count, Held &held) {
  if (!held.file || held.number != file) {
    std::tie(held.file, held.staysOpen) = open(file);
    held.number = file;
    if (held.staysOpen)
      held.unconfirmed.push_back(held.file);
  }
  int64_t bytes = held.staysOpen ? held.file->readUnchecked(offset, target, count)
                                 : held.file->read(offset, target, count);
  context.counters.bytesRead += bytes;
  return bytes;
}

void OpenFiles::confirm(Held &held) {
  std::ranges::sort(held.unconfirmed);
  held.unconfirmed.erase(std::ranges::unique(held.unconfirmed).begin(), held.unconfirmed.end());
  for (const std::shared_ptr<const File> &file : held.unconfirmed)
    file->requireUnchanged();
}

void failUnread(Chunk &chunk, int64_t begin, int64_t end, const Error &error,
                const StagePlan &plan) {
  ErrorKind kind = error.kind() == ErrorKind::Data ? ErrorKind::Transport : error.kind();
  Failure failure = makeFailure({kind, error.message(), plan.location});
  for (int64_t row = begin; row < end; ++row)
    chunk.fail(row, failure);
}

} // namespace pipec::runtime
