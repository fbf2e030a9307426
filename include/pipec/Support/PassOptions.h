// Decides which passes run. This header needs neither MLIR nor LLVM.

#ifndef PIPEC_SUPPORT_PASSOPTIONS_H
#define PIPEC_SUPPORT_PASSOPTIONS_H

#include <algorithm>
#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>

namespace pipec {

/// The passes that only make a program faster, in the order in which they first run. -O0 runs none
/// of them, and every other pass always runs.
inline constexpr auto kOptionalPasses = std::to_array<std::string_view>({
    "pipe-simplify",
    "pipe-sink-maps",
    "pipe-push-filters",
    "pipe-fuse-maps",
    "pipe-eliminate-dead-fields",
    "pipe-hoist-cache",
    "pipe-push-crop",
    "pipe-hold-images",
    "pipe-fuse-map-batch",
    "pipe-place-on-device",
    "pipe-insert-prefetch",
    "kernel-build-pads",
    "kernel-fuse-loops",
    "kernel-replace-divisions",
    "kernel-vectorize",
});

inline bool isOptionalPass(std::string_view name) {
  return std::ranges::find(kOptionalPasses, name) != kOptionalPasses.end();
}

struct PassOptions {
  bool optimize = true;
  /// The budget of a cache that the compiler may place itself. Zero places none.
  int64_t autoCacheBytes = 0;
  /// Whether passes may change values. None does without `optimize`.
  bool approximate = false;
  /// Some of `kOptionalPasses`.
  std::set<std::string, std::less<>> disabledPasses;

  bool runs(std::string_view pass) const {
    return !isOptionalPass(pass) || (optimize && !disabledPasses.contains(pass));
  }
};

} // namespace pipec

#endif // PIPEC_SUPPORT_PASSOPTIONS_H
