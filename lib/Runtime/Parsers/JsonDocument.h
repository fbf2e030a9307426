// Parses JSON as Python writes it, which simdjson alone refuses: with NaN, Infinity and -Infinity,
// and with integers of any size.

#ifndef PIPEC_RUNTIME_PARSERS_JSON_DOCUMENT_H
#define PIPEC_RUNTIME_PARSERS_JSON_DOCUMENT_H

#include "Core/BufferPool.h"

#include <simdjson.h>

#include <optional>

namespace pipec::runtime {

/// Keeps its buffers from one text to the next. For one thread at a time.
class JsonDocument {
public:
  /// The result lasts until the next call. Throws Error, also if the tree would not fit the pool's
  /// budget.
  simdjson::dom::element parse(std::string_view text, int64_t maxNesting, const BufferPool &pool);
  /// One huge text should not keep its buffers for good. Ends the life of the result.
  void trim();

  /// The spelling of a number that simdjson cannot hold, and that stands in the tree as a string.
  std::optional<std::string_view> wideNumber(simdjson::dom::element value) const;

  /// What a key, or a string that is no such number, stands for.
  std::string_view text(std::string_view stored) const {
    return stored.substr(isMarked && stored.starts_with('\0') ? 1 : 0);
  }

private:
  simdjson::error_code parseBuffer(size_t depth, simdjson::dom::element &root);

  simdjson::dom::parser parser;
  std::string buffer;
  /// Whether wide numbers were made strings that start with a NUL. A string that did so already has
  /// then gained a second.
  bool isMarked = false;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_PARSERS_JSON_DOCUMENT_H
