// Reads the headers of a tar file: v7, ustar, GNU and PAX.

#ifndef PIPEC_RUNTIME_FORMATS_TAR_H
#define PIPEC_RUNTIME_FORMATS_TAR_H

#include "Formats/FrameInput.h"

#include <optional>

namespace pipec::runtime {

constexpr int64_t kTarBlock = 512;

struct TarMember {
  enum class Kind {
    File,
    Link,
    Sparse,
    Other, ///< Such as a folder.
    End,   ///< A block of zeros.
  };

  /// From the end of its headers to the next member.
  int64_t extent() const { return (size + kTarBlock - 1) / kTarBlock * kTarBlock; }

  Kind kind = Kind::File;
  std::string name;
  int64_t size = 0;
  /// With those that extend it.
  int64_t headerBytes = kTarBlock;
};

/// Whether these bytes start with a header that has its checksum.
bool startsLikeTar(std::string_view head);

/// The member that starts here, without passing over anything, or none at the end of the file.
/// Throws Damage.
std::optional<TarMember> peekTarMember(FrameInput &input);

/// Passes over a run of blocks of zeros. Throws Damage, with one of them left, if it is not how
/// writers end an archive: members may then have been wiped.
void passTarEnd(FrameInput &input);

/// A member's path, cut at the first dot of its last part.
struct SampleName {
  std::string_view key, field;
};
/// None for a member that belongs to no sample: it is hidden, metadata, or has no dot.
std::optional<SampleName> splitSampleName(std::string_view path);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_FORMATS_TAR_H
