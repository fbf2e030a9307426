// The TFRecord format: a length, its CRC, the data, and their CRC.

#ifndef PIPEC_RUNTIME_FORMATS_TF_RECORD_H
#define PIPEC_RUNTIME_FORMATS_TF_RECORD_H

#include "Formats/Format.h"

namespace pipec::runtime {

/// Whether these bytes start with a length and its CRC.
bool startsLikeTfRecord(std::string_view head);

/// A record's piece must go through `unwrap`. One that is longer than `maxBytes` fails.
std::shared_ptr<const Format> makeTfRecordFormat(int64_t maxBytes);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_FORMATS_TF_RECORD_H
