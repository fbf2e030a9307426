// An explanation as text: the two pipelines side by side, the rewrites, the memory and resuming.

#include "Views/Explain/Forms.h"
#include "Views/Text.h"
#include "pipec/Support/Numerals.h"

#include <fmt/format.h>

#include <algorithm>

namespace pipec::cli {
namespace {

using Lines = std::vector<std::string>;
using Stages = std::vector<ExplainedStage>;

constexpr size_t kNumberWidth = 5, kCallWidth = 28, kLineWidth = 5, kSizeWidth = 11;
constexpr size_t kSideWidth = kNumberWidth + kCallWidth + kLineWidth + kSizeWidth;
constexpr size_t kMostLinesOfType = 4;
constexpr int kDeepestIndent = 4;

std::string formatHeading(std::string_view number, std::string_view call, std::string_view line,
                          std::string_view size) {
  return alignRight(number, kNumberWidth) + alignLeft(keepStart(call, kCallWidth), kCallWidth) +
         alignRight(line, kLineWidth) + alignRight(size, kSizeWidth);
}

/// A stage's type and length are left out where they are those of the stage above.
Lines formatStage(const Stages &stages, size_t index, const std::string &mainFile) {
  const ExplainedStage &stage = stages[index];
  std::string indent(2 * std::min(stage.depth, kDeepestIndent), ' ');
  bool fits = indent.size() + widthOf(spellCall(stage)) <= kCallWidth;
  Lines lines = {formatHeading(
      fmt::format("{}. ", index + 1), indent + (fits ? spellCall(stage) : stage.name),
      std::to_string(stage.place.line), stage.bytes ? spellBytes(*stage.bytes) : "?")};
  indent.append(kNumberWidth + 2, ' ');
  auto add = [&](std::string_view text) {
    for (const std::string &line : wrap(text, kSideWidth - indent.size(), kMostLinesOfType))
      lines.push_back(indent + line);
  };

  if (!fits && !stage.arguments.empty())
    add("(" + stage.arguments + ")");
  if (stage.place.file != mainFile && !stage.place.file.empty())
    add("in " + keepEnd(stage.place.file, kCallWidth));
  size_t above = index - 1;
  while (above < index && stages[above].depth > stage.depth)
    --above;
  bool follows = stage.inputs == std::vector{above};
  if (!follows && !stage.inputs.empty()) {
    std::vector<size_t> numbers = stage.inputs;
    std::ranges::for_each(numbers, [](size_t &number) { ++number; });
    add(fmt::format("of {}", fmt::join(numbers, ", ")));
  }
  if (!follows || stages[above].elementType != stage.elementType)
    add(stage.elementType);
  if (stage.length != (follows ? stages[above].length : std::nullopt))
    add((stage.length ? withCommas(*stage.length) : "?") +
        (stage.length == 1 ? " element" : " elements"));
  add(describeRunning(stage));
  if (index + 1 < stages.size() && stages[index + 1].depth > stage.depth)
    add("for each element:");
  return lines;
}

/// Lines up the longest sequence of stages that both have, and marks the others as `sdiff` does.
void appendSideBySide(std::string &out, const Explanation &explanation) {
  const Stages &written = explanation.written, &run = explanation.run;
  auto isSame = [&](size_t left, size_t right) {
    return left < written.size() && right < run.size() && written[left].name == run[right].name &&
           written[left].place == run[right].place;
  };
  std::vector common(written.size() + 1, std::vector<int>(run.size() + 1));
  for (size_t left = written.size(); left-- > 0;)
    for (size_t right = run.size(); right-- > 0;)
      common[left][right] = isSame(left, right)
                                ? common[left + 1][right + 1] + 1
                                : std::max(common[left + 1][right], common[left][right + 1]);

  auto appendRow = [&](Lines left, char mark, Lines right) {
    size_t height = std::max(left.size(), right.size());
    left.resize(height);
    right.resize(height);
    for (size_t line = 0; line < height; ++line)
      appendLine(out, fmt::format("{} {}{}", alignLeft(left[line], kSideWidth),
                                  line == 0 ? mark : '|', right[line]));
  };
  appendRow({formatHeading("", "As written", "line", "size")}, '|',
            {formatHeading("", "As run", "line", "size")});
  auto format = [&](const Stages &stages, size_t &next) {
    return formatStage(stages, next++, explanation.place.file);
  };
  for (size_t left = 0, right = 0; left < written.size() || right < run.size();) {
    if (isSame(left, right))
      appendRow(format(written, left), '|', format(run, right));
    else if (left < written.size() && common[left + 1][right] == common[left][right])
      appendRow(format(written, left), '<', {});
    else
      appendRow({}, '>', format(run, right));
  }
}

/// What is said of several words of one line is said once.
void appendDecisionsOfLine(std::string &out, std::span<const Decision> decisions) {
  const Decision &first = decisions.front();
  out += fmt::format("  {}:{}: {}\n", first.place.file, first.place.line, first.sourceLine);
  std::vector<std::pair<const Decision *, Lines>> groups;
  for (const Decision &decision : decisions) {
    auto group = std::ranges::find_if(groups, [&](const auto &other) {
      return other.first->text == decision.text && other.first->pass == decision.pass;
    });
    (group == groups.end() ? groups.emplace_back(&decision, Lines()) : *group)
        .second.push_back(decision.subject);
  }
  for (const auto &[decision, subjects] : groups)
    out += fmt::format("    {:<8} {}: {} [{}]\n", decision->isRefusal ? "refused" : "done",
                       fmt::join(subjects, ", "), decision->text, decision->pass);
}

void appendDecisions(std::string &out, std::span<const Decision> decisions) {
  out += decisions.empty() ? "\nRewrites\n  None.\n" : "\nRewrites\n";
  while (!decisions.empty()) {
    const SourcePlace &place = decisions.front().place;
    auto end = std::ranges::find_if(decisions, [&](const Decision &other) {
      return other.place.line != place.line || other.place.file != place.file;
    });
    appendDecisionsOfLine(out, {decisions.begin(), end});
    decisions = {end, decisions.end()};
  }
}

/// One line for each stage of which `describe` says anything.
template <typename Describe>
void appendNotes(std::string &out, const Stages &stages, Describe describe) {
  size_t width = 0;
  for (const ExplainedStage &stage : stages)
    width = std::max(width, describe(stage).empty() ? 0 : stage.name.size());
  for (size_t index = 0; index < stages.size(); ++index)
    if (std::string note = describe(stages[index]); !note.empty())
      out += fmt::format("{:>3}. {:<{}}  {}\n", index + 1, stages[index].name, width, note);
}

std::string describeHolding(const Holding &holding, const LoaderOptions &options) {
  using enum Holding::Budget;
  std::string text = "holds " + holding.what;
  std::optional<int64_t> budget = holding.budget == Own      ? holding.capacity
                                  : holding.budget == Caches ? options.cacheMemory
                                                             : options.memory;
  if (holding.budget == Own)
    text += fmt::format(" in a budget of its own, {}", spellBytes(holding.capacity));

  int64_t total = 0;
  if (holding.count && holding.bytesEach &&
      !__builtin_mul_overflow(*holding.count, *holding.bytesEach, &total)) {
    text += ": ";
    if (holding.count != 1)
      text += fmt::format("{} x {} = ", withCommas(*holding.count), spellBytes(*holding.bytesEach));
    text += spellBytes(total) + (budget && total > *budget ? ", which exceeds the budget" : "");
  } else if (holding.bytesEach) {
    text += fmt::format(": {} each", spellBytes(*holding.bytesEach));
  } else if (holding.count > 1) {
    text += fmt::format(": {} elements", withCommas(*holding.count));
  }
  return text;
}

void appendMemory(std::string &out, const Stages &stages, const LoaderOptions &options) {
  out += fmt::format("\nMemory\n  Buffers draw on --memory: {}.\n",
                     options.memory ? spellBytes(*options.memory)
                                    : "a quarter of the available memory");
  if (std::ranges::any_of(stages, [](const ExplainedStage &stage) {
        return stage.holding && stage.holding->budget == Holding::Budget::Caches;
      }))
    out += fmt::format("  Caches draw on --cache-memory: {}.\n",
                       options.cacheMemory ? spellBytes(*options.cacheMemory)
                                           : "half of the available memory");
  appendNotes(out, stages, [&](const ExplainedStage &stage) {
    return stage.holding ? describeHolding(*stage.holding, options) : "";
  });
}

} // namespace

std::string formatListing(const Explanation &explanation, const LoaderOptions &options) {
  std::string out = fmt::format("pipeline {}({})\n\n", explanation.name, explanation.parameters);
  appendSideBySide(out, explanation);
  appendDecisions(out, explanation.decisions);
  appendMemory(out, explanation.run, options);
  out += fmt::format("\nResuming\n  {}\n  {}\n", explanation.resumeCost, explanation.resumeChanges);
  appendNotes(out, explanation.run, [](const ExplainedStage &stage) { return stage.resume; });
  return out;
}

} // namespace pipec::cli
