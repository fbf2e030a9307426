// Reads a file of records in each of the ways that the runtime has.

#ifndef PIPEC_TEST_FUZZ_READING_H
#define PIPEC_TEST_FUZZ_READING_H

#include "Core/Type.h"
#include "Formats/Format.h"

namespace pipec::fuzz {

/// Requires the same records, values and faults when the bytes come at once, in small pieces, after
/// a resume, and through an index. `fields` are those that the format's parser writes. Returns
/// whether a record was sound.
bool checkReading(const runtime::Format &format, std::span<const runtime::Type> fields,
                  std::string_view bytes);

} // namespace pipec::fuzz

#endif // PIPEC_TEST_FUZZ_READING_H
