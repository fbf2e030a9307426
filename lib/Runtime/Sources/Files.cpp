// The sources `files` and `list_files`.

#include "Core/Activity.h"
#include "Core/Messages.h"
#include "Core/Secrets.h"
#include "Sources/Listed.h"
#include "Sources/Paths.h"
#include "Sources/ReadAhead.h"

namespace pipec::runtime {
namespace {

struct Match {
  std::string path;
  /// Where the part below the pattern's fixed folders begins, in the path's lasting name.
  size_t nameStart = 0;
  /// Null unless the path is a URL with secrets.
  struct Names {
    std::string shown, lasting;
  };
  std::unique_ptr<Names> names;

  const std::string &shownPath() const { return names ? names->shown : path; }
  std::string_view name() const {
    return std::string_view(names ? names->lasting : path).substr(nameStart);
  }
};

/// A plain path has no root. Its name keeps its own folder, which tells `cat/1.jpg` from
/// `dog/1.jpg`, and nothing above, so that the data can move.
size_t findFolderStart(const std::string &path) {
  size_t slash = path.rfind('/');
  return slash == std::string::npos || slash == 0 ? 0 : slash - 1;
}

std::vector<Match> findMatches(Context &context, const std::vector<std::string> &patterns) {
  std::vector<Match> matches;
  std::vector<std::vector<std::string>> groups = matchPaths(&context, patterns);
  for (size_t group = 0; group < groups.size(); ++group) {
    std::string pattern = lastingName(patterns[group]);
    for (std::string &path : groups[group]) {
      Match &match = matches.emplace_back(Match{std::move(path)});
      if (isRemotePath(match.path) && publicName(match.path) != match.path)
        match.names = std::make_unique<Match::Names>(
            Match::Names{publicName(match.path), lastingName(match.path)});
      std::string_view whole = match.name();
      size_t rootEnd = whole == pattern ? findFolderStart(pattern) : pattern.find_first_of("*?[{");
      match.nameStart = whole.rfind('/', rootEnd) + 1;
    }
  }
  return matches;
}

/// An element's handle is its index among the matches.
class Files final : public SourceStage, public ReadsAhead {
public:
  Files(Scope &scope, const StagePlan &plan, Marks wanted)
      : SourceStage(scope), plan(plan),
        matches(std::make_shared<std::vector<Match>>(
            findMatches(context, Arguments(scope.values, plan).strings("path")))) {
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
        // What `list_files` yields is there to be opened.
        const Match &match = (*matches)[request.position(row)];
        const std::string &path = plan.name == "files" ? match.shownPath() : match.path;
        fields.back().cells<PipecString>()[row] = {path.data(), std::ssize(path)};
      }
    }
    return makeChunk(request, rows, std::move(fields), handles);
  }

  std::string describe(int64_t handle) const override {
    return fmt::format("'{}'", (*matches)[handle].shownPath());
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

  bool isRemote() const override {
    return std::ranges::any_of(*matches, isRemotePath, &Match::path);
  }

  void announce(std::span<const int64_t> handles, ReadAhead &ranges) const override {
    for (int64_t handle : handles)
      ranges.add(pathOf(handle), 0, INT64_MAX);
  }

private:
  const std::string &pathOf(int64_t handle) const { return (*matches)[handle].path; }

  std::string_view nameOf(int64_t handle) const override { return (*matches)[handle].name(); }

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
    File file(context, path);
    if (file.size() > context.pool->budget())
      throw context.pool->overBudget(fmt::format("'{}'", file.path()), file.size());
    auto *data = reinterpret_cast<char *>(target.arena.allocate(file.size(), 1));
    target.cells[row] = {data, file.read(0, data, file.size())};
    ++context.counters.filesRead;
    context.counters.bytesRead += target.cells[row].size;
  } catch (const Error &error) {
    target.chunk.fail(row, makeFailure(located(error, location)));
  }
}

} // namespace pipec::runtime
