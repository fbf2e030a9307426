// Gives an image its pixels only if the images still to come would all fit compressed.

#include "Cache/ImageBudget.h"

namespace pipec::runtime {
namespace {

/// For a row's slot and its other fields, at a guess.
constexpr int64_t kRowBytes = 256;
/// The images to come may be larger than those so far.
constexpr double kCaution = 1.05;
/// Where there is no telling how many are to come, this part is kept for them.
constexpr int64_t kBlindReserveDivisor = 4;

/// How many different rows reach a cache in all epochs, if one epoch has `length`.
std::optional<int64_t> countRows(const Scope &scope, const StagePlan &cache,
                                 std::optional<int64_t> length) {
  if (!length || scope.isNested() || cache.repeatDepth > 0)
    return std::nullopt;
  const std::vector<StagePlan> &stages = scope.context.plan.stages;
  bool isDealt = false;
  for (const StagePlan *stage = &cache; !stage->inputs.empty(); stage = &stages[stage->inputs[0]]) {
    isDealt |= stage->name == "distribute";
    // A rank is dealt other rows in each epoch.
    if (isDealt && stage->name == "shuffle")
      return saturatingProduct(*length, scope.context.options.world.value_or(1));
  }
  return length;
}

} // namespace

ImageBudget &ImageBudget::of(Context &context) {
  return context.shared<ImageBudget>(context.plan.stages.back());
}

void ImageBudget::addCache(const Scope &scope, const StagePlan &plan, Allowance &shared,
                           std::optional<int64_t> length) {
  std::lock_guard lock(mutex);
  caches[plan.location].rows[&plan] = countRows(scope, plan, length);
  if (!allowance) {
    allowance = &shared;
    pool = scope.context.pool.get();
    total = shared.remaining();
  }
}

void ImageBudget::addImageField(const std::string &location) {
  std::lock_guard lock(mutex);
  ++caches[location].imageFields;
}

std::optional<double> ImageBudget::countExpectedImages() const {
  double expected = 0;
  for (const auto &[location, cache] : caches) {
    if (cache.imageFields == 0)
      continue;
    for (const auto &[plan, rows] : cache.rows) {
      if (!rows)
        return std::nullopt;
      expected += static_cast<double>(*rows) * static_cast<double>(cache.imageFields) /
                  static_cast<double>(cache.rows.size());
    }
  }
  return expected;
}

int64_t ImageBudget::findReserve() const {
  auto seen = static_cast<double>(images);
  double toCome = countExpectedImages().value_or(0) - seen;
  if (toCome < 0)
    return total / kBlindReserveDivisor;
  double bytes = kCaution * toCome * static_cast<double>(compressedBytes) / seen;
  return bytes < static_cast<double>(total) ? static_cast<int64_t>(bytes) : total;
}

/// A row that was promised room may have been dropped since. Those that are still on their way lie
/// in the pool's buffers.
int64_t ImageBudget::findRoom() const {
  if (!allowance)
    return 0;
  int64_t left = allowance->remaining();
  return std::min(left, std::max(total - promised, left - pool->inUse()));
}

ImageBudget::Choice ImageBudget::choose(Sizes sizes) {
  int64_t pixels = saturatingSum(sizes.pixels.value_or(INT64_MAX), kRowBytes);
  int64_t compressed = std::min(sizes.compressed + kRowBytes, pixels);
  std::lock_guard lock(mutex);
  ++images;
  compressedBytes += compressed;
  int64_t left = findRoom();
  if (compressed > left)
    return Choice::Neither;
  bool takesPixels = sizes.pixels && (pixels == compressed || pixels <= left - findReserve());
  promised += takesPixels ? pixels : compressed;
  return takesPixels ? Choice::Pixels : Choice::Compressed;
}

} // namespace pipec::runtime
