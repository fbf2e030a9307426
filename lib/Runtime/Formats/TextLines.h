// Cuts text into lines.

#ifndef PIPEC_RUNTIME_FORMATS_TEXT_LINES_H
#define PIPEC_RUNTIME_FORMATS_TEXT_LINES_H

#include "Formats/Format.h"

namespace pipec::runtime {

/// What ends the lines of the text that starts here: '\n', or '\r' if its first 64 KiB have some
/// of those and no '\n'.
char findLineEnd(FrameInput &input);

/// A record is a line without its ending, and they are numbered from 1. A longer one than
/// `maxBytes` fails.
class LineFramer : public Framer {
public:
  /// With `skipsBlank`, a line of nothing but spaces and tabs is no record.
  LineFramer(FrameInput &input, int64_t maxBytes, bool skipsBlank = false);

  bool next(FrameInput &input, Record &record) override;
  bool recover(FrameInput &input) override;

private:
  void passLongLine(FrameInput &input, Record &record);
  /// False if the line goes on after `most` bytes.
  bool passLine(FrameInput &input, int64_t most) const;

  const char lineEnd;
  const int64_t maxBytes;
  const bool skipsBlank;
  bool isInLongLine = false;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_FORMATS_TEXT_LINES_H
