// Tells what each field of the samples is: an image, its mask or boxes, a label, or something else.

#ifndef PIPEC_CLI_VIEWS_PREVIEW_FIELDS_H
#define PIPEC_CLI_VIEWS_PREVIEW_FIELDS_H

#include "Views/Preview/Samples.h"
#include "pipec/Cli/Views.h"

namespace pipec::cli {

struct Field : Column {
  enum class Role { Other, Image, Mask, Boxes, Label };

  Role role = Role::Other;
  /// Of an image or a mask. Any axes before these count frames.
  ImageLayout layout = ImageLayout::Hwc;

  bool isDrawn() const { return role == Role::Image || role == Role::Mask; }
};

/// Where the pixels of a field's value lie.
struct Geometry {
  Geometry(const Slice &value, ImageLayout layout);

  /// Of a number within its frame.
  int64_t offset(int64_t pixel, int64_t channel) const {
    return isPlanar ? channel * height * width + pixel : pixel * channels + channel;
  }
  int64_t channelAt(int64_t offset) const {
    return (isPlanar ? offset / (height * width) : offset) % channels;
  }

  int64_t frames = 1, height = 0, width = 0, channels = 1;
  bool isPlanar = false;
};

/// Throws Error if the options name a field that is missing, or that cannot be drawn.
std::vector<Field> classifyFields(const std::vector<Column> &columns,
                                  const PreviewOptions &options);

} // namespace pipec::cli

#endif // PIPEC_CLI_VIEWS_PREVIEW_FIELDS_H
