// The source `text_lines`.

#include "Formats/TextLines.h"

#include "Core/Messages.h"
#include "Formats/Reader.h"

#include <utility>

namespace pipec::runtime {
namespace {

struct LineFormat final : Format {
  explicit LineFormat(int64_t maxBytes) : maxBytes(maxBytes) {
    signature = fmt::format("lines 2 {}", maxBytes);
    unit = "line";
    encoding.isText = true;
  }

  std::unique_ptr<Framer> open(FrameInput &input) const override {
    return std::make_unique<LineFramer>(input, maxBytes);
  }

  const int64_t maxBytes;
};

} // namespace

char findLineEnd(FrameInput &input) {
  for (int64_t bytes : {2 << 10, 64 << 10})
    if (input.sample(bytes).find('\n') != std::string_view::npos)
      return '\n';
  // The last may be the first half of a CRLF.
  return input.sample((64 << 10) - 1).find('\r') == std::string_view::npos ? '\n' : '\r';
}

LineFramer::LineFramer(FrameInput &input, int64_t maxBytes, bool skipsBlank)
    : lineEnd(findLineEnd(input)), maxBytes(maxBytes), skipsBlank(skipsBlank) {
  number = 1;
}

bool LineFramer::next(FrameInput &input, Record &record) {
  for (;; ++number) {
    std::string_view bytes = input.peek(1);
    if (bytes.empty())
      return false;
    size_t end = bytes.find(lineEnd);
    for (size_t seen = 0; end == std::string_view::npos && bytes.size() > seen &&
                          std::ssize(bytes) - 1 <= maxBytes;) {
      seen = bytes.size();
      bytes = input.peek(std::ssize(bytes) + 1);
      end = bytes.find(lineEnd, seen);
    }
    std::string_view line = bytes.substr(0, end);
    int64_t extent = std::ssize(line) + (end != std::string_view::npos);
    if (line.ends_with('\r'))
      line.remove_suffix(1);

    if (std::ssize(line) > maxBytes) {
      passLongLine(input, record);
    } else if (skipsBlank && line.find_first_not_of(" \t\r") == std::string_view::npos) {
      input.skip(extent);
      continue;
    } else {
      record.pieces[0] = input.take(extent);
      record.pieces[0].size = std::ssize(line);
    }
    record.number = number++;
    return true;
  }
}

void LineFramer::passLongLine(FrameInput &input, Record &record) {
  record.fault =
      fmt::format("it is longer than the limit of {}; see --max-line", spellBytes(maxBytes));
  isInLongLine = !passLine(input, saturatingSum(maxBytes, kMostExcessBytes));
  if (isInLongLine)
    throw Damage(record.fault);
}

bool LineFramer::passLine(FrameInput &input, int64_t most) const {
  for (std::string_view bytes = input.peek(1); !bytes.empty(); bytes = input.peek(1)) {
    if (most == 0)
      return false;
    size_t end = bytes.substr(0, most).find(lineEnd);
    most -= input.skip(end == std::string_view::npos ? std::min(std::ssize(bytes), most) : end + 1);
    if (end != std::string_view::npos)
      break;
  }
  return true;
}

bool LineFramer::recover(FrameInput &input) {
  return std::exchange(isInLongLine, false) && passLine(input, INT64_MAX);
}

StagePtr openTextLines(Builder &builder, const StagePlan &plan, Demand demand) {
  return openReader(builder, plan, demand,
                    std::make_shared<LineFormat>(builder.context.options.maxLineBytes));
}

} // namespace pipec::runtime
