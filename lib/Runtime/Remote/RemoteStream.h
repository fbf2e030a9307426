// Reads an object in order, with many parts of it on their way.

#ifndef PIPEC_RUNTIME_REMOTE_REMOTE_STREAM_H
#define PIPEC_RUNTIME_REMOTE_REMOTE_STREAM_H

#include "Remote/Transfer.h"

#include <deque>

namespace pipec::runtime {

/// For one thread at a time. The object is open, and outlives it. Where the server has no ranges
/// or tells no size, the stream is one request.
class RemoteStream {
public:
  RemoteStream(RemoteObject &object, int64_t begin, int64_t end = kEndOfObject);
  /// Of a whole file, well before its turn.
  static std::unique_ptr<RemoteStream> early(RemoteObject &object);
  RemoteStream(const RemoteStream &) = delete;
  ~RemoteStream();

  /// Asks for up to `bytes` ahead, as far as the budget allows, and returns how many are. Never
  /// waits. Without it a stream starts with one small part, in case no more is read.
  int64_t fetchAhead(int64_t bytes);

  /// Returns less than `count` only at the end. With a null target it skips. Throws Error.
  int64_t read(char *target, int64_t count);

private:
  struct Part {
    std::shared_ptr<Transfer> transfer;
    int64_t bytes;
    /// The shared window when it was asked for, or 0 if no wider one would have made it sooner.
    int64_t window;
  };

  void request(int64_t bytes, int64_t window);
  void refill(int64_t needed);
  void dropFront();

  RemoteObject &object;
  StreamLimits &limits;
  const bool isInParts;
  const int64_t end;
  int64_t position, requested;
  std::deque<Part> parts;
  int64_t bytesAhead = 0;
  bool isReading = false;
  /// Whether what it asks for now is ahead of need. A stream's first parts are waited for anyway.
  bool isAhead = false;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_REMOTE_REMOTE_STREAM_H
