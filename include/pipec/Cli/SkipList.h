// The file of `--list-skipped`.

#ifndef PIPEC_CLI_SKIPLIST_H
#define PIPEC_CLI_SKIPLIST_H

#include <fstream>
#include <string>
#include <unordered_set>

namespace pipec::cli {

/// Has a line for each error, once however many epochs meet it. Each function throws Error.
class SkipList {
public:
  explicit SkipList(std::string path);

  void add(std::string error);

private:
  std::string path;
  std::ofstream file;
  std::unordered_set<size_t> listed; ///< By their hashes.
};

} // namespace pipec::cli

#endif // PIPEC_CLI_SKIPLIST_H
