// Remembers where a pass ended.

#ifndef PIPEC_RUNTIME_STAGES_KNOWN_END_H
#define PIPEC_RUNTIME_STAGES_KNOWN_END_H

#include "Core/Stage.h"

namespace pipec::runtime {

/// For a stage that seeks by arithmetic, and can meet the end of its input while it still has all
/// the rows asked for. Passing the next request on would seek past that end, which costs a replay.
class KnownEnd {
public:
  /// The input ended while `output` was made for `request`.
  void note(const Request &request, Chunk &output) {
    pass = request.pass;
    position = request.start + output.rows;
    ending = Chunk::end(output.breakage);
    if (output.isLast)
      return;
    output.breakage = nullptr;
    std::swap(ending->skipsAtEnd, output.skipsAtEnd);
  }

  /// The answer to a request that starts at that end, else null.
  ChunkPtr answer(const Request &request) const {
    bool isAtEnd = position > 0 && request.start == position && request.pass == pass;
    return isAtEnd ? Chunk::like(*ending) : nullptr;
  }

private:
  Pass pass;
  int64_t position = 0;
  ChunkPtr ending;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_STAGES_KNOWN_END_H
