// Builds plans around kernels written in C++, and runs them under every schedule.

#ifndef PIPEC_TEST_UNIT_RUNTIME_HARNESS_H
#define PIPEC_TEST_UNIT_RUNTIME_HARNESS_H

#include "pipec/Abi.h"
#include "pipec/Runtime.h"

#include <gmock/gmock.h>

namespace pipec::test {

using Lines = std::vector<std::string>;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

struct Kernel {
  PipecKernel function = nullptr;
  std::vector<int> reads;
  std::vector<std::string> results;
  bool draws = false;
  std::string cost = "scalar";
};

/// A plain plan is the meaning: one row at a time, and no cache or prefetch. The others keep those
/// stages, and a tuned one is chunked and parallel, and ends in a prefetch.
enum class Level { Plain, Serial, Tuned };

/// A dataset. Each argument becomes a parameter that is named for it and its stage, as in `size1`.
/// Stage n is on line n + 1 of "t.pipe".
class Dataset {
public:
  static Dataset range(int64_t stop) { return range(0, stop, 1); }
  static Dataset range(int64_t start, int64_t stop, int64_t step);
  static Dataset imageFolder(const std::string &root, const Lines &fields,
                             const std::optional<Lines> &classes = {});
  static Dataset records(const Lines &paths, int64_t size, int64_t header = 0, int64_t stride = 0,
                         bool dropRemainder = false);
  static Dataset textLines(const Lines &paths);
  static Dataset zip(const Dataset &a, const Dataset &b);

  /// Its fields are the kernel's results, then the input fields `kept`.
  Dataset map(const Kernel &kernel, const std::vector<int> &kept = {}) const;
  Dataset batch(int64_t size, bool dropRemainder = false) const;
  /// Is a map and a batch in a plan that is not tuned.
  Dataset mapBatch(const Kernel &kernel, int64_t size) const;
  Dataset shuffle(std::optional<int64_t> bufferSize = {}, int site = 0) const;
  Dataset cache(int covers, bool replay, std::optional<int64_t> capacity = {}) const;
  Dataset prefetch(std::optional<int64_t> depth = {}) const;

  Artifact build(Level level = Level::Tuned) const;
  Loader load(LoaderOptions options = {}) const { return Loader(build(), std::move(options)); }

  struct Node;

private:
  explicit Dataset(Node node);
  std::shared_ptr<const Node> node;
};

Artifact makeArtifact(const std::string &plan, const std::vector<PipecKernel> &kernels = {},
                      int64_t abiVersion = PIPEC_ABI_VERSION, const char *cpuFeatures = "");

/// Fields are joined by " | ", and tensors nest as in "[[1 2] [3 4]]".
std::string show(const Batch &batch);

/// One line for each output of the next epoch. An error is the last.
Lines readEpoch(Loader &loader);

/// Runs two epochs at each level and several thread counts, expects them all to agree, and returns
/// the outputs of `epoch`.
Lines run(const Dataset &dataset, LoaderOptions options = {}, int epoch = 0);

/// "usage", "data", "cancelled" or "memory", a space, and the diagnostic; or "no error".
std::string errorOf(const std::function<void()> &action);

Lines numbers(int64_t count);
Lines sorted(Lines lines);

/// A folder that is removed with its contents.
class TempFolder {
public:
  TempFolder();
  ~TempFolder();
  /// Makes the folders on the way, and returns the path.
  std::string write(const std::string &name, const std::string &bytes) const;

  std::string path;
};

std::string gzip(const std::string &bytes);
/// A gray PNG of one value.
std::string png(int height, int width, uint8_t value);

/// Kernels. Each takes an i64 unless it says otherwise.
extern const Kernel kIncrement;
/// The low 30 bits of the row's key.
extern const Kernel kDraw;
/// Fails at "k.pipe:1:1" on each x that ends in 7.
extern const Kernel kRefuseSevens;
/// x as u8[2].
extern const Kernel kPair;
/// x / 10 + 1 copies of x, as i64[?].
extern const Kernel kRepeat;
/// 1000 copies of x, as i64[1000].
extern const Kernel kInflate;
/// x as a string, written in scratch memory.
extern const Kernel kSpell;
/// Decodes a string to u8[?, ?, 1].
extern const Kernel kDecode;

} // namespace pipec::test

#endif // PIPEC_TEST_UNIT_RUNTIME_HARNESS_H
