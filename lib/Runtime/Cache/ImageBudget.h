// Chooses the form in which the caches in memory hold each image.

#ifndef PIPEC_RUNTIME_CACHE_IMAGE_BUDGET_H
#define PIPEC_RUNTIME_CACHE_IMAGE_BUDGET_H

#include "Core/Scope.h"

namespace pipec::runtime {

/// A compressed image saves its read and a part of its decode, and pixels save the rest for several
/// times the memory. So every image is to be held compressed before any is held as pixels. The
/// choice is made once for each image, and changes nothing but speed. Any thread may call.
class ImageBudget {
public:
  enum class Choice : uint8_t { Pixels, Compressed, Neither };

  /// What each form of an image would take.
  struct Sizes {
    std::optional<int64_t> pixels; ///< Nothing if they are not an option.
    int64_t compressed = 0;
  };

  /// There is one for a loader, since its caches share their allowance.
  static ImageBudget &of(Context &context);

  /// `length` is that of the cache's input.
  void addCache(const Scope &scope, const StagePlan &plan, Allowance &shared,
                std::optional<int64_t> length);
  /// Each row of the cache at `location` has one more image.
  void addImageField(const std::string &location);

  Choice choose(Sizes sizes);

private:
  /// The stages that one `cache()` of the program has become.
  struct Cache {
    /// How many different rows each will see, where that is known.
    std::map<const StagePlan *, std::optional<int64_t>> rows;
    int64_t imageFields = 0;
  };

  std::optional<double> countExpectedImages() const;
  int64_t findReserve() const;
  int64_t findRoom() const;

  std::mutex mutex;
  std::map<std::string, Cache> caches;
  Allowance *allowance = nullptr;
  const BufferPool *pool = nullptr;
  int64_t total = 0;
  /// The allowance is charged only when a row is kept, which is after many more have chosen.
  int64_t promised = 0;
  int64_t images = 0;
  int64_t compressedBytes = 0;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CACHE_IMAGE_BUDGET_H
