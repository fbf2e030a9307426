// Writes plans as JSON, and compares their runs.

#include "Harness.h"

#include "Api/Program.h"

#include <fmt/core.h>

namespace pipec::test {
namespace {

template <typename Items, typename Spell>
std::string join(const Items &items, Spell spell, const char *separator = ",") {
  std::string text;
  size_t index = 0;
  for (const auto &item : items) {
    text += (index > 0 ? separator : "") + spell(item, index);
    ++index;
  }
  return text;
}

std::string quote(const std::string &text, size_t = 0) { return '"' + text + '"'; }

struct Argument {
  Argument(std::string name, int64_t value)
      : name(std::move(name)), type("i64"), json(std::to_string(value)) {}
  Argument(std::string name, const std::string &value)
      : name(std::move(name)), type("string"), json(quote(value)) {}
  Argument(std::string name, const Lines &value)
      : name(std::move(name)), type("string[?]"), json("[" + join(value, quote) + "]") {}

  std::string name, type, json;
};

} // namespace

struct Dataset::Node {
  std::string op;
  std::vector<std::shared_ptr<const Node>> inputs;
  Lines types;
  std::vector<Argument> arguments;
  std::string keys; ///< More JSON, each key with a comma before it.
  std::optional<Kernel> kernel;
  Lines names;
  /// What stands for it in a plan that is not tuned.
  std::shared_ptr<const Node> unfused;
  bool sharesLine = false;
};

namespace {

struct PlanWriter {
  /// Returns the stage's number.
  size_t write(const Dataset::Node &node, int &line) {
    if (node.unfused && level != Level::Tuned)
      return write(*node.unfused, line);
    std::vector<size_t> inputs;
    inputs.reserve(node.inputs.size());
    for (const auto &input : node.inputs)
      inputs.push_back(write(*input, line));
    // A map and its batch share a line, fused or not.
    line += !node.sharesLine;
    if (level == Level::Plain && (node.op == "cache" || node.op == "prefetch"))
      return inputs[0];

    auto number = [](auto value, size_t) { return std::to_string(value); };
    auto argument = [&](const Argument &given, size_t) {
      std::string name = given.name + std::to_string(line - 1);
      parameters.push_back(
          fmt::format(R"({{"name":"{}","type":"{}","default":{}}})", name, given.type, given.json));
      return fmt::format(R"("{}":{{"value":{},"parameters":["{}"]}})", given.name,
                         parameters.size() - 1, name);
    };
    auto field = [&](const std::string &type, size_t i) {
      return fmt::format(R"({{"name":"{}","type":"{}"}})", node.names.empty() ? "" : node.names[i],
                         type);
    };
    std::string keys = node.keys;
    if (const std::optional<Kernel> &kernel = node.kernel) {
      keys += fmt::format(
          R"(,"kernel":{{"index":{},"reads":[{}],"draws":{},"cost":"{}","results":[{}]}})",
          kernels.size(), join(kernel->reads, number), kernel->draws, kernel->cost,
          join(kernel->results, quote));
      kernels.push_back(kernel->function);
    }
    stages.push_back(fmt::format(R"({{"op":"{}","location":"t.pipe:{}:1","inputs":[{}],)"
                                 R"("arguments":{{{}}},"fields":[{}],"parallel":{}{}}})",
                                 node.op, line, join(inputs, number),
                                 join(node.arguments, argument), join(node.types, field),
                                 level == Level::Tuned, keys));
    return stages.size() - 1;
  }

  Level level;
  Lines parameters, stages;
  std::vector<PipecKernel> kernels;
};

Lines batchedTypes(Lines types) {
  for (std::string &type : types)
    if (type.ends_with(']'))
      type.insert(type.find('[') + 1, "?, ");
    else
      type += "[?]";
  return types;
}

std::string showValues(const Tensor &tensor, size_t axis, int64_t &index) {
  if (axis < tensor.rank()) {
    std::string text = "[";
    for (int64_t i = 0; i < tensor.shape()[axis]; ++i)
      text += (i > 0 ? " " : "") + showValues(tensor, axis + 1, index);
    return text + "]";
  }
  if (tensor.type() == ScalarType::String)
    return std::string(tensor.string(index++));
  return std::to_string(tensor.type() == ScalarType::U8 ? tensor.values<uint8_t>()[index++]
                                                        : tensor.values<int64_t>()[index++]);
}

} // namespace

Dataset::Dataset(Node node) : node(std::make_shared<Node>(std::move(node))) {}

Dataset Dataset::range(int64_t start, int64_t stop, int64_t step) {
  return Dataset({"range", {}, {"i64"}, {{"start", start}, {"stop", stop}, {"step", step}}});
}

Dataset Dataset::imageFolder(const std::string &root, const Lines &fields,
                             const std::optional<Lines> &classes) {
  Node source{.op = "image_folder", .arguments = {{"root", root}}, .names = fields};
  for (const std::string &field : fields)
    source.types.emplace_back(field == "label" ? "i64" : "string");
  if (classes)
    source.arguments.emplace_back("classes", *classes);
  return Dataset(source);
}

Dataset Dataset::records(const Lines &paths, int64_t size, int64_t header, int64_t stride,
                         bool dropRemainder) {
  return Dataset(
      {"fixed_records",
       {},
       {"string"},
       {{"path", paths}, {"size", size}, {"header", header}, {"stride", stride ? stride : size}},
       fmt::format(R"(,"drop_remainder":{})", dropRemainder)});
}

Dataset Dataset::textLines(const Lines &paths) {
  return Dataset({"text_lines", {}, {"string"}, {{"path", paths}}});
}

Dataset Dataset::zip(const Dataset &a, const Dataset &b) {
  Lines types = a.node->types;
  types.insert(types.end(), b.node->types.begin(), b.node->types.end());
  return Dataset({"zip", {a.node, b.node}, types});
}

Dataset Dataset::map(const Kernel &kernel, const std::vector<int> &kept) const {
  Node stage{"map", {node}, kernel.results};
  std::string sources = join(kernel.results, [](const std::string &, size_t i) {
    return fmt::format(R"({{"result":{}}})", i);
  });
  for (int field : kept) {
    sources += fmt::format(R"({}{{"input":{}}})", sources.empty() ? "" : ",", field);
    stage.types.push_back(node->types[field]);
  }
  stage.keys = fmt::format(R"(,"sources":[{}])", sources);
  if (kernel.function)
    stage.kernel = kernel;
  return Dataset(stage);
}

Dataset Dataset::batch(int64_t size, bool dropRemainder) const {
  return Dataset({"batch",
                  {node},
                  batchedTypes(node->types),
                  {{"size", size}},
                  fmt::format(R"(,"drop_remainder":{})", dropRemainder)});
}

Dataset Dataset::mapBatch(const Kernel &kernel, int64_t size) const {
  Node unfused = *map(kernel).batch(size).node;
  unfused.sharesLine = true;
  return Dataset({"batch",
                  {node},
                  unfused.types,
                  {{"size", size}},
                  "",
                  kernel,
                  {},
                  std::make_shared<Node>(unfused)});
}

Dataset Dataset::shuffle(std::optional<int64_t> bufferSize, int site) const {
  Node stage{"shuffle", {node}, node->types, {}, fmt::format(R"(,"site":{})", site)};
  if (bufferSize)
    stage.arguments.emplace_back("buffer_size", *bufferSize);
  return Dataset(stage);
}

Dataset Dataset::cache(int covers, bool replay, std::optional<int64_t> capacity) const {
  std::string keys = fmt::format(R"(,"covers":{},"replay":{})", covers, replay);
  if (capacity)
    keys += fmt::format(R"(,"capacity":{})", *capacity);
  return Dataset({"cache", {node}, node->types, {}, keys});
}

Dataset Dataset::prefetch(std::optional<int64_t> depth) const {
  Node stage{"prefetch", {node}, node->types};
  if (depth)
    stage.arguments.emplace_back("depth", *depth);
  return Dataset(stage);
}

Artifact Dataset::build(Level level) const {
  PlanWriter writer{level};
  int line = 0;
  writer.write(level == Level::Tuned ? *prefetch().node : *node, line);
  auto same = [](const std::string &text, size_t) { return text; };
  auto position = [](const std::string &, size_t i) { return std::to_string(i); };
  return makeArtifact(fmt::format(R"({{"pipelines":[{{"name":"main","chunked":{},"batched":{},)"
                                  R"("parameters":[{}],"stages":[{}],)"
                                  R"("element":{{"tuple":[{}]}}}}]}})",
                                  level == Level::Tuned, node->op == "batch",
                                  join(writer.parameters, same), join(writer.stages, same),
                                  join(node->types, position)),
                      writer.kernels);
}

Artifact makeArtifact(const std::string &plan, const std::vector<PipecKernel> &kernels,
                      int64_t abiVersion, const char *cpuFeatures) {
  PipecArtifact artifact{abiVersion, cpuFeatures, plan.c_str(), std::ssize(kernels),
                         kernels.data()};
  return Artifact(std::make_shared<runtime::Program>(artifact, "t.so"));
}

std::string show(const Batch &batch) {
  std::string text;
  for (size_t field = 0; field < batch.fieldCount(); ++field) {
    int64_t index = 0;
    text += (field > 0 ? " | " : "") + showValues(batch[field], 0, index);
  }
  return text;
}

Lines readEpoch(Loader &loader) {
  Lines lines;
  try {
    for (const Batch &batch : loader)
      lines.push_back(show(batch));
  } catch (const Error &error) {
    lines.emplace_back(error.what());
    loader.setEpoch(loader.epoch() + 1);
  }
  return lines;
}

Lines run(const Dataset &dataset, LoaderOptions options, int epoch) {
  std::vector<Lines> expected;
  for (auto [level, threads] : {std::pair(Level::Plain, 1),
                                {Level::Serial, 2},
                                {Level::Tuned, 1},
                                {Level::Tuned, 2},
                                {Level::Tuned, 7},
                                {Level::Tuned, 64}}) {
    options.threads = threads;
    Loader loader(dataset.build(level), options);
    std::vector<Lines> epochs = {readEpoch(loader), readEpoch(loader)};
    if (expected.empty())
      expected = epochs;
    EXPECT_EQ(epochs, expected) << "level " << static_cast<int>(level) << ", threads " << threads;
  }
  return expected[epoch];
}

std::string errorOf(const std::function<void()> &action) {
  try {
    action();
  } catch (const Error &error) {
    const char *kinds[] = {"usage ", "data ", "cancelled ", "memory ", "device "};
    return kinds[static_cast<int>(error.kind())] + std::string(error.what());
  }
  return "no error";
}

Lines numbers(int64_t count) {
  Lines lines(count);
  for (int64_t i = 0; i < count; ++i)
    lines[i] = std::to_string(i);
  return lines;
}

Lines sorted(Lines lines) {
  std::sort(lines.begin(), lines.end());
  return lines;
}

} // namespace pipec::test
