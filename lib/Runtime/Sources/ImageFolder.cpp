// The source `image_folder`.

#include "Core/Activity.h"
#include "Core/Messages.h"
#include "Sources/ImageListing.h"
#include "Sources/Listed.h"
#include "Sources/ReadAhead.h"
#include "Sources/Sources.h"

namespace pipec::runtime {
namespace {

/// An element's handle is its index in the listing.
class ImageFolder final : public SourceStage, public ReadsAhead {
public:
  ImageFolder(Scope &scope, const StagePlan &plan, Marks wanted) : SourceStage(scope), plan(plan) {
    Arguments arguments(scope.values, plan);
    std::optional<std::vector<std::string>> classes;
    if (arguments.has("classes")) {
      classes = arguments.strings("classes");
      std::vector<std::string> sorted = *classes;
      std::ranges::sort(sorted);
      if (auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end())
        throw arguments.invalid("classes", fmt::format("names '{}' twice", *twice));
    }
    std::string root = arguments.strings("root").at(0);
    rootLength = root.find_last_not_of('/') + 1;
    listing = std::make_shared<ImageListing>(listImages(context, root, classes));
    for (const std::string &warning : listing->warnings)
      context.warn(plan.location, warning);
    scope.keep(listing);
    scope.noteData([this] { return describeData(); });
    if (!scope.isNested() && context.classes.empty())
      context.classes = listing->classes;

    std::vector<ColumnSpec> fields;
    for (const FieldPlan &field : plan.fields) {
      if (field.name != "data" && field.name != "path" && field.name != "label")
        throw dataError("the plan asks image_folder for a field '{}'", field.name);
      fields.push_back(field.name == "data" ? ColumnSpec::pointingTo(*this)
                                            : ColumnSpec::of(field.type));
    }
    setFields(std::move(fields), wanted, /*hasNames=*/true);
    outputTraits = {.length = std::ssize(listing->images), .isAddressable = true};
  }

  ChunkPtr pull(const Request &request) override {
    int64_t rows = request.rowsWithin(*traits().length);
    Column handles = positionsOf(request, rows);
    std::vector<Column> fields;
    for (const ColumnSpec &spec : schema().fields()) {
      if (spec.source) {
        fields.push_back(handles);
        continue;
      }
      Column &column = fields.emplace_back(Column::allocate(*context.pool, spec, rows));
      for (int64_t row = 0; row < rows; ++row) {
        const ImageListing::Image &image = listing->images[request.position(row)];
        if (spec.type.scalar == ScalarType::String)
          column.cells<PipecString>()[row] = {image.path.data(),
                                              static_cast<int64_t>(image.path.size())};
        else
          column.cells<int64_t>()[row] = image.label;
      }
    }
    return makeChunk(request, rows, std::move(fields), handles);
  }

  std::string describe(int64_t handle) const override {
    return fmt::format("'{}'", listing->images[handle].path);
  }

  void read(const int64_t *handles, int64_t begin, int64_t end,
            const ReadTarget &target) const override {
    Activity activity(context, &plan);
    for (int64_t row = begin; row < end; ++row)
      readWholeFile(context, pathOf(handles[row]), plan.location, target, row);
  }

  int64_t referenceCount() const override { return *traits().length; }

  /// Few, so that slow files are read side by side.
  int64_t readGrain() const override { return 4; }

  bool isRemote() const override { return isRemotePath(pathOf(0)); }

  void announce(std::span<const int64_t> handles, ReadAhead &ranges) const override {
    for (int64_t handle : handles)
      ranges.add(pathOf(handle), 0, INT64_MAX);
  }

private:
  std::string pathOf(int64_t handle) const { return std::string(listing->images[handle].path); }

  std::string_view nameOf(int64_t handle) const override {
    std::string_view path = listing->images[handle].path;
    return path.substr(path.find_first_not_of('/', rootLength));
  }

  DataSet describeData() const {
    size_t images = listing->images.size(), classes = listing->classes.size();
    DataSet data{fmt::format("{} image{} in {} class{}", images, images == 1 ? "" : "s", classes,
                             classes == 1 ? "" : "es")};
    for (int64_t image = 0; image < std::ssize(listing->images); ++image)
      data.hash +=
          nameHash(fmt::format("{} {} {}", image, listing->images[image].label, nameOf(image)));
    return data;
  }

  size_t rootLength = 0;
  const StagePlan &plan;
  std::shared_ptr<const ImageListing> listing;
};

} // namespace

StagePtr openImageFolder(Scope &scope, const StagePlan &plan, Marks wanted) {
  return std::make_unique<ImageFolder>(scope, plan, wanted);
}

} // namespace pipec::runtime
