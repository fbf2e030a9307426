// The files of a cache on disk.

#include "Cache/Segment.h"

#include "Cache/Record.h"
#include "Core/Wire.h"
#include "Harness.h"

#include <filesystem>
#include <fstream>
#include <xxhash.h>

namespace pipec::test {
namespace {

using namespace runtime;

std::string contentsOf(const std::string &path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string words(std::initializer_list<uint64_t> values) {
  WireWriter writer;
  for (uint64_t value : values)
    writer.word(value);
  return writer.bytes;
}

std::string withChecksum(const std::string &bytes) {
  return bytes + words({XXH3_64bits(bytes.data(), bytes.size())});
}

/// Spelt out as docs/caches.md has it, for one row of 8 bytes.
std::string documentedSegment(uint64_t format) {
  std::string table = words({1}) + "p" + words({0, 1, 1}) + "q" + words({77, 1, 5, 6, 8, 0});
  return withChecksum("pipecseg" + words({format})) + "12345678" + table +
         words({table.size(), XXH3_64bits(table.data(), table.size())});
}

TEST(Segment, IsWrittenAsDocumented) {
  TempFolder folder;
  SegmentWriter writer(folder.path);
  writer.append("12345678");
  writer.publish({"p", false, {{"q", 77}}, {{{5, 6}, 8}}}, rowsName(0xAB, 2));
  EXPECT_THAT(listOwnFiles(folder.path), ElementsAre("rows-00000000000000ab-00000002.segment"));
  EXPECT_EQ(contentsOf(folder.path + "/" + rowsName(0xAB, 2)), documentedSegment(1));
  EXPECT_EQ(previousRowsName(rowsName(0xAB, 16)), rowsName(0xAB, 15));
}

TEST(Segment, OfANewerFormatIsNoDamage) {
  TempFolder folder;
  EXPECT_TRUE(readSegmentTable(folder.write("old", documentedSegment(1))));
  EXPECT_FALSE(readSegmentTable(folder.write("new", documentedSegment(2))));
}

TEST(Segment, IsRefusedWhenCutOrChangedAnywhereOutsideItsRecords) {
  TempFolder folder;
  const std::string sound = documentedSegment(1);
  for (size_t at = 0; at < sound.size(); ++at) {
    EXPECT_THROW(readSegmentTable(folder.write("cut", sound.substr(0, at))), Error) << at;
    std::string changed = sound;
    changed[at] ^= 2;
    if (at < kSegmentHeaderBytes || at >= kSegmentHeaderBytes + 8) {
      EXPECT_THROW(readSegmentTable(folder.write("changed", changed)), Error) << at;
    }
  }
}

TEST(Segment, ThatIsBeingWrittenIsNotTakenForAbandoned) {
  TempFolder folder;
  std::string abandoned = folder.write("0123456789abcdef.partial", "x");
  std::optional<SegmentWriter> writer(std::in_place, folder.path);
  removeIfAbandoned(abandoned);
  removeIfAbandoned(writer->path());
  EXPECT_FALSE(std::filesystem::exists(abandoned));
  EXPECT_TRUE(std::filesystem::exists(writer->path()));
  writer.reset();
  EXPECT_TRUE(listOwnFiles(folder.path).empty());
}

TEST(Record, KeepsItsFieldsAndNoticesAnyChange) {
  auto pool = std::make_shared<BufferPool>(1 << 20);
  Type strings{ScalarType::String, true, {kDynamic}};
  Schema schema({ColumnSpec::of({ScalarType::U8}), ColumnSpec::of(strings)}, {}, {});
  ChunkPtr chunk = Chunk::allocate(*pool, schema, 2);
  const PipecString texts[] = {{"", 0}, {"nine byte", 9}};
  chunk->columns[0].cells<uint8_t>()[0] = 200;
  strings.setCell(chunk->cell(schema, 1, 0), texts, std::array<int64_t, 1>{2});
  std::string record;
  appendRecord(record, 1, schema, *chunk, 0);

  auto load = [&](std::string &bytes, uint64_t seed) {
    return loadRecord(std::as_writable_bytes(std::span(bytes)), seed, schema, *chunk, 1);
  };
  for (size_t at = 0; at < record.size(); ++at) {
    std::string changed = record;
    changed[at] ^= 1;
    EXPECT_FALSE(load(changed, 1)) << at;
  }
  EXPECT_FALSE(load(record, 2));
  ASSERT_TRUE(load(record, 1));
  EXPECT_EQ(chunk->columns[0].cells<uint8_t>()[1], 200);
  EXPECT_EQ(strings.view(chunk->cell(schema, 1, 1)).string(0), "");
  EXPECT_EQ(strings.view(chunk->cell(schema, 1, 1)).string(1), "nine byte");
}

} // namespace
} // namespace pipec::test
