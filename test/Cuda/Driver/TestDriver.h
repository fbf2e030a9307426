// A stand-in for libcuda.so.1 that is as unhelpful as CUDA's documentation allows, and ends the
// process at the first thing that the documentation forbids. docs/cuda.md lists its settings.

#ifndef PIPEC_TEST_CUDA_DRIVER_TEST_DRIVER_H
#define PIPEC_TEST_CUDA_DRIVER_TEST_DRIVER_H

#include <cuda.h>

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <random>
#include <set>
#include <string>
#include <vector>

namespace testdriver {

/// For each stream, how much of its work is known to come first.
struct Clock {
  std::map<CUstream, int64_t> ticks;

  void join(const Clock &other);
  bool follows(CUstream stream, int64_t tick) const;
};

/// Returns 0 if it has run the grid.
using Launch = int (*)(const char *entry, int64_t blocks, int64_t threadsPerBlock,
                       const int64_t *parameters);

struct Work {
  Clock clock;
  std::function<void()> run;
};

} // namespace testdriver

// The handles of cuda.h. None is ever freed, so that a stale one is recognised.
// NOLINTBEGIN(readability-identifier-naming)
struct CUctx_st {
  int retains = 0;
  CUstream legacy = nullptr;
  /// A kernel that has crashed spoils its context for good.
  CUresult crash = CUDA_SUCCESS;
};

struct CUstream_st {
  CUcontext context;
  /// Whether it takes turns with the legacy default stream.
  bool isBlocking;
  testdriver::Clock clock;
  std::deque<testdriver::Work> queue;
  int64_t finished = 0;
};

struct CUevent_st {
  CUcontext context;
  unsigned flags;
  testdriver::Clock clock;
};

struct CUmod_st {
  CUcontext context;
  std::string ptx;
  int64_t pendingLaunches = 0;
  testdriver::Launch launch = nullptr;
};

struct CUfunc_st {
  CUmodule module;
  std::string name;
  size_t parameters;
};
// NOLINTEND(readability-identifier-naming)

namespace testdriver {

/// A block of device memory, or of pinned host memory.
struct Block {
  CUcontext context = nullptr;
  std::byte *data = nullptr;
  size_t size = 0;
  /// The last work that wrote it, and for each stream the last that read it.
  Clock writes, reads;
  int64_t pendingUses = 0;
};
using Blocks = std::map<const std::byte *, Block>;

// NOLINTNEXTLINE(bugprone-random-generator-seed): cuInit seeds it.
struct State {
  std::mutex mutex; ///< Every call holds it, and so does all stream work.
  std::map<std::string, std::string> settings;
  std::map<std::string, int64_t> counts;
  std::mt19937_64 random;
  int process = 0; ///< The one that called cuInit.
  bool hasExited = false;
  bool isHeld = false;
  std::condition_variable released;
  /// What the host has seen finish.
  Clock host;
  std::deque<CUctx_st> contexts;
  std::set<CUstream> streams;
  std::set<CUevent> events;
  std::set<CUmodule> modules;
  /// These own all that were ever made. The work of a destroyed stream goes on.
  std::deque<CUstream_st> allStreams;
  std::deque<CUevent_st> allEvents;
  std::deque<CUmod_st> allModules;
  std::deque<CUfunc_st> allFunctions;
  Blocks deviceBlocks, pinnedBlocks;
};
State &state();

int64_t setting(const std::string &name, int64_t otherwise);

/// Prints the complaint, and ends the process with status 70.
[[noreturn]] void violation(const std::string &complaint);

/// One call of the API.
struct Call {
  void require(bool condition, const std::string &complaint) const;
  /// The current context, which there must be.
  CUcontext context() const;
  /// Checks a handle, and resolves the default streams.
  CUstream stream(CUstream handle) const;
  /// Runs work until all that `clock` follows has finished.
  CUresult finish(Clock clock);

  const std::string name;
  std::unique_lock<std::mutex> lock;
};

/// Counts and checks the call, and runs its body unless the settings say to fail or ignore it.
CUresult serve(const char *name, const std::function<CUresult(Call &)> &body);

/// Puts work at the end of a stream, and returns what it follows.
const Clock &enqueue(CUstream stream, std::function<void()> run);

/// Null unless the bytes lie within one block.
Block *findBlock(Blocks &blocks, const void *data, size_t size);

/// Notes that the stream's last work uses a device block, which must be ordered after other uses.
void noteUse(const Call &call, Block &block, CUstream stream, bool writes);

/// The host can touch device blocks only while `run` does.
void withAccess(const std::vector<Block *> &blocks, const std::function<void()> &run);

} // namespace testdriver

#endif // PIPEC_TEST_CUDA_DRIVER_TEST_DRIVER_H
