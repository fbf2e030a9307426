// The source `npy`. A record is a slice along the first axis, and a tensor's cell points into it.

#include "Formats/Npy.h"

#include "Core/Messages.h"
#include "Formats/ByteSource.h"
#include "Formats/NpyHeader.h"
#include "Formats/Reader.h"
#include "Sources/FileSet.h"

namespace pipec::runtime {
namespace {

constexpr int64_t kLargestArray = int64_t{1} << 60;

class SliceParser final : public Parser {
public:
  explicit SliceParser(NpyHeader given)
      : header(std::move(given)), type(header.sliceType()), bytes(header.sliceBytes()) {}

  void parse(const RecordRun &run) const override {
    if (run.cells.empty())
      return;
    size_t cellSize = type.cellSize();
    bool isAsStored =
        !header.isBigEndian && header.kind != 'b' && type.scalar != ScalarType::String;
    for (int64_t row = 0; row < std::ssize(run.records); ++row) {
      const auto *slice = reinterpret_cast<const std::byte *>(run.records[row].data);
      if (run.records[row].size != bytes) {
        run.fail(row, "its index gives it another size than its header does");
        continue;
      }
      std::byte *cell = run.cells[0] + row * cellSize;
      if (type.isTensor && isAsStored &&
          (reinterpret_cast<uintptr_t>(slice) & (header.itemBytes - 1)) == 0) {
        type.setCell(cell, slice, type.shape);
        continue;
      }
      std::byte *items = type.isTensor ? run.arena.allocate(type.denseBytes(type.shape), 8) : cell;
      if (type.isTensor)
        type.setCell(cell, items, type.shape);
      if (type.scalar != ScalarType::String)
        convertNumbers(slice, items);
      else if (!convertStrings(run.records[row].data, items, run.arena))
        run.fail(row, "it holds a character that is not Unicode");
    }
  }

private:
  void convertNumbers(const std::byte *from, std::byte *to) const {
    copyCell(to, from, bytes);
    for (int64_t at = 0; header.isBigEndian && at < bytes; at += header.itemBytes)
      std::reverse(to + at, to + at + header.itemBytes);
    for (int64_t at = 0; header.kind == 'b' && at < bytes; ++at)
      to[at] = std::byte{to[at] != std::byte{0}};
  }

  /// NumPy pads a string with zeros, and stores its characters in four bytes each if it is a 'U'.
  bool convertStrings(const char *from, std::byte *to, Arena &arena) const {
    std::string encoded;
    size_t count = type.denseBytes(type.shape) / sizeof(PipecString);
    for (PipecString &cell : std::span(reinterpret_cast<PipecString *>(to), count)) {
      std::string_view text(from, header.itemBytes);
      from += header.itemBytes;
      if (header.kind == 'U') {
        if (!encodeAsUtf8(text, encoded))
          return false;
        auto *copy = reinterpret_cast<char *>(arena.allocate(std::ssize(encoded), 1));
        text = {copy, encoded.copy(copy, encoded.size())};
      }
      text = text.substr(0, text.find_last_not_of('\0') + 1);
      cell = {text.data(), static_cast<int64_t>(text.size())};
    }
    return true;
  }

  bool encodeAsUtf8(std::string_view characters, std::string &text) const {
    text.clear();
    for (size_t at = 0; at < characters.size(); at += 4) {
      uint32_t code = 0;
      std::memcpy(&code, &characters[at], 4);
      code = header.isBigEndian ? __builtin_bswap32(code) : code;
      if (code > 0x10FFFF || code >> 11 == 0x1B)
        return false;
      appendUtf8(text, code);
    }
    return true;
  }

  const NpyHeader header;
  const Type type;
  const int64_t bytes;
};

class SliceFramer final : public Framer {
public:
  SliceFramer(NpyHeader given, int64_t start)
      : header(std::move(given)),
        layout{start, header.sliceBytes(), header.sliceBytes(), header.shape[0]} {
    parser = std::make_shared<SliceParser>(header);
    auto longAxes = std::ranges::count_if(header.shape, [](int64_t extent) { return extent > 1; });
    isAddressable = !header.isFortranOrder || longAxes <= 1 || layout.size == 0;
  }

  bool next(FrameInput &input, Record &record) override {
    if (number >= layout.count) {
      // The checksum of a compressed file lies behind the array.
      if (!input.isPlain())
        input.skip(INT64_MAX);
      return false;
    }
    if (isAddressable) {
      record.pieces[0] = input.take(layout.size);
      if (record.pieces[0].size < layout.size)
        throw cutShort(input);
    } else {
      if (!reordered)
        reorder(input);
      record.pieces[0] = {reordered + number * layout.size, layout.size};
    }
    record.number = number++;
    return true;
  }

  std::optional<EvenLayout> evenLayout(int64_t fileSize) const override {
    return fileSize >= layout.offset + arrayBytes() ? std::optional(layout) : std::nullopt;
  }

private:
  /// In Fortran order a slice is spread over the whole file, which is therefore held in C order.
  void reorder(FrameInput &input) {
    reordered = input.allocate(arrayBytes());
    std::vector<int64_t> index(header.shape.size()), strides(index.size(), header.itemBytes);
    for (size_t axis = index.size() - 1; axis > 0; --axis)
      strides[axis - 1] = strides[axis] * header.shape[axis];
    for (int64_t left = arrayBytes(), at = 0; left > 0; left -= header.itemBytes) {
      std::string_view item = input.peek(header.itemBytes);
      if (std::ssize(item) < header.itemBytes) {
        input.skip(std::ssize(item));
        throw cutShort(input);
      }
      item.copy(reordered + at, header.itemBytes);
      input.skip(header.itemBytes);
      for (size_t axis = 0; axis < index.size(); ++axis) {
        at += strides[axis];
        if (++index[axis] < header.shape[axis])
          break;
        at -= strides[axis] * header.shape[axis];
        index[axis] = 0;
      }
    }
  }

  int64_t arrayBytes() const { return layout.count * layout.size; }

  Damage cutShort(const FrameInput &input) const {
    return Damage(fmt::format("the file is cut short at {}, but its shape {} needs {} bytes",
                              input.spellOffset(input.offset()), spellShape(header.shape),
                              layout.offset + arrayBytes()));
  }

  const NpyHeader header;
  const EvenLayout layout;
  char *reordered = nullptr;
};

bool fits(const Type &actual, const Type &wanted) {
  return actual.scalar == wanted.scalar && actual.isTensor == wanted.isTensor &&
         std::ranges::equal(actual.shape, wanted.shape, [](int64_t extent, int64_t stated) {
           return stated == kDynamic || stated == extent;
         });
}

struct NpyFormat final : Format {
  explicit NpyFormat(std::optional<Type> wanted) : wanted(std::move(wanted)) {
    signature = "npy 1";
    unit = "slice";
    parses = isEven = true;
  }

  std::unique_ptr<Framer> open(FrameInput &input) const override {
    NpyHeader header = readNpyHeader(input);
    if (wanted && !fits(header.sliceType(), *wanted))
      throw dataError("'{}' has the shape {}, so its slices are {}, but the program says {}",
                      input.path(), spellShape(header.shape), header.sliceType().spelling(),
                      wanted->spelling());
    if (header.shape[0] > kMostRecordsInFile ||
        saturatingProduct(std::max<int64_t>(header.shape[0], 1), header.sliceBytes()) >
            kLargestArray)
      throw dataError(
          "the header of '{}' is malformed: it claims the shape {}, but the limit is {} "
          "slices and {}",
          input.path(), spellShape(header.shape), kMostRecordsInFile, spellBytes(kLargestArray));
    return std::make_unique<SliceFramer>(std::move(header), input.offset());
  }

  /// None if nothing reads the slices.
  const std::optional<Type> wanted;
};

} // namespace

std::shared_ptr<const Format> makeNpyFormat(std::optional<Type> wanted) {
  return std::make_shared<NpyFormat>(std::move(wanted));
}

StagePtr openNpy(Builder &builder, const StagePlan &plan, Demand demand) {
  auto wanted = plan.fields.empty() ? std::nullopt : std::optional(plan.fields[0].type);
  return openReader(builder, plan, demand, makeNpyFormat(std::move(wanted)));
}

} // namespace pipec::runtime
