// The words of a text file, numbered by their lines.

#ifndef PIPEC_RUNTIME_FORMATS_VOCABULARY_H
#define PIPEC_RUNTIME_FORMATS_VOCABULARY_H

#include "Parsers/KeyTable.h"

namespace pipec::runtime {

class Context;

class Vocabulary {
public:
  /// A loader reads each file once, and keeps it to its end. Warnings are put at `location`. Throws
  /// Error. Any thread may call it.
  static const Vocabulary &load(Context &context, const std::string &path,
                                const std::string &location);

  /// From 0, or KeyTable::kAbsent.
  int32_t find(std::string_view word) const { return words.find(word); }

  /// Of the words in their order, however the file spells them.
  uint64_t hash() const { return wordHash; }

private:
  Vocabulary(Context &context, const std::string &path, const std::string &location);

  KeyTable words;
  uint64_t wordHash = 0;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_FORMATS_VOCABULARY_H
