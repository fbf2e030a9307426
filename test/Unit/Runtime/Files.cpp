// Generates the files that tests read.

#include "Harness.h"

#include <filesystem>
#include <fstream>
#include <zlib.h>

namespace pipec::test {

TempFolder::TempFolder() : path(testing::TempDir() + "pipec-XXXXXX") {
  EXPECT_NE(mkdtemp(path.data()), nullptr);
}

TempFolder::~TempFolder() { std::filesystem::remove_all(path); }

std::string TempFolder::write(const std::string &name, const std::string &bytes) const {
  std::filesystem::path file = path + "/" + name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << bytes;
  return file;
}

static std::string compress(std::string bytes, int windowBits) {
  z_stream stream = {};
  deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, windowBits, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef *>(bytes.data());
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef *>(packed.data());
  stream.avail_out = packed.size();
  EXPECT_EQ(deflate(&stream, Z_FINISH), Z_STREAM_END);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string gzip(const std::string &bytes) { return compress(bytes, MAX_WBITS + 16); }

std::string png(int height, int width, uint8_t value) {
  auto word = [](uint32_t x) {
    return std::string{char(x >> 24), char(x >> 16), char(x >> 8), char(x)};
  };
  auto chunk = [&](const std::string &body) {
    return word(body.size() - 4) + body +
           word(crc32(0, reinterpret_cast<const Bytef *>(body.data()), body.size()));
  };
  std::string rows;
  for (int y = 0; y < height; ++y)
    rows.append(1, '\0').append(width, static_cast<char>(value));
  return "\x89PNG\r\n\x1A\n" +
         chunk("IHDR" + word(width) + word(height) + std::string{8, 0, 0, 0, 0}) +
         chunk("IDAT" + compress(rows, MAX_WBITS)) + chunk("IEND");
}

} // namespace pipec::test
