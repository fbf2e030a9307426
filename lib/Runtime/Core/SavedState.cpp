// Writes and reads a state with one list of its fields.

#include "Core/SavedState.h"

#include "Core/Messages.h"
#include "pipec/Support/StateFormat.h"

#include <xxhash.h>

namespace pipec::runtime {
namespace {

constexpr size_t kWord = sizeof(uint64_t);

[[noreturn]] void refuseDamage(std::string_view how) {
  throw dataError("the state is damaged: {}", how);
}

class Writer {
public:
  template <std::integral Word>
  void operator()(Word word) {
    static_assert(sizeof word == kWord);
    bytes.append(reinterpret_cast<const char *>(&word), kWord);
  }
  void operator()(const std::string &text) {
    (*this)(text.size());
    bytes += text;
  }
  template <typename Item>
  void count(const std::vector<Item> &items) {
    (*this)(items.size());
  }

  std::string bytes{kStateMagic};
};

class Reader {
public:
  explicit Reader(std::string_view bytes) : rest(bytes) {}

  template <std::integral Word>
  void operator()(Word &word) {
    take(kWord).copy(reinterpret_cast<char *>(&word), kWord);
  }
  void operator()(std::string &text) { text = take(next()); }
  template <typename Item>
  void count(std::vector<Item> &items) {
    uint64_t size = next();
    if (size > rest.size() / kWord)
      refuseDamage("it is cut short");
    items.resize(size);
  }

  uint64_t next() {
    uint64_t word = 0;
    (*this)(word);
    return word;
  }

private:
  std::string_view take(size_t size) {
    if (size > rest.size())
      refuseDamage("it is cut short");
    std::string_view taken = rest.substr(0, size);
    rest.remove_prefix(size);
    return taken;
  }

  std::string_view rest;
};

template <typename Stream>
void transcribe(Stream &stream, SavedState &state) {
  auto each = [&](auto &...fields) { (stream(fields), ...); };
  RunDescription &run = state.run;
  each(run.pipeline, run.fingerprint, run.textHash, run.seed, run.rank, run.world);
  stream.count(run.parameters);
  for (SavedParameter &parameter : run.parameters)
    each(parameter.name, parameter.spelling, parameter.hash);
  stream.count(run.dataSets);
  for (DataSet &data : run.dataSets)
    each(data.summary, data.hash);
  Progress &progress = state.progress;
  each(progress.pass.epoch, progress.pass.dealt, progress.outputs, state.dealt, state.planHash);
  stream.count(state.hints);
  for (Hint &hint : state.hints) {
    each(hint.stage, hint.pass.epoch, hint.pass.rounds, hint.pass.dealt, hint.position);
    stream.count(hint.numbers);
    for (int64_t &number : hint.numbers)
      stream(number);
  }
}

uint64_t checksum(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

} // namespace

std::string encodeState(SavedState state) {
  Writer writer;
  writer(kStateVersion);
  transcribe(writer, state);
  writer(checksum(writer.bytes));
  return std::move(writer.bytes);
}

SavedState decodeState(std::string_view bytes) {
  if (bytes.size() < kStateMagic.size() + 2 * kWord &&
      kStateMagic.starts_with(bytes.substr(0, kStateMagic.size())))
    refuseDamage(bytes.empty() ? "it is empty" : "it is cut short");
  if (!bytes.starts_with(kStateMagic))
    throw dataError("the state is damaged, or is not one that pipec saved");
  std::string_view content = bytes.substr(0, bytes.size() - kWord);
  if (Reader(bytes.substr(content.size())).next() != checksum(content)) {
    if (uint64_t version = newerStateVersion(bytes))
      throw dataError("the state is damaged, or has version {} and needs a newer pipec", version);
    refuseDamage("its checksum does not match");
  }
  Reader reader(content.substr(kStateMagic.size()));
  if (uint64_t version = reader.next(); version != kStateVersion)
    throw dataError("the state has version {}, but this pipec reads version {}; use a newer pipec",
                    version, kStateVersion);
  SavedState state;
  transcribe(reader, state);
  const Progress &progress = state.progress;
  if (std::min({progress.pass.epoch, progress.pass.dealt, progress.outputs}) < 0 ||
      progress.pass.epoch > kLastEpoch)
    refuseDamage("its position is out of range");
  return state;
}

} // namespace pipec::runtime
