// Turns the values of an image or a mask into pictures of one size.

#ifndef PIPEC_CLI_VIEWS_PREVIEW_PICTURES_H
#define PIPEC_CLI_VIEWS_PREVIEW_PICTURES_H

#include "Views/Preview/Canvas.h"
#include "Views/Preview/Levels.h"

namespace pipec::cli {

/// Draws one field.
class Painter {
public:
  /// Throws Error. The fields must outlive it, and `boxes` may be null.
  Painter(const Field &field, const Field *boxes, const PreviewOptions &options);

  /// It is at most `width` by `height`, and empty if the sample has no such frame.
  Canvas paint(size_t sample, int64_t frame);

  /// As in `image: f32[3, 224, 224], CHW, from 0 to 1`. It counts what has been painted.
  std::string describe() const;
  /// As in `500x375`. Empty if all samples have one size.
  std::string describeSize(size_t sample) const;

  /// The most that any sample needs.
  int64_t frames = 0, width = 1, height = 1;

private:
  std::pair<int64_t, int64_t> scaledSize(const Geometry &image) const;
  Colour colourOf(const std::vector<double> &numbers, const Geometry &image, int64_t pixel);
  void outlineBoxes(Canvas &canvas, const Geometry &image, const Slice &corners) const;

  const Field &field;
  const Field *boxes;
  Levels levels;
  /// No picture is enlarged by more than `zoom`, or is longer than `side`.
  double zoom = 1;
  int64_t side = 0;
  bool sizesVary = false, omitsFrames = false;
  int64_t brokenPixels = 0;
};

} // namespace pipec::cli

#endif // PIPEC_CLI_VIEWS_PREVIEW_PICTURES_H
