// The first files stay open. For scattered reads no other choice would be hit more often.

#include "Sources/OpenFiles.h"

#include "Core/Messages.h"

#include <algorithm>
#include <sys/resource.h>
#include <utility>

namespace pipec::runtime {
namespace {

/// Of the process's limit on descriptors, which the trainer needs too.
constexpr size_t kShareOfOneSource = 16, kShareOfAllSources = 4;
constexpr size_t kMostOfOneSource = 4096;

/// The files that all sources of the process keep open.
std::atomic<size_t> keptInProcess = 0;

size_t readDescriptorLimit() {
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

} // namespace

OpenFiles::OpenFiles(Context &context, const FileSet &files)
    : context(context), files(files), descriptorLimit(readDescriptorLimit()), slots(files.size()) {}

OpenFiles::~OpenFiles() { keptInProcess -= keptCount; }

void OpenFiles::beginEpoch(int64_t epoch) {
  std::lock_guard lock(mutex);
  if (std::exchange(lastEpoch, epoch) == epoch)
    return;
  for (Slot &slot : slots)
    slot.file = nullptr;
  keptInProcess -= std::exchange(keptCount, 0);
}

bool OpenFiles::mayKeepAnother() const {
  return keptCount < std::min(descriptorLimit / kShareOfOneSource, kMostOfOneSource) &&
         keptInProcess < descriptorLimit / kShareOfAllSources;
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
  if (!slot.file && mayKeepAnother()) {
    slot.file = file;
    ++keptCount;
    ++keptInProcess;
  }
  return {file, slot.file == file};
}

int64_t OpenFiles::Reader::read(size_t file, int64_t offset, void *target, int64_t count) {
  auto kept = unconfirmed.find(file);
  if (kept == unconfirmed.end() && (!passing || passingNumber != file)) {
    auto [opened, staysOpen] = files.open(file);
    if (staysOpen) {
      kept = unconfirmed.emplace(file, std::move(opened)).first;
    } else {
      passing = std::move(opened);
      passingNumber = file;
    }
  }
  int64_t bytes = kept != unconfirmed.end() ? kept->second->readUnchecked(offset, target, count)
                                            : passing->read(offset, target, count);
  bytesRead += bytes;
  return bytes;
}

void OpenFiles::Reader::fail(int64_t from, int64_t to, const Error &error) {
  ErrorKind kind = error.kind() == ErrorKind::Data ? ErrorKind::Transport : error.kind();
  Failure failure = makeFailure({kind, error.message(), plan.location});
  for (int64_t row = from; row < to; ++row)
    chunk.fail(row, failure);
}

bool OpenFiles::Reader::confirm() {
  try {
    for (const auto &[number, file] : unconfirmed)
      file->requireUnchanged();
    return true;
  } catch (const Error &error) {
    fail(begin, end, error);
    return false;
  }
}

} // namespace pipec::runtime
