// Derives the key of an entry, and stamps source files by their paths, sizes and times or versions.

#include "Cache/Provenance.h"

#include "Core/Activity.h"
#include "Core/OperatorTable.h"
#include "Core/Secrets.h"
#include "Core/Wire.h"
#include "Formats/Vocabulary.h"
#include "Sources/File.h"
#include "Sources/ImageListing.h"
#include "Sources/Paths.h"

#include <algorithm>
#include <sys/stat.h>
#include <xxhash.h>

namespace pipec::runtime {
namespace {

enum class QueryKind : uint8_t { Patterns, ImageFolder, ImageClasses, Secret };

constexpr uint64_t kSecretStamp = 1;

using Plans = std::vector<StagePlan>;

bool opensFiles(const StagePlan &stage) {
  return stage.inputs.empty() &&
         (stage.arguments.contains("path") || stage.arguments.contains("root"));
}

/// Says which files a source reads, in a form that another process can follow.
std::string queryOf(const Values &values, const StagePlan &source) {
  Arguments arguments(values, source);
  WireWriter query;
  query.word(static_cast<uint64_t>(arguments.has("path")      ? QueryKind::Patterns
                                   : arguments.has("classes") ? QueryKind::ImageClasses
                                                              : QueryKind::ImageFolder));
  for (const char *name : {"path", "root", "classes"})
    if (arguments.has(name))
      for (const std::string &text : arguments.strings(name))
        query.text(text);
  return std::move(query.bytes);
}

/// A query with a password or a signature is not stored, so no other process can confirm it.
SourceStamp storableStamp(const std::string &query, uint64_t stamp) {
  WireReader reader{query};
  for (reader.word(); !reader.rest.empty();) {
    if (std::string_view text = reader.text(); publicName(text) != text) {
      WireWriter secret;
      secret.word(static_cast<uint64_t>(QueryKind::Secret));
      return {std::move(secret.bytes), kSecretStamp};
    }
  }
  return {query, stamp};
}

uint64_t stampFile(Context &context, const std::string &path, uint64_t stamp) {
  WireWriter facts;
  bool isRemote = isRemotePath(path);
  facts.text(isRemote ? lastingName(path) : context.workingFolder->absolute(path));
  Activity::OnFile looking(path);
  struct stat status = {};
  if (isRemote) {
    File file(context, path);
    std::string version = file.version();
    facts.text(version.empty() ? std::to_string(file.size()) : version);
  } else if (fstatat(startOfPaths(&context), path.c_str(), &status, 0) == 0 &&
             S_ISREG(status.st_mode)) {
    facts.word(status.st_size);
    facts.word(status.st_mtim.tv_sec);
    facts.word(status.st_mtim.tv_nsec);
  }
  return XXH3_64bits_withSeed(facts.bytes.data(), facts.bytes.size(), stamp);
}

/// Such a fault says nothing of the files, so no entry may be chosen or removed for it.
void rethrowIfPassing(const Error &error) {
  if (error.kind() != ErrorKind::Data && error.kind() != ErrorKind::Usage)
    throw error;
}

/// Zero if the source would not open.
uint64_t stampFiles(Context &context, std::string_view query) {
  try {
    WireReader reader{query};
    auto kind = static_cast<QueryKind>(reader.word());
    if (kind == QueryKind::Secret)
      return ~kSecretStamp;
    std::vector<std::string> texts;
    while (!reader.rest.empty())
      texts.emplace_back(reader.text());
    uint64_t stamp = 1;
    if (kind == QueryKind::Patterns || texts.empty()) {
      std::vector<std::string> paths;
      for (std::vector<std::string> &group : matchPaths(&context, texts))
        std::ranges::move(group, std::back_inserter(paths));
      openRemoteFiles(context, paths);
      for (const std::string &path : paths) {
        if (!isRemotePath(path) && !fileExists(path, &context))
          return 0;
        stamp = stampFile(context, path, stamp);
      }
      return stamp;
    }
    std::optional<std::vector<std::string>> classes;
    if (kind == QueryKind::ImageClasses)
      classes.emplace(texts.begin() + 1, texts.end());
    for (const ImageListing::Image &image : listImages(context, texts[0], classes).images)
      stamp = stampFile(context, std::string(image.path), stamp + image.label);
    return stamp;
  } catch (const Error &error) {
    rethrowIfPassing(error);
    return 0;
  }
}

bool hasDiskCache(const Plans &stages) {
  return std::ranges::any_of(stages, [](const StagePlan &stage) {
    return stage.arguments.contains("directory") || hasDiskCache(stage.nestedStages);
  });
}

/// The stages that feed a cache, through the datasets that it is nested in too.
struct Upstream {
  bool find(const Plans &stages, const StagePlan &cache) {
    return std::ranges::any_of(stages, [&](const StagePlan &stage) {
      bool leadsThere = &stage == &cache || find(stage.nestedStages, cache);
      if (leadsThere)
        addInputs(stages, stage);
      return leadsThere;
    });
  }

  void addInputs(const Plans &stages, const StagePlan &stage) {
    for (size_t input : stage.inputs)
      add(stages, stages[input]);
  }

  void add(const Plans &stages, const StagePlan &stage) {
    if (!members.insert(&stage).second)
      return;
    addInputs(stages, stage);
    if (!stage.nestedStages.empty())
      add(stage.nestedStages, stage.nestedStages.back());
  }

  bool has(std::string_view op) const {
    return std::ranges::any_of(members, [&](const StagePlan *stage) { return stage->name == op; });
  }

  std::set<const StagePlan *> members;
};

void writeValue(WireWriter &writer, const Tensor &value) {
  writer.text(std::string(scalarName(value.type())) + spellShape(value.shape()));
  if (value.type() != ScalarType::String)
    return writer.text({static_cast<const char *>(value.data()), value.bytes().size()});
  for (int64_t index = 0; index < value.size(); ++index)
    writer.text(lastingName(value.string(index)));
}

/// Zero if it would not load, which is no fault as long as no call needs it.
uint64_t stampVocabulary(Context &context, std::string_view path, const std::string &location) {
  try {
    return Vocabulary::load(context, std::string(path), location).hash();
  } catch (const Error &error) {
    rethrowIfPassing(error);
    return 0;
  }
}

} // namespace

SourceLog::SourceLog(Context &context)
    : context(context), isNeeded(hasDiskCache(context.plan.stages)) {}

const std::shared_ptr<SourceLog> &SourceLog::of(Context &context) {
  struct Holder {
    explicit Holder(Context &context) : log(std::make_shared<SourceLog>(context)) {}
    std::shared_ptr<SourceLog> log;
  };
  return context.shared<Holder>(context.plan.stages.back(), context).log;
}

uint64_t SourceLog::stampOf(const std::string &query) {
  std::unique_lock lock(mutex);
  if (auto known = queries.find(query); known != queries.end())
    return known->second.stamp;
  lock.unlock();
  uint64_t stamp = stampFiles(context, query);
  lock.lock();
  return queries.emplace(query, Query{stamp}).first->second.stamp;
}

std::optional<bool> SourceLog::isCurrent(const SourceStamp &source) {
  try {
    uint64_t stamp = stampOf(source.query);
    return stamp == 0 && source.stamp != 0 ? std::nullopt : std::optional(stamp == source.stamp);
  } catch (const Error &error) {
    if (error.kind() != ErrorKind::Transport)
      throw;
    return std::nullopt;
  }
}

void SourceLog::note(const Scope &scope, const StagePlan &source) {
  if (!isNeeded || !opensFiles(source))
    return;
  std::string query = queryOf(scope.values, source);
  stampOf(query);
  std::lock_guard lock(mutex);
  auto &known = *queries.find(query);
  if (std::ranges::count(known.second.askers, &source) > 0)
    return;
  known.second.askers.push_back(&source);
  opened.emplace_back(&source, &known);
}

std::vector<SourceStamp> SourceLog::since(size_t &from, const std::set<const StagePlan *> &stages) {
  std::lock_guard lock(mutex);
  std::vector<SourceStamp> stamps;
  for (; from < opened.size(); ++from)
    if (auto [stage, query] = opened[from]; stages.contains(stage))
      stamps.push_back(storableStamp(query->first, query->second.stamp));
  return stamps;
}

Provenance::Provenance(const Scope &scope, const StagePlan &cache) {
  const Context &context = scope.context;
  WireWriter facts;
  facts.text(cache.fingerprint);
  Arguments arguments(scope.values, cache);
  writeValue(facts, arguments.tensor("version"));
  for (const std::string &name : arguments.numbered())
    facts.word(stampVocabulary(scope.context, arguments.tensor(name).string(), cache.location));
  for (size_t place : cache.dependsOn)
    writeValue(facts, scope.values[place]);
  for (const FieldPlan &field : cache.fields)
    facts.text(field.name + ":" + field.type.spelling());
  // These decide which elements fail.
  const LoaderOptions &limits = context.options;
  for (int64_t limit :
       {limits.maxPixels, limits.maxRecordBytes, limits.maxLineBytes, limits.maxNesting})
    facts.word(limit);

  Upstream upstream;
  upstream.find(context.plan.stages, cache);
  isDistributed = upstream.has("distribute");
  if (isDistributed && std::ranges::any_of(upstream.members, [](const StagePlan *stage) {
        return factsOf(stage->name).dependsOn == DependsOn::Neighbours;
      })) {
    facts.word(context.options.rank.value_or(0));
    facts.word(context.options.world.value_or(1));
  }
  for (const StagePlan &stage : context.plan.stages)
    if (upstream.members.erase(&stage) > 0 && opensFiles(stage))
      facts.word(stampFiles(scope.context, queryOf(scope.values, stage)));
  for (const StagePlan *stage : upstream.members)
    if (opensFiles(*stage))
      laterSources.insert(stage);

  XXH128_hash_t hash = XXH3_128bits(facts.bytes.data(), facts.bytes.size());
  key = {hash.low64, hash.high64};
}

} // namespace pipec::runtime
