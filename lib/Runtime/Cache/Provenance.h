// All that the rows of a cache on disk depend on.

#ifndef PIPEC_RUNTIME_CACHE_PROVENANCE_H
#define PIPEC_RUNTIME_CACHE_PROVENANCE_H

#include "Cache/Segment.h"
#include "Core/Scope.h"

#include <set>
#include <unordered_map>

namespace pipec::runtime {

/// The files that nested sources have opened. One for a loader, and any thread may use it.
class SourceLog {
public:
  explicit SourceLog(Context &context);
  /// Shared, since an entry needs it to the last.
  static const std::shared_ptr<SourceLog> &of(Context &context);

  /// Call it before a source opens in a nested scope.
  void note(const Scope &scope, const StagePlan &source);
  /// What those of `stages` have opened from the place `from` on, which moves to the end.
  std::vector<SourceStamp> since(size_t &from, const std::set<const StagePlan *> &stages);
  /// Whether the files are as they were, or nothing if they cannot be found or reached just now.
  /// Each query is looked at once for a loader.
  std::optional<bool> isCurrent(const SourceStamp &source);

private:
  struct Query {
    uint64_t stamp = 0;
    std::vector<const StagePlan *> askers;
  };

  uint64_t stampOf(const std::string &query);

  Context &context;
  const bool isNeeded;
  std::mutex mutex; ///< Guards what follows.
  std::unordered_map<std::string, Query> queries;
  std::vector<std::pair<const StagePlan *, const std::pair<const std::string, Query> *>> opened;
};

struct Provenance {
  /// Lists and checks the files of the pipeline's own sources. Throws Error.
  Provenance(const Scope &scope, const StagePlan &cache);

  Identity key;
  /// The sources in nested datasets, whose files are known only when they open.
  std::set<const StagePlan *> laterSources;
  /// Whether the order of its input depends on the rank.
  bool isDistributed = false;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CACHE_PROVENANCE_H
