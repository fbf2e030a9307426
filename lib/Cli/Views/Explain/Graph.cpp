// An explanation as a graph in Graphviz's DOT language: stages are nodes, and elements edges.

#include "Views/Explain/Forms.h"
#include "Views/Text.h"
#include "pipec/Support/Numerals.h"

#include <fmt/format.h>

#include <algorithm>

namespace pipec::cli {
namespace {

constexpr size_t kLabelWidth = 44, kMostLines = 4;

/// A quoted string that shows these texts, each wrapped. Graphviz would expand `\N` and `&amp;`.
std::string quote(std::initializer_list<std::string> texts, std::string_view margin = "") {
  std::string quoted = "\"";
  for (const std::string &text : texts) {
    for (const std::string &line : wrap(text, kLabelWidth, kMostLines)) {
      quoted += margin;
      for (char byte : line)
        quoted += byte == '&'                   ? "&amp;"
                  : byte == '"' || byte == '\\' ? std::string{'\\', byte}
                                                : std::string{byte};
      quoted += margin.empty() ? "\\n" : "\\l";
    }
  }
  return quoted + '"';
}

const char *colourOf(const ExplainedStage &stage) {
  if (stage.inputs.empty())
    return "#d9ead3";
  if (stage.isOnDevice)
    return "#e4d7f5";
  if (!stage.work.empty())
    return "#fde3c4";
  bool holds = stage.holding && stage.holding->budget != Holding::Budget::None;
  return holds ? "#d4e4f7" : "white";
}

/// The stages of one side of one pipeline, whose nodes are named by a prefix and their places.
class Cluster {
public:
  Cluster(std::string &out, std::string prefix, const std::vector<ExplainedStage> &stages,
          const std::vector<ExplainedStage> &others)
      : out(out), prefix(std::move(prefix)), stages(stages), others(others) {}

  void append(std::string_view title) {
    out += fmt::format("    subgraph cluster_{} {{\n      label=\"{}\"; color=gray70; margin=20\n",
                       prefix, title);
    size_t next = 0;
    size_t last = appendBlock(next, 0);
    out += fmt::format("      {}_end [label=trainer, shape=plaintext, style=\"\"]\n", prefix);
    appendEdge(last, "end");
    out += "    }\n";
  }

private:
  /// Gives the last of the stages at this depth.
  size_t appendBlock(size_t &next, int depth) {
    size_t last = next;
    while (next < stages.size() && stages[next].depth == depth) {
      last = next++;
      appendNode(last);
      if (next < stages.size() && stages[next].depth > depth) {
        out += fmt::format("      subgraph cluster_{}_{} {{\n"
                           "      label=\"for each element\"; style=\"rounded,dotted\"\n",
                           prefix, last);
        size_t output = appendBlock(next, depth + 1);
        out += "      }\n";
        appendEdge(output, std::to_string(last));
      }
      for (size_t input : stages[last].inputs)
        appendEdge(input, std::to_string(last));
    }
    return last;
  }

  void appendNode(size_t index) {
    const ExplainedStage &stage = stages[index];
    bool isInBoth = std::ranges::any_of(others, [&](const ExplainedStage &other) {
      return other.name == stage.name && other.place == stage.place;
    });
    std::string title =
        fmt::format("{}. {}, line {}", index + 1, spellCall(stage), stage.place.line);
    out += fmt::format("      {}_{} [label={}, fillcolor=\"{}\"{}]\n", prefix, index,
                       quote({title, describeRunning(stage)}), colourOf(stage),
                       isInBoth ? "" : ", style=\"rounded,filled,dashed\"");
  }

  /// An edge has no label where the stage changes nothing of its one input's elements.
  void appendEdge(size_t from, std::string_view to) {
    const ExplainedStage &stage = stages[from];
    out += fmt::format("      {0}_{1} -> {0}_{2}", prefix, from, to);
    if (stage.inputs.size() != 1 || stages[stage.inputs[0]].elementType != stage.elementType)
      out += fmt::format(
          " [label={}]",
          quote({stage.elementType, stage.bytes ? spellBytes(*stage.bytes) : ""}, "  "));
    out += '\n';
  }

  std::string &out;
  const std::string prefix;
  const std::vector<ExplainedStage> &stages, &others;
};

} // namespace

std::string formatGraph(std::span<const Explanation> explanations) {
  std::string out =
      "digraph pipec {\n"
      "  graph [fontname=Helvetica, fontsize=13, ranksep=0.25, labeljust=l]\n"
      "  node [fontname=Helvetica, fontsize=11, shape=box, style=\"rounded,filled\"]\n"
      "  edge [fontname=Helvetica, fontsize=10, fontcolor=gray30]\n";
  for (size_t index = 0; index < explanations.size(); ++index) {
    const Explanation &one = explanations[index];
    out += fmt::format("  subgraph cluster_{} {{\n    label={}; color=white\n", index,
                       quote({"pipeline " + one.name}));
    // Graphviz puts the later of two clusters on the left.
    Cluster(out, fmt::format("run{}", index), one.run, one.written).append("as run");
    Cluster(out, fmt::format("written{}", index), one.written, one.run).append("as written");
    out += "  }\n";
  }
  return out + "}\n";
}

} // namespace pipec::cli
