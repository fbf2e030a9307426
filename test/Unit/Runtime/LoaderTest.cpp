// Artifacts, parameters, epochs and the life of a loader.

#include "Harness.h"

#include "Core/Machine.h"

#include <condition_variable>
#include <dlfcn.h>
#include <filesystem>
#include <fstream>
#include <sys/wait.h>
#include <thread>

namespace pipec::test {
namespace {

namespace fs = std::filesystem;

std::string readFile(const std::string &path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

TEST(Artifact, LoadsFromARelativePathAndRunsItsSetup) {
  TempFolder folder;
  folder.write("a.so", readFile(PIPEC_SAMPLE_ARTIFACT));
  fs::path before = fs::current_path();
  fs::current_path(folder.path);
  Artifact artifact = Artifact::load("a.so");
  fs::current_path(before);

  const PipelineInfo &info = artifact.pipelines().at(0);
  EXPECT_EQ(info.name, "twice");
  EXPECT_EQ(info.parameters.at(0).defaultValue, "2");
  EXPECT_EQ(info.fields.at(0).name, "meta.id");
  Loader loader(artifact, {.params = {{"n", 3}}});
  EXPECT_EQ(readEpoch(loader), numbers(6));
  Batch batch = *loader.next();
  EXPECT_EQ(batch["meta.id"].values<int64_t>()[0], 0);
  EXPECT_THAT(errorOf([&] { batch["id"]; }), HasSubstr("no field 'id'; it has 'meta.id'"));
  EXPECT_THAT(errorOf([&] { batch[0].values<float>(); }), HasSubstr("tensor of i64 as f32"));
  EXPECT_THAT(errorOf([&] { Loader(artifact, {.pipeline = "x"}); }),
              "usage error: there is no pipeline 'x'; the program has 'twice'");
}

TEST(Artifact, ThatWasBuiltAnewIsLoadedAnew) {
  TempFolder folder;
  std::string bytes = readFile(PIPEC_SAMPLE_ARTIFACT);
  Artifact old = Artifact::load(folder.write("a.so", bytes));
  fs::remove(folder.path + "/a.so");
  bytes.replace(bytes.find("\"twice\""), 7, "\"again\"");
  EXPECT_EQ(Artifact::load(folder.write("a.so", bytes)).pipelines()[0].name, "again");
}

TEST(Artifact, ThatIsStillLoadedTakesNoFurtherDescriptor) {
  auto descriptors = [] { return std::distance(fs::directory_iterator("/proc/self/fd"), {}); };
  Artifact kept = Artifact::load(PIPEC_SAMPLE_ARTIFACT);
  int64_t before = descriptors();
  for (int i = 0; i < 9; ++i)
    EXPECT_EQ(Artifact::load(PIPEC_SAMPLE_ARTIFACT).plan(), kept.plan());
  EXPECT_EQ(descriptors(), before);
}

TEST(Artifact, IsRefusedIfCutOrForeign) {
  TempFolder folder;
  auto refusal = [&](const std::string &bytes) {
    return errorOf([&] { Artifact::load(folder.write("a.so", bytes)); });
  };
  std::string bytes = readFile(PIPEC_SAMPLE_ARTIFACT);
  for (size_t size = 4; size < bytes.size(); size += 251)
    EXPECT_THAT(refusal(bytes.substr(0, size)), HasSubstr("a.so' is cut short"));
  EXPECT_THAT(refusal(""), HasSubstr("a.so' is not an artifact"));
  EXPECT_THAT(refusal("pipeline main() {}"), HasSubstr("a.so' is not an artifact"));
  Dl_info zlib = {};
  ASSERT_NE(dladdr(dlsym(RTLD_DEFAULT, "zlibVersion"), &zlib), 0);
  EXPECT_THAT(refusal(readFile(zlib.dli_fname)), HasSubstr("lacks the symbol"));
  EXPECT_THAT(errorOf([&] { Artifact::load(folder.path + "/b.so"); }), HasSubstr("No such file"));
}

TEST(Artifact, IsRefusedIfItDoesNotSuitTheRuntime) {
  EXPECT_THAT(errorOf([] { makeArtifact("", {}, 99); }), HasSubstr("has ABI version 99"));
  EXPECT_THAT(errorOf([] { makeArtifact("", {}, PIPEC_ABI_VERSION, "warp9"); }),
              HasSubstr("needs 'warp9', which this CPU lacks"));
  EXPECT_THAT(errorOf([] { makeArtifact("{"); }), HasSubstr("malformed"));
  EXPECT_THAT(errorOf([] {
                makeArtifact(R"({"pipelines": [{"name": "p", "stages": [
                  {"op": "prefetch", "inputs": [0], "fields": []}]}]})");
              }),
              HasSubstr("there is no earlier stage 0"));
}

TEST(Loader, BlamesTheParameterOfAWrongArgument) {
  auto refusal = [](LoaderOptions options) {
    return errorOf([&] { Dataset::range(9).batch(2).load(options); });
  };
  EXPECT_EQ(refusal({.params = {{"size1", 0}}}),
            "usage t.pipe:2:1: error: the argument 'size' of batch must be at least 1, but is 0; "
            "it comes from the parameter 'size1'");
  EXPECT_THAT(refusal({.params = {{"step0", 0}}}), HasSubstr("must not be 0"));
  EXPECT_THAT(refusal({.params = {{"sise", 1}}}),
              HasSubstr("no parameter 'sise'; it has 'start0'"));
  EXPECT_THAT(refusal({.threads = 0}), HasSubstr("usage error: the number of threads"));
  EXPECT_THAT(refusal({.rank = 2, .world = 2}), HasSubstr("usage error: the rank"));
}

TEST(Loader, MovesBetweenEpochs) {
  Dataset dataset = Dataset::range(3000).shuffle(50).prefetch().mapBatch(kDraw, 100);
  Loader reference(dataset.build(Level::Plain));
  std::vector<Lines> epochs(5);
  for (Lines &epoch : epochs)
    epoch = readEpoch(reference);

  Loader loader = dataset.load({.memory = 65536, .epochs = 2});
  EXPECT_EQ(loader.length(), 30);
  EXPECT_EQ(show(*loader.begin()), epochs[0][0]);
  EXPECT_EQ(readEpoch(loader), epochs[1]);
  EXPECT_EQ(loader.epoch(), 2);
  for (int epoch : {4, 0, 0, 1, 3, 2}) {
    loader.next();
    loader.setEpoch(epoch);
    EXPECT_EQ(readEpoch(loader), epochs[epoch]);
  }
}

TEST(Loader, RepeatsAnErrorUntilTheEpochIsSet) {
  Loader loader = Dataset::range(7, 9, 1).map(kRefuseSevens).load();
  for (int i = 0; i < 2; ++i)
    EXPECT_THAT(errorOf([&] { loader.next(); }), HasSubstr("data k.pipe:1:1"));
}

/// Holds each row until `quorum` threads are in the kernel.
struct Gate {
  static int64_t kernel(PipecCall *call, int64_t begin, int64_t end) {
    std::unique_lock lock(mutex);
    ++arrived;
    changed.notify_all();
    changed.wait(lock, [] { return arrived >= quorum; });
    return kIncrement.function(call, begin, end);
  }

  static void set(int newArrived, int newQuorum) {
    std::lock_guard lock(mutex);
    arrived = newArrived;
    quorum = newQuorum;
    changed.notify_all();
  }

  static Dataset dataset() {
    return Dataset::range(500).map({kernel, {0}, {"i64"}, false, "heavy"});
  }

  static inline std::mutex mutex;
  static inline std::condition_variable changed;
  static inline int arrived = 0, quorum = 0;
};

TEST(Loader, ComputesOnEveryThreadWhileTheConsumerWaits) {
  for (int threads : {2, 7}) {
    Gate::set(0, threads);
    Loader loader = Gate::dataset().load({.threads = threads});
    EXPECT_EQ(readEpoch(loader).size(), 500);
  }
}

TEST(Loader, CancelWakesAWaitingConsumer) {
  Gate::set(0, INT_MAX);
  Loader loader = Gate::dataset().load();
  std::thread canceller([&] {
    std::unique_lock lock(Gate::mutex);
    Gate::changed.wait(lock, [] { return Gate::arrived > 0; });
    loader.cancel();
  });
  for (int i = 0; i < 2; ++i)
    EXPECT_EQ(errorOf([&] { loader.next(); }), "cancelled error: the loader was cancelled");
  canceller.join();
  Gate::set(0, 0);
}

TEST(Loader, AWaitThatTimesOutLosesNothing) {
  for (Level level : {Level::Plain, Level::Tuned}) {
    Gate::set(0, 0);
    Lines expected = run(Gate::dataset());
    Gate::set(0, INT_MAX);
    Loader loader(Gate::dataset().build(level));
    for (int i = 0; i < 3; ++i)
      EXPECT_FALSE(loader.waitFor(std::chrono::milliseconds(1)));
    Gate::set(0, 0);
    EXPECT_TRUE(loader.waitFor(std::chrono::duration<double>::max()));
    EXPECT_EQ(readEpoch(loader), expected);
  }
}

TEST(Loader, DroppedMidEpochLeavesNoThreadOrDescriptor) {
  TempFolder folder;
  Artifact artifact =
      Dataset::zip(Dataset::records({folder.write("r", std::string(99999, 'x'))}, 1),
                   Dataset::range(INT64_MAX).map(kSpell).cache(1, true))
          .shuffle(9)
          .batch(4)
          .build();
  auto count = [](const char *path) { return std::distance(fs::directory_iterator(path), {}); };
  int64_t descriptors = count("/proc/self/fd");
  int64_t threads = count("/proc/self/task");
  for (int i = 0; i < 200; ++i)
    ASSERT_TRUE(Loader(artifact, {.threads = 2}).next());
  EXPECT_EQ(count("/proc/self/fd"), descriptors);
  // TBB keeps its workers.
  EXPECT_LE(count("/proc/self/task"), threads + 2 * runtime::availableCores() + 64);
}

TEST(Loader, InAForkedChildFailsAtOnce) {
  Dataset dataset = Dataset::range(1000000).mapBatch(kPair, 10);
  std::optional<Loader> loader = dataset.load();
  std::optional<Batch> batch = loader->next();
  pid_t child = fork();
  if (child == 0) {
    bool refused = errorOf([&] { loader->next(); }).starts_with("usage") &&
                   errorOf([&] { dataset.load(); }).starts_with("usage");
    loader.reset();
    batch.reset();
    _exit(refused ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Machine, TakesTheTightestLimitOfAnyGroup) {
  TempFolder folder;
  folder.write("a/b/cpu.max", "max 100000\n");
  folder.write("a/cpu.max", "250000 100000\n");
  folder.write("a/b/memory.max", "5000\n");
  runtime::GroupLimits two =
      runtime::readGroupLimits(folder.write("self", "0::/a/b\n"), folder.path);
  EXPECT_EQ(two.cores, 3);
  EXPECT_EQ(two.memory, 5000);

  folder.write("cpu,cpuacct/cpu.cfs_quota_us", "400000\n");
  folder.write("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  runtime::GroupLimits one =
      runtime::readGroupLimits(folder.write("self", "3:cpu,cpuacct:/unseen\n"), folder.path);
  EXPECT_EQ(one.cores, 4);
  EXPECT_EQ(one.memory, std::nullopt);
}

TEST(Machine, LeavesAControlGroupWhatItUses) {
  TempFolder folder;
  auto memory = [&](const std::string &membership) {
    return runtime::readGroupLimits(folder.write("self", membership), folder.path).memory;
  };
  folder.write("pod/memory.max", "16000\n");
  folder.write("pod/memory.stat", "anon 9000\nfile 6000\nshmem 1000\n");
  folder.write("pod/job/memory.max", "max\n");
  folder.write("pod/job/memory.high", "8000\n");
  folder.write("pod/job/memory.stat", "anon 500\nfile 6000\nshmem 0\n");
  EXPECT_EQ(memory("0::/pod/job\n"), 6000);
  folder.write("pod/memory.stat", "anon 500\nfile 6000\nshmem 0\n");
  EXPECT_EQ(memory("0::/pod/job\n"), 7500);
  folder.write("pod/memory.stat", "anon 17000\n");
  EXPECT_EQ(memory("0::/pod/job\n"), 1000);

  // In a container, version 1 shows the group itself at the root, and hides its ancestors.
  folder.write("memory/memory.limit_in_bytes", "9223372036854771712\n");
  folder.write("memory/memory.stat", "rss 1\nhierarchical_memory_limit 4000\ntotal_rss 300\n");
  EXPECT_EQ(memory("5:cpuset:/\n4:memory:/docker/1234\n"), 3700);
}

TEST(Machine, SharesCoresAmongLocalRanks) {
  setenv("LOCAL_WORLD_SIZE", "100000", 1);
  EXPECT_EQ(Dataset::range(1).load().threads(), 1);
  setenv("LOCAL_WORLD_SIZE", "two", 1);
  EXPECT_THAT(errorOf([] { Dataset::range(1).load(); }), HasSubstr("LOCAL_WORLD_SIZE"));
  unsetenv("LOCAL_WORLD_SIZE");
}

} // namespace
} // namespace pipec::test
