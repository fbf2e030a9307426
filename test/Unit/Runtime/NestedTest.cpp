// What lets a nested instance be destroyed: knowing its jobs, and keeping the names of its rows.

#include "Core/JobGroup.h"
#include "Stages/OriginTable.h"

#include <gtest/gtest.h>

#include <thread>

namespace pipec::runtime {
namespace {

TEST(JobGroup, CountsAJobUntilItIsDestroyed) {
  JobGroup outer, inner;
  int runs = 0;
  std::function<void()> first, second;
  {
    JobGroup::Membership ofOuter(outer);
    {
      JobGroup::Membership ofInner(inner);
      first = JobGroup::enlist([&] { ++runs; });
    }
    EXPECT_TRUE(outer.isIdle());
    second = JobGroup::enlist([&] { ++runs; });
  }
  std::function<void()> unrelated = JobGroup::enlist([] {});
  first();
  EXPECT_FALSE(inner.isIdle());
  first = nullptr;
  EXPECT_TRUE(inner.isIdle());
  EXPECT_FALSE(outer.isIdle());

  std::jthread worker([job = &second] {
    (*job)();
    *job = nullptr;
  });
  outer.wait();
  EXPECT_EQ(runs, 2);
}

class Rows final : public Source {
public:
  Rows(std::string file, bool hasDescriber) : file(std::move(file)), hasDescriber(hasDescriber) {}

  std::string describe(int64_t handle) const override {
    ++descriptions;
    return file + std::to_string(handle);
  }
  Describer describer() const override {
    if (!hasDescriber)
      return nullptr;
    return [file = file](int64_t handle) { return file + std::to_string(handle); };
  }

  mutable int descriptions = 0;

private:
  std::string file;
  bool hasDescriber;
};

int64_t translate(OriginTable &table, const Source &source, int64_t handle) {
  OriginTable::Recent recent;
  return table.translate(source, handle, recent);
}

TEST(OriginTable, NamesRowsAfterTheirSourceIsGone) {
  for (bool hasDescriber : {false, true}) {
    OriginTable inner, outer;
    for (int64_t handle : {int64_t{0}, int64_t{7}, int64_t{-3}, int64_t{5} << 40, INT64_MAX}) {
      int64_t known = translate(inner, Rows("a", hasDescriber), handle);
      EXPECT_EQ(inner.describe(known), "a" + std::to_string(handle));
      EXPECT_EQ(outer.describe(translate(outer, inner, known)), inner.describe(known));
      EXPECT_EQ(translate(inner, Rows("a", hasDescriber), handle), known);
      EXPECT_NE(translate(inner, Rows("b", hasDescriber), handle), known);
    }
    EXPECT_EQ(translate(inner, Rows("a", hasDescriber), kNoHandle), kNoHandle);
  }
}

TEST(OriginTable, DescribesOneRowOfAFile) {
  OriginTable table;
  OriginTable::Recent recent;
  Rows rows("a", true);
  for (int64_t handle = 0; handle < 1000; ++handle)
    table.translate(rows, handle, recent);
  EXPECT_EQ(rows.descriptions, 1);
}

} // namespace
} // namespace pipec::runtime
