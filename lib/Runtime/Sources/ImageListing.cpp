// Walks a tree of images, through links and past junk.

#include "Sources/ImageListing.h"

#include "Core/Activity.h"
#include "Core/Messages.h"
#include "Core/WorkingFolder.h"
#include "Remote/Listing.h"
#include "Remote/Session.h"
#include "Sources/File.h"

#include <algorithm>
#include <dirent.h>
#include <map>
#include <memory>
#include <sys/stat.h>
#include <utility>

namespace pipec::runtime {
namespace {

/// Those that torchvision takes. A format that cannot be decoded is named then, not dropped now.
constexpr std::string_view kSuffixes[] = {".jpg", ".jpeg", ".png",  ".webp", ".bmp",
                                          ".ppm", ".pgm",  ".tiff", ".tif"};

/// Photos that it leaves out, and so does pipec, with a warning.
constexpr std::string_view kForeignSuffixes[] = {".heic", ".heif", ".avif", ".jxl",
                                                 ".gif",  ".jfif", ".jpe",  ".jp2"};

std::string suffixOf(std::string_view name) {
  return lowerCase(name.substr(std::min(name.size(), name.rfind('.'))));
}

bool isForeignName(std::string_view name) {
  return std::ranges::count(kForeignSuffixes, suffixOf(name)) > 0;
}

bool isHidden(std::string_view name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir";
}

std::string join(const std::string &folder, const std::string &name) {
  return folder + (folder.ends_with('/') ? "" : "/") + name;
}

using FolderId = std::pair<dev_t, ino_t>;

/// Names are sorted.
struct Folder {
  FolderId id;
  std::vector<std::string> subfolders;
  std::vector<std::string> images;
  /// Any of them may stand for a folder that is not mounted.
  std::vector<std::string> brokenLinks;
  std::vector<std::string> foreignImages;
};

Folder readFolder(int start, const std::string &path) {
  Activity::OnFile listing(path);
  auto cannot = [&](const char *action) {
    int reason = errno;
    return systemError(reason, fmt::format("cannot {} the folder '{}'", action, path));
  };
  auto closeStream = [](DIR *stream) { closedir(stream); };
  std::unique_ptr<DIR, decltype(closeStream)> stream(openFolderAt(start, path.c_str()));
  struct stat status = {};
  if (!stream || fstat(dirfd(stream.get()), &status) != 0)
    throw cannot("open");
  Folder folder{{status.st_dev, status.st_ino}};
  for (errno = 0; const dirent *entry = readdir(stream.get()); errno = 0) {
    Activity::noteProgress();
    if (isHidden(entry->d_name))
      continue;
    bool isFolder = entry->d_type == DT_DIR;
    if (entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN) {
      bool isThere = fstatat(dirfd(stream.get()), entry->d_name, &status, 0) == 0;
      isFolder = isThere && S_ISDIR(status.st_mode);
      // One that has the name of an image fails by that name when it is read.
      if (int reason = errno; !isThere && !isImageName(entry->d_name)) {
        if (reason != ENOENT && reason != ELOOP && reason != ENOTDIR)
          throw systemError(reason, fmt::format("cannot look at '{}'", join(path, entry->d_name)));
        folder.brokenLinks.push_back(join(path, entry->d_name));
      }
    }
    if (isFolder)
      folder.subfolders.emplace_back(entry->d_name);
    else if (isImageName(entry->d_name))
      folder.images.emplace_back(entry->d_name);
    else if (isForeignName(entry->d_name))
      folder.foreignImages.emplace_back(entry->d_name);
  }
  if (errno != 0)
    throw cannot("list");
  std::ranges::sort(folder.subfolders);
  std::ranges::sort(folder.images);
  std::ranges::sort(folder.brokenLinks);
  return folder;
}

/// Reads a remote tree ahead, a level at a time, and a local one as it is walked.
class Tree {
public:
  /// Of the root's subfolders only `classes` are wanted, if there are any.
  Tree(Context &context, const std::string &root,
       const std::optional<std::vector<std::string>> &classes)
      : start(startOfPaths(&context)) {
    if (!isRemotePath(root))
      return;
    auto isImage = [](const std::string &name) {
      return !isHidden(name) && (isImageName(name) || isForeignName(name));
    };
    std::vector<FolderQuery> level = {{join(root, ""), "", isImage}};
    for (bool isTop = true; !level.empty(); isTop = false) {
      std::vector<RemoteFolder> found = listFolders(Session::of(&context), level);
      std::vector<FolderQuery> below;
      for (size_t index = 0; index < level.size(); ++index) {
        auto &[images, subfolders] = found[index];
        std::erase_if(subfolders, isHidden);
        for (const std::string &name : subfolders)
          if (!isTop || !classes || std::ranges::count(*classes, name) > 0)
            below.push_back({level[index].url + name + "/", "", isImage});
        FolderId id(0, remote.size());
        Folder &folder = remote[level[index].url] = {id, std::move(subfolders)};
        for (std::string &name : images)
          (isImageName(name) ? folder.images : folder.foreignImages).push_back(std::move(name));
      }
      level = std::move(below);
    }
  }

  Folder take(const std::string &path) {
    Folder folder = remote.empty() ? readFolder(start, path) : std::move(remote.at(join(path, "")));
    brokenLinks.insert(brokenLinks.end(), folder.brokenLinks.begin(), folder.brokenLinks.end());
    for (const std::string &name : folder.foreignImages)
      ++foreignCounts[suffixOf(name)];
    return folder;
  }

  /// As in "3 .heic files", or empty.
  std::string describeForeign() const {
    std::string text;
    for (const auto &[suffix, count] : foreignCounts)
      text += (text.empty() ? "" : ", ") + withNoun(count, suffix + " file");
    return text;
  }

  // Of the folders that have been taken.
  std::vector<std::string> brokenLinks;
  std::map<std::string, int64_t> foreignCounts;

private:
  const int start;
  std::map<std::string, Folder> remote;
};

/// Collects the images of each folder, and follows no link back to a folder that it is in.
void walk(Tree &tree, const std::string &path, std::vector<FolderId> &ancestors,
          std::map<std::string, std::vector<std::string>> &images) {
  Folder folder = tree.take(path);
  if (std::ranges::count(ancestors, folder.id) > 0)
    return;
  images[path] = std::move(folder.images);
  ancestors.push_back(folder.id);
  for (const std::string &name : folder.subfolders)
    walk(tree, join(path, name), ancestors, images);
  ancestors.pop_back();
}

void addImages(ImageListing &listing, const std::string &folder,
               const std::vector<std::string> &names, int64_t label) {
  size_t bytes = 0;
  for (const std::string &name : names)
    bytes += folder.size() + name.size();
  char *next = listing.paths.emplace_back(std::make_unique<std::string>(bytes, '\0'))->data();
  for (const std::string &name : names) {
    char *end = std::ranges::copy(name, std::ranges::copy(folder, next).out).out;
    listing.images.push_back({{std::exchange(next, end), end}, label});
  }
}

/// Warns where names such as 0, 1, 10, 2 are not in the order of their numbers.
std::optional<std::string> checkNumericOrder(const std::vector<std::string> &classes) {
  if (!std::ranges::all_of(classes, [](const std::string &name) {
        return name.find_first_not_of("0123456789") == std::string::npos;
      }))
    return std::nullopt;
  auto number = [](std::string_view name) {
    name.remove_prefix(std::min(name.size(), name.find_first_not_of('0')));
    return std::pair(name.size(), name);
  };
  auto next = std::ranges::is_sorted_until(classes, {}, number);
  if (next == classes.end())
    return std::nullopt;
  return fmt::format("the class folders are numbers but are sorted as text, so '{}' has the label "
                     "{} and '{}' the label {}; give `classes` to set the order",
                     next[-1], next - classes.begin() - 1, *next, next - classes.begin());
}

} // namespace

bool isImageName(std::string_view name) {
  return std::ranges::count(kSuffixes, suffixOf(name)) > 0;
}

ImageListing listImages(Context &context, const std::string &root,
                        const std::optional<std::vector<std::string>> &classes) {
  Tree tree(context, root, classes);
  Folder top = tree.take(root);
  if (!classes && !top.brokenLinks.empty())
    throw dataError(
        "the link '{}' leads nowhere; if it is a class, the labels after it would change, "
        "so mend it, remove it or give `classes`",
        top.brokenLinks[0]);
  ImageListing listing{classes.value_or(top.subfolders)};
  std::vector<std::string> emptyClasses;
  std::vector<FolderId> ancestors = {top.id};
  for (int64_t label = 0; label < std::ssize(listing.classes); ++label) {
    const std::string &name = listing.classes[label];
    std::map<std::string, std::vector<std::string>> found;
    if (std::ranges::binary_search(top.subfolders, name))
      walk(tree, join(root, name), ancestors, found);
    size_t before = listing.images.size();
    for (const auto &[folder, files] : found)
      addImages(listing, join(folder, ""), files, label);
    if (listing.images.size() == before)
      emptyClasses.push_back(name);
  }

  std::string foreign = tree.describeForeign();
  if (listing.images.empty()) {
    if (classes)
      throw dataError("the folder '{}' has no images of the classes {}; its subfolders are {}",
                      root, quotedList(*classes), quotedList(top.subfolders));
    if (!top.images.empty())
      throw dataError(
          "the folder '{}' has images, but none in a subfolder; image_folder needs one "
          "subfolder for each class, and files(\"FOLDER/*\") reads images with no labels",
          root);
    throw dataError("the folder '{}' has no images; image_folder needs one subfolder for each "
                    "class, with files such as .jpg or .png{}",
                    root, foreign.empty() ? "" : ", and does not take its " + foreign);
  }

  std::vector<std::string> &warnings = listing.warnings;
  if (std::optional<std::string> warning = checkNumericOrder(top.subfolders); warning && !classes)
    warnings.push_back(*warning);
  if (!emptyClasses.empty())
    warnings.push_back(fmt::format("these classes have labels but no images in '{}': {}", root,
                                   quotedList(emptyClasses)));
  if (!tree.brokenLinks.empty())
    warnings.push_back("these links lead nowhere, and are left out: " +
                       quotedList(tree.brokenLinks));
  if (!foreign.empty())
    warnings.push_back(fmt::format(
        "image_folder does not take these endings, and leaves out of '{}': {}", root, foreign));
  if (!top.images.empty())
    warnings.push_back(fmt::format("these images in '{}' are in no class folder, and are left "
                                   "out: {}",
                                   root, quotedList(top.images)));
  return listing;
}

} // namespace pipec::runtime
