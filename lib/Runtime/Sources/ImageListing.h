// Finds the classes and the images in a folder.

#ifndef PIPEC_RUNTIME_SOURCES_IMAGE_LISTING_H
#define PIPEC_RUNTIME_SOURCES_IMAGE_LISTING_H

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace pipec::runtime {

class Context;

struct ImageListing {
  struct Image {
    std::string_view path;
    int64_t label = 0;
  };

  std::vector<std::string> classes;
  /// By label, then by folder, then by name, as in torchvision.
  std::deque<Image> images;
  /// The paths of each folder, end to end. There may be millions.
  std::vector<std::unique_ptr<std::string>> paths;
  std::vector<std::string> warnings;
};

bool isImageName(std::string_view name);

/// The classes are those given, else the sorted subfolders. Throws Error if there is no image.
ImageListing listImages(Context &context, const std::string &root,
                        const std::optional<std::vector<std::string>> &classes);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_SOURCES_IMAGE_LISTING_H
