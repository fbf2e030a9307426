// One pass finds each field's entry, of which the last counts, and a second reads them in the
// schema's order. So the order of the keys never decides which fault is reported.
//
// Most entries are short, and hold one value in the encoding that every writer uses. The first pass
// knows those by one comparison, and stores them at once. A writer also keeps to one order of keys,
// so the next is guessed before it is looked up. All else goes through protozero.

#include "Parsers/ExampleParser.h"

#include "Core/Messages.h"
#include "Parsers/Feature.h"
#include "Parsers/Scalars.h"

#include <algorithm>
#include <utility>

namespace pipec::runtime {
namespace {

/// The tag of a field that has a length.
constexpr uint8_t tagOf(int number) { return number << 3 | 2; }
/// A length below this is one byte.
constexpr size_t kShort = 128;
/// Three tags, each with a length: of the Feature, of its list, and of the list's one run.
constexpr size_t kHeaderBytes = 6;
constexpr uint64_t kInEachLength = 0x010001000100;

constexpr uint64_t headerOf(ListKind kind) {
  return tagOf(2) | 4 << 8 | tagOf(static_cast<int>(kind)) << 16 | 2 << 24 |
         uint64_t{tagOf(1)} << 32;
}

/// Stands for an entry whose value is stored already.
constexpr std::string_view kStored = "stored";

uint8_t byteAt(std::string_view bytes, size_t at) { return static_cast<uint8_t>(bytes[at]); }

EntryPrefix prefixOf(std::string_view key, uint64_t header) {
  std::string bytes{tagOf(1), static_cast<char>(2 + key.size() + kHeaderBytes), tagOf(1),
                    static_cast<char>(key.size())};
  return EntryPrefix(bytes.append(key).append(reinterpret_cast<char *>(&header), kHeaderBytes));
}

Error absent(const SchemaField &field, std::string_view record) {
  std::vector<std::string> keys;
  forEachPart(record, [&](uint32_t part, std::string_view features) {
    if (part == 1)
      forEachPart(features, [&](uint32_t number, std::string_view entry) {
        if (number == 1)
          keys.push_back(escapeData(keyOfEntry(entry)));
      });
  });
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
  return absentField(field, keys);
}

} // namespace

ExampleParser::ExampleParser(RecordSchema schema)
    : declared(std::move(schema)), successors(declared.fields.size() + 1) {
  std::vector<std::string_view> names;
  size_t offset = 0;
  for (const SchemaField &field : declared.fields) {
    const Type &type = field.type;
    if (field.path.size() != 1 || std::ranges::count(type.shape, kDynamic) > 1)
      throw dataError("an Example cannot hold the field '{}'", field.name);
    names.emplace_back(field.path.front());
    Shortcut shortcut = type.isTensor                       ? Shortcut::None
                        : type.scalar == ScalarType::String ? Shortcut::Bytes
                        : type.scalar == ScalarType::F32    ? Shortcut::Float
                        : type.scalar == ScalarType::I64    ? Shortcut::Int64
                                                            : Shortcut::None;
    uint64_t header = headerOf(listKindOf(type.scalar));
    targets.push_back({offset, shortcut, header, prefixOf(names.back(), header)});
    offset += paddedCellSize(type);
  }
  keys = KeyTable(names);
}

/// Returns false if the value needs the general reader.
[[gnu::always_inline]] inline bool
ExampleParser::storeValue(const Target &target, std::string_view value, std::byte *row) {
  std::byte *cell = row + target.offset;
  if (target.shortcut == Shortcut::Bytes) {
    storeString(value, cell);
    return true;
  }
  if (target.shortcut == Shortcut::Float && value.size() == sizeof(float)) {
    std::memcpy(cell, value.data(), sizeof(float));
    return true;
  }
  if (target.shortcut != Shortcut::Int64 || value.empty() ||
      value.size() > protozero::max_varint_length || byteAt(value, value.size() - 1) >= kShort)
    return false;
  const char *at = value.data(), *end = at + value.size();
  uint64_t number = protozero::decode_varint(&at, end);
  std::memcpy(cell, &number, sizeof number);
  return at == end;
}

/// Gives up on records whose order varies, where threads would only contend for the guesses.
void ExampleParser::noteOrder(size_t before, int32_t field) const {
  constexpr size_t kMostCorrectionsEach = 64;
  if (successors[before].load(std::memory_order_relaxed) == field ||
      corrections.load(std::memory_order_relaxed) > kMostCorrectionsEach * targets.size())
    return;
  successors[before].store(field, std::memory_order_relaxed);
  corrections.fetch_add(1, std::memory_order_relaxed);
}

/// Gives the field or kAbsent, if the entry is exactly a key and then a value. It has under kShort
/// bytes.
[[gnu::always_inline]] inline std::optional<int32_t>
ExampleParser::readShortEntry(std::string_view entry, std::string_view *entries,
                              std::byte *row) const {
  if (entry.size() < 2 + kHeaderBytes || byteAt(entry, 0) != tagOf(1))
    return std::nullopt;
  size_t keySize = byteAt(entry, 1);
  size_t start = 2 + keySize + kHeaderBytes;
  if (start > entry.size())
    return std::nullopt;
  std::string_view value(entry.data() + start, entry.size() - start);
  uint64_t header = 0;
  std::memcpy(&header, value.data() - sizeof header, sizeof header);
  header = (header >> 16) - value.size() * kInEachLength;
  if (static_cast<uint16_t>(header) != static_cast<uint16_t>(headerOf(ListKind::None)))
    return std::nullopt;

  int32_t field = keys.find({entry.data() + 2, keySize});
  if (field != KeyTable::kAbsent) {
    const Target &target = targets[field];
    entries[field] = header == target.header && storeValue(target, value, row) ? kStored : entry;
  }
  return field;
}

void ExampleParser::findEntries(std::string_view features, std::string_view *entries,
                                std::byte *row) const {
  // Stores to the row could alias the vectors, which would be read again after each.
  const std::span fields(targets);
  const std::span guesses(successors);
  for (size_t latest = fields.size(); !features.empty();) {
    size_t guess = guesses[latest].load(std::memory_order_relaxed);
    if (size_t size = fields.empty() ? 0 : fields[guess].prefix.match(features)) {
      size_t start = fields[guess].prefix.size();
      if (storeValue(fields[guess], {features.data() + start, size - start}, row))
        entries[guess] = kStored;
      else
        entries[guess] = {features.data() + 2, size - 2};
      features.remove_prefix(size);
      latest = guess;
      continue;
    }
    size_t size =
        features.size() >= 2 && byteAt(features, 0) == tagOf(1) ? byteAt(features, 1) : kShort;
    std::optional<int32_t> found = size < kShort && 2 + size <= features.size()
                                       ? readShortEntry({features.data() + 2, size}, entries, row)
                                       : std::nullopt;
    if (found) {
      if (*found != KeyTable::kAbsent)
        noteOrder(std::exchange(latest, *found), *found);
      features.remove_prefix(2 + size);
      continue;
    }
    protozero::pbf_reader reader(features.data(), features.size());
    reader.next();
    if (reader.tag_and_type() == tagOf(1)) {
      protozero::data_view view = reader.get_view();
      std::string_view entry(view.data(), view.size());
      if (int32_t field = keys.find(keyOfEntry(entry)); field != KeyTable::kAbsent)
        entries[field] = entry;
    } else {
      reader.skip();
    }
    features.remove_prefix(features.size() - reader.length());
  }
}

void ExampleParser::parse(std::string_view record, std::byte *row, Arena &memory) const {
  size_t count = targets.size();
  auto *entries = reinterpret_cast<std::string_view *>(
      memory.allocate(count * sizeof(std::string_view), alignof(std::string_view)));
  std::uninitialized_value_construct_n(entries, count);
  try {
    forEachPart(record, [&](uint32_t part, std::string_view features) {
      if (part == 1)
        findEntries(features, entries, row);
    });
    for (size_t index = 0; index < count; ++index) {
      if (entries[index].data() == kStored.data())
        continue;
      const SchemaField &field = declared.fields[index];
      std::byte *cell = row + targets[index].offset;
      if (entries[index].data())
        readFeature(entries[index], field, cell, memory);
      else if (!field.storeDefault(cell))
        throw absent(field, record);
    }
  } catch (const protozero::end_of_buffer_exception &) {
    throw dataError("the data is not a tf.train.Example: a field of it is cut short");
  } catch (const protozero::exception &) {
    throw dataError("the data is not a tf.train.Example: it holds a malformed tag or number");
  }
}

} // namespace pipec::runtime
