// Reads straight into pooled blocks. Only a record that lies across two of them is copied.

#include "Formats/FrameInput.h"

#include "Core/Messages.h"
#include "Core/Type.h"
#include "Formats/ByteSource.h"

#include <cstring>
#include <utility>

namespace pipec::runtime {
namespace {

using namespace std::string_view_literals;

/// What was read is still in the CPU's cache when it is framed and checked.
constexpr int64_t kMostReadAhead = 256 << 10;
constexpr int64_t kBlocksPerChunk = 2;
/// A shorter gap costs less to read than to leave out.
constexpr int64_t kShortestSeek = 16 << 10;

/// Whether every second byte is zero, and no other, as in ASCII that was saved as UTF-16.
bool looksLikeUtf16(std::string_view head) {
  if (head.size() < 8)
    return false;
  for (size_t at = 0; at + 1 < head.size(); ++at)
    if ((head[at] == 0) == (head[at + 1] == 0))
      return false;
  return true;
}

} // namespace

FrameInput::FrameInput(std::string_view bytes, std::string path)
    : name(std::move(path)), hasEnded(true), cursor(bytes.data()), end(cursor + bytes.size()),
      limit(end), endOffset(std::ssize(bytes)) {}

FrameInput::FrameInput(const std::string &path, const Encoding &encoding, BufferPool &pool,
                       std::atomic<int64_t> &bytesRead)
    : FrameInput(openBytes(std::make_unique<File>(path), encoding, bytesRead,
                           [path, &bytesRead](StreamOptions options) {
                             return std::make_unique<InputStream>(path, bytesRead, options);
                           }),
                 File(path).path(), encoding, pool) {}

FrameInput::FrameInput(std::unique_ptr<ByteSource> source, std::string path,
                       const Encoding &encoding, BufferPool &pool)
    : name(std::move(path)), source(std::move(source)), pool(&pool) {
  if (encoding.isText)
    decodeText();
}

FrameInput::~FrameInput() = default;

void FrameInput::decodeText() {
  std::string_view head = sample(32);
  bool isBigEndian = head.starts_with("\xFE\xFF");
  if (head.starts_with("\xFF\xFE\0\0"sv) || head.starts_with("\0\0\xFE\xFF"sv))
    throw dataError("'{}' is UTF-32, which pipec does not read; save it as UTF-8", name);
  if (head.starts_with("\xEF\xBB\xBF")) {
    skip(3);
  } else if (isBigEndian || head.starts_with("\xFF\xFE")) {
    source = decodeUtf16({cursor + 2, end}, std::move(source), isBigEndian);
    end = cursor;
    endOffset = 0;
    hasEnded = false;
  } else if (looksLikeUtf16(head)) {
    throw dataError("'{}' looks like UTF-16 with no byte order mark; save it with one, or as UTF-8",
                    name);
  }
}

std::string_view FrameInput::sample(int64_t count) {
  try {
    return peek(count).substr(0, count);
  } catch (const Damage &) {
    return {cursor, end};
  }
}

void FrameInput::fill(int64_t count) {
  while (end - cursor < count && !hasEnded) {
    int64_t lacking = std::min(count - (end - cursor), source->remaining());
    if (limit - end < lacking)
      makeRoom(end - cursor + lacking);
    int64_t wanted = std::min(saturatingSum(lacking, readAhead), limit - end);
    int64_t got = wanted > 0 ? source->read(const_cast<char *>(end), wanted) : 0;
    end += got;
    endOffset += got;
    hasEnded = got == 0;
    readAhead = std::min(2 * readAhead, kMostReadAhead);
  }
}

/// Moves what is buffered to the start of a block with room for `count` bytes.
void FrameInput::makeRoom(int64_t count) {
  int64_t buffered = end - cursor;
  int64_t most = pool->budget() - kPadding;
  if (count > most)
    throw pool->overBudget(fmt::format("a record of '{}'", name), count);
  // Doubling keeps the search for the end of a long line linear. With a little more, one block
  // holds a line whose limit is a power of two.
  int64_t usual = pool->chunkBytes() / kBlocksPerChunk - kPadding;
  int64_t size =
      std::max({usual, saturatingSum(count, kLeastReadAhead), 2 * buffered + kLeastReadAhead});
  size = std::min({size, most, saturatingSum(buffered, source->remaining())});

  std::shared_ptr<Buffer> previous = block;
  if (isBlockLent)
    lentBlocks.push_back(block);
  if (!block || isBlockShared || isBlockLent || block->size() < size + kPadding)
    block = std::make_shared<Buffer>(pool->allocate(size + kPadding));
  isBlockLent = isBlockShared = false;
  auto *start = reinterpret_cast<char *>(block->data());
  if (buffered > 0)
    std::memmove(start, cursor, buffered);
  cursor = start;
  end = start + buffered;
  limit = start + size;
}

int64_t FrameInput::skipFar(int64_t count) {
  int64_t done = end - cursor;
  cursor = end;
  if (int64_t sought = hasEnded || count - done < kShortestSeek ? 0 : source->seek(count - done)) {
    done += sought;
    endOffset += sought;
    soughtBytes += sought;
    readAhead = kLeastReadAhead;
  }
  while (done < count && !peek(1).empty())
    done += skip(std::min<int64_t>(count - done, end - cursor));
  return done;
}

char *FrameInput::allocate(int64_t bytes) {
  if (!pool) {
    auto memory = std::make_shared<std::string>(bytes + kPadding, '\0');
    allocations.push_back(memory);
    return memory->data();
  }
  if (bytes > pool->budget() - kPadding)
    throw pool->overBudget(fmt::format("the whole of '{}'", name), bytes);
  auto memory = std::make_shared<Buffer>(pool->allocate(bytes + kPadding));
  allocations.push_back(memory);
  return reinterpret_cast<char *>(memory->data());
}

bool FrameInput::isPlain() const { return !source || source->derivation().empty(); }

std::string FrameInput::spellOffset(int64_t offset) const {
  return isPlain() ? fmt::format("offset {}", offset)
                   : fmt::format("offset {} of the {}", offset, source->derivation());
}

std::vector<std::shared_ptr<const void>> FrameInput::takeOwners() {
  std::vector<std::shared_ptr<const void>> owners = std::exchange(lentBlocks, {});
  owners.insert(owners.end(), allocations.begin(), allocations.end());
  if (std::exchange(isBlockLent, false)) {
    owners.push_back(block);
    isBlockShared = true;
  }
  return owners;
}

} // namespace pipec::runtime
