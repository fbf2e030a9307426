// Groups the neighbouring members of a tar file that share a key into samples.

#ifndef PIPEC_RUNTIME_FORMATS_WEB_DATASET_H
#define PIPEC_RUNTIME_FORMATS_WEB_DATASET_H

#include "Formats/Format.h"

namespace pipec::runtime {

/// Every sample must have all of `fields`, each as in "jpg" or "jpg;png". Those that are `yielded`,
/// by their first names, are read; "key" is the sample's name.
std::shared_ptr<const Format> makeWebDatasetFormat(const std::vector<std::string> &fields,
                                                   const std::vector<std::string> &yielded,
                                                   int64_t maxBytes);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_FORMATS_WEB_DATASET_H
