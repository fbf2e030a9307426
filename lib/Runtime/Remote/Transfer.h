// Brings a range of an object into memory, and goes on where a broken reply left off.

#ifndef PIPEC_RUNTIME_REMOTE_TRANSFER_H
#define PIPEC_RUNTIME_REMOTE_TRANSFER_H

#include "Remote/Session.h"

namespace pipec::runtime {

/// A bounded range is held whole, and any thread may read any of it. One that runs to kEndOfObject
/// passes through a ring, and one thread reads it in order.
class Transfer final : public Exchange {
public:
  Transfer(RemoteObject &object, int64_t begin, int64_t end)
      : begin(begin), end(end), object(object), reached(begin), consumed(begin) {}

  /// Waits for the bytes at this offset of the object, and gives some: none only at the end of the
  /// range or of the object. With a null target it skips. Throws Error.
  int64_t read(int64_t offset, char *target, int64_t count);

  const int64_t begin, end;

private:
  std::string describeFailure() const override;
  HttpRequest request() override;
  bool accept(const HttpReply &reply) override;
  Flow receive(std::string_view piece) override;
  Next finish() override;
  Refusal explain(const HttpReply &reply, std::string_view body) override;
  int64_t progress() const override { return reached - begin; }

  bool isRing() const { return end == kEndOfObject; }
  void acceptPart(const HttpReply &reply);
  void acceptWhole(const HttpReply &reply);
  void acceptNothing(const HttpReply &reply);
  bool isComplete() const;

  RemoteObject &object;

  // Only the client's thread uses these.
  /// Where in the object the next byte of the reply lies.
  int64_t replyOffset = 0;
  /// Where the reply stops, if it says.
  std::optional<int64_t> replyEnd;
  bool isWholeObject = false, isPastEnd = false;
  /// Set while the object's status is being asked for, and then holds the reply.
  std::optional<std::string> statusBody;

  // The client's thread fills the buffer beyond `reached`, and the reader takes from before it.
  std::optional<Buffer> buffer;
  std::atomic<int64_t> reached, consumed;
  /// The mutex guards these two.
  int64_t awaited = kEndOfObject;
  bool isPaused = false;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_REMOTE_TRANSFER_H
