// Reads a vocabulary as text_lines would.

#include "Formats/Vocabulary.h"

#include "Core/Context.h"
#include "Core/Messages.h"
#include "Formats/ByteSource.h"
#include "Formats/TextLines.h"
#include "Parsers/Scalars.h"

#include <xxhash.h>

namespace pipec::runtime {
namespace {

/// The most that a word takes in the table, and in the list that it is made from.
constexpr int64_t kWordBytes = 128;

struct Vocabularies {
  std::mutex mutex;
  std::map<std::string, Vocabulary> byPath;
};

/// Each line followed by '\n', without the empty ones at the end.
std::string readLines(Context &context, const std::string &path, std::string &name) {
  std::string lines;
  try {
    constexpr Encoding kText{.isText = true};
    auto file = std::make_unique<File>(context, path);
    name = file->path();
    auto openStream = [&](StreamOptions options) {
      return std::make_unique<InputStream>(context, path, options);
    };
    FrameInput input(openBytes(std::move(file), kText, context.counters.bytesRead, openStream),
                     name, kText, *context.pool);
    std::string what = fmt::format("the vocabulary '{}', so far,", name);
    int64_t count = 0;
    LineFramer framer(input, context.options.maxLineBytes);
    for (Record record{.pieces = {Piece()}}; framer.next(input, record); input.takeOwners()) {
      if (!record.fault.empty())
        throw dataError("line {} of '{}': {}", record.number, name, record.fault);
      lines.append(record.pieces.front().data, record.pieces.front().size).push_back('\n');
      // The words are there twice while the table is made.
      context.pool->requireScratch(what.c_str(), 2 * std::ssize(lines) + ++count * kWordBytes);
    }
  } catch (const Damage &damage) {
    throw dataError("the vocabulary '{}': {}", name, damage.what());
  }
  size_t last = lines.find_last_not_of('\n');
  if (last == std::string::npos)
    throw dataError("the vocabulary '{}' has no words", name);
  lines.resize(last + 2);
  return lines;
}

} // namespace

Vocabulary::Vocabulary(Context &context, const std::string &path, const std::string &location) {
  std::string name;
  std::string lines = readLines(context, path, name);
  wordHash = XXH3_64bits(lines.data(), lines.size());
  std::vector<std::string_view> list;
  for (std::string_view rest = lines; !rest.empty(); rest.remove_prefix(list.back().size() + 1))
    list.push_back(rest.substr(0, rest.find('\n')));
  words = KeyTable(list);
  for (size_t line = 0; line < list.size(); ++line) {
    if (size_t first = words.find(list[line]); first != line && !list[line].empty()) {
      context.warn(location, fmt::format("lines {} and {} of '{}' both hold {}; a word that is "
                                         "repeated keeps its first number",
                                         first + 1, line + 1, name, quoteData(list[line])));
      break;
    }
  }
}

const Vocabulary &Vocabulary::load(Context &context, const std::string &path,
                                   const std::string &location) {
  auto &shared = context.shared<Vocabularies>(context.plan.stages.back());
  std::lock_guard lock(shared.mutex);
  auto found = shared.byPath.find(path);
  if (found == shared.byPath.end())
    found = shared.byPath.emplace(path, Vocabulary(context, path, location)).first;
  return found->second;
}

} // namespace pipec::runtime
