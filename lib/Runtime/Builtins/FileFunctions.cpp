// The functions that read files: read_file and lookup.

#include "Builtins/Elementwise.h"
#include "Core/Messages.h"
#include "Core/Scope.h"
#include "Formats/Vocabulary.h"
#include "Parsers/Scalars.h"
#include "Sources/File.h"

#include <simdjson.h>

namespace pipec::runtime {
namespace {

using Text = std::string_view;

class ReadFile : public ElementwiseSite<ReadFile, Text> {
public:
  ReadFile(const BuiltinPlan &plan, Context &context)
      : ElementwiseSite(plan, ScalarType::String), context(context) {}

  void apply(Text path, std::byte *result, Arena &scratch) const {
    if (path.empty() || path.find('\0') != Text::npos)
      throw dataError("{} is not a path", quoteData(path));
    File file(context, std::string(path));
    int64_t size = file.size();
    if (size > context.options.maxRecordBytes)
      throw dataError("'{}' has {}, but the limit is {}; --max-record raises it", file.path(),
                      spellBytes(size), spellBytes(context.options.maxRecordBytes));
    auto *bytes = reinterpret_cast<char *>(scratch.allocate(size, PIPEC_ALIGNMENT));
    size = file.read(0, bytes, size);
    ++context.counters.filesRead;
    context.counters.bytesRead += size;
    storeString({bytes, static_cast<size_t>(size)}, result);
  }

private:
  Context &context;
};

/// The compiler has checked that the path is the same in every call.
class Lookup : public ElementwiseSite<Lookup, Text, Text, int64_t> {
public:
  Lookup(const BuiltinPlan &plan, Context &context)
      : ElementwiseSite(plan, ScalarType::I64), context(context) {
    simdjson::dom::parser parser;
    if (uint64_t place = 0; parser.parse(plan.options)["preload"].get(place) == simdjson::SUCCESS)
      pathValue = place;
    requireSignature(plan, !pathValue || *pathValue < context.plan.valueCount);
  }

  void prepare(const Scope &scope) const override {
    try {
      if (pathValue)
        load(scope.values[*pathValue].string());
    } catch (const Error &error) {
      throw located(error, plan.location);
    }
  }

  void apply(Text word, Text path, int64_t fallback, std::byte *result, Arena &) const {
    const Vocabulary *words = vocabulary.load(std::memory_order_acquire);
    int64_t number = (words ? words : loadLate(path))->find(word);
    number = number == KeyTable::kAbsent ? fallback : number;
    std::memcpy(result, &number, sizeof number);
  }

private:
  const Vocabulary *load(Text path) const {
    return vocabulary = &Vocabulary::load(context, std::string(path), plan.location);
  }

  /// The element is not at fault, so the error is of a kind that `ignore_errors` does not skip.
  const Vocabulary *loadLate(Text path) const {
    try {
      return load(path);
    } catch (const Error &error) {
      throw Error(ErrorKind::Transport, error.message());
    }
  }

  Context &context;
  /// The place of the path among the pipeline's values, unless the call may never be made.
  std::optional<size_t> pathValue;
  mutable std::atomic<const Vocabulary *> vocabulary = nullptr;
};

} // namespace

SiteMakers fileFunctions() {
  return {{"read_file", makeSite<ReadFile>}, {"lookup", makeSite<Lookup>}};
}

} // namespace pipec::runtime
