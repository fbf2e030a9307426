// The sources `files` and `list_files`.

#include "Core/Messages.h"
#include "Sources/File.h"
#include "Sources/Listed.h"
#include "Sources/Paths.h"

namespace pipec::runtime {
namespace {

struct Match {
  std::string path;
  /// Where the part below the pattern's fixed folders begins.
  size_t nameStart = 0;
};

/// A plain path has no root. Its name keeps its own folder, which tells `cat/1.jpg` from
/// `dog/1.jpg`, and nothing above, so that the data can move.
size_t findFolderStart(const std::string &path) {
  size_t slash = path.rfind('/');
  return slash == std::string::npos || slash == 0 ? 0 : slash - 1;
}

std::vector<Match> findMatches(const std::vector<std::string> &patterns) {
  std::vector<Match> matches;
  for (const std::string &pattern : patterns) {
    for (std::string &path : expandPaths({pattern})) {
      size_t rootEnd = path == pattern ? findFolderStart(path) : pattern.find_first_of("*?[{");
      size_t nameStart = path.rfind('/', rootEnd) + 1;
      matches.push_back({std::move(path), nameStart});
    }
  }
  return matches;
}

/// An element's handle is its index among the matches.
class Files final : public SourceStage {
public:
  Files(Scope &scope, const StagePlan &plan, Marks wanted)
      : SourceStage(scope), plan(plan), matches(std::make_shared<std::vector<Match>>(findMatches(
                                            Arguments(scope.values, plan).strings("path")))) {
    scope.keep(matches);
    scope.noteData([this] { return describeData(); });
    std::vector<ColumnSpec> fields;
    for (const FieldPlan &field : plan.fields) {
      bool isData = plan.name == "files" && field.name == "data";
      fields.push_back(isData ? ColumnSpec::pointingTo(*this)
                              : ColumnSpec::of({ScalarType::String}));
    }
    setFields(std::move(fields), wanted, /*hasNames=*/true);
    outputTraits = {.length = std::ssize(*matches), .isAddressable = true};
  }

  ChunkPtr pull(const Request &request) override {
    int64_t rows = request.rowsWithin(*traits().length);
    Column handles = positionsOf(request, rows);
    std::vector<Column> fields;
    for (const ColumnSpec &spec : schema().fields()) {
      fields.push_back(spec.source ? handles : Column::allocate(*context.pool, spec, rows));
      for (int64_t row = 0; row < rows && !spec.source; ++row) {
        const std::string &path = pathOf(request.position(row));
        fields.back().cells<PipecString>()[row] = {path.data(), std::ssize(path)};
      }
    }
    return makeChunk(request, rows, std::move(fields), handles);
  }

  std::string describe(int64_t handle) const override {
    return fmt::format("'{}'", pathOf(handle));
  }

  void read(const int64_t *handles, int64_t begin, int64_t end,
            const ReadTarget &target) const override {
    for (int64_t row = begin; row < end; ++row)
      readWholeFile(context, pathOf(handles[row]), plan.location, target, row);
  }

  /// Few, so that slow files are read side by side.
  int64_t readGrain() const override { return 4; }

private:
  const std::string &pathOf(int64_t handle) const { return (*matches)[handle].path; }

  std::string_view nameOf(int64_t handle) const override {
    return std::string_view(pathOf(handle)).substr((*matches)[handle].nameStart);
  }

  DataSet describeData() const {
    DataSet data{fmt::format("{} files", matches->size())};
    for (int64_t file = 0; file < std::ssize(*matches); ++file)
      data.hash += nameHash(fmt::format("{} {}", file, nameOf(file)));
    return data;
  }

  const StagePlan &plan;
  const std::shared_ptr<const std::vector<Match>> matches;
};

} // namespace

StagePtr openFiles(Scope &scope, const StagePlan &plan, Marks wanted) {
  return std::make_unique<Files>(scope, plan, wanted);
}

void readWholeFile(Context &context, const std::string &path, const std::string &location,
                   const ReadTarget &target, int64_t row) {
  try {
    File file(path);
    if (file.size() > context.pool->budget())
      throw context.pool->overBudget(fmt::format("'{}'", path), file.size());
    auto *data = reinterpret_cast<char *>(target.arena.allocate(file.size(), 1));
    target.cells[row] = {data, file.read(0, data, file.size())};
    ++context.counters.filesRead;
    context.counters.bytesRead += target.cells[row].size;
  } catch (const Error &error) {
    target.chunk.fail(row, makeFailure(located(error, location)));
  }
}

} // namespace pipec::runtime
