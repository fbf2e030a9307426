// The text of `pipec explain`.

#include "Explanation.h"

#include "Diagnostics.h"
#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Support/Printable.h"

#include "mlir/IR/Remarks.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace pipec;

namespace {

class Collector : public remark::detail::MLIRRemarkStreamerBase {
public:
  explicit Collector(std::shared_ptr<std::vector<Explanation::Note>> notes)
      : notes(std::move(notes)) {}

  void streamOptimizationRemark(const remark::detail::Remark &remark) override {
    Explanation::Note note{getSourcePlace(remark.getLocation()), remark.getCategoryName().str()};
    note.order = notes->size();
    note.refused = remark.getRemarkType() == llvm::remarks::Type::Missed;
    for (const auto &part : remark.getArgs())
      note.text += part.val;
    if (note.place)
      notes->push_back(std::move(note));
  }

private:
  std::shared_ptr<std::vector<Explanation::Note>> notes;
};

/// The costly steps of a body, in order.
std::string describeWork(Block &body) {
  SmallVector<std::string> steps;
  body.walk([&](CostOpInterface op) {
    auto image = dyn_cast<WindowOpInterface>(op.getOperation());
    steps.push_back(op->getName().stripDialect().str() +
                    (image && !image.isWholeImage() ? " (window)" : ""));
  });
  if (usesKey(body))
    steps.push_back("draws");
  return steps.empty() ? "kernel" : "kernel: " + llvm::join(steps, ", ");
}

} // namespace

Explanation::Explanation(MLIRContext &context) {
  (void)remark::enableOptimizationRemarks(context, std::make_unique<Collector>(notes),
                                          std::make_unique<remark::RemarkEmittingPolicyAll>(),
                                          {.all = ".*", .passed = ".*", .missed = ".*"});
}

static void describeStages(Block &block, unsigned indent, DenseMap<Value, unsigned> &numbers,
                           raw_ostream &out) {
  for (auto stage : block.getOps<StageOpInterface>()) {
    unsigned number = numbers.size() + 1;
    numbers[stage.getDataset()] = number;

    SmallVector<std::string> details, inputs;
    for (Value input : stage.getInputDatasets())
      inputs.push_back(std::to_string(numbers[input]));
    if (!inputs.empty() && inputs != SmallVector<std::string>{std::to_string(number - 1)})
      details.push_back("of " + llvm::join(inputs, ", "));
    if (stage->hasAttr("parallel"))
      details.push_back("parallel");
    if (Block *body = stage.getElementBody())
      details.push_back(describeWork(*body));
    if (stage.getNestedBody())
      details.push_back("for each element:");

    out.indent(indent) << llvm::formatv("{0,2}. {1,-25} {2}\n", number, describe(stage),
                                        spell(stage.getDatasetType().getElement()));
    if (!details.empty())
      out.indent(indent + 6) << llvm::join(details, "; ") << '\n';
    if (Block *nested = stage.getNestedBody())
      describeStages(*nested, indent + 6, numbers, out);
  }
}

/// Whether a dataset can give the element at any position, if its sources can.
static bool isAddressable(Value dataset) {
  auto stage = dataset.getDefiningOp<StageOpInterface>();
  bool keepsPositions = stage.getInputDatasets().empty() || stage.isOneToOne() ||
                        stage.onlyMoves() || isa<ZipOp, BatchOp, ConcatenateOp, EnumerateOp>(stage);
  return keepsPositions && llvm::all_of(stage.getInputDatasets(), isAddressable);
}

static bool readsRecords(Operation *op) {
  return isa<FixedRecordsOp, TfRecordOp, WebDatasetOp, TextLinesOp, CsvOp, JsonlOp, NpyOp>(op);
}

static bool comesFromRecords(Value dataset) {
  auto stage = dataset.getDefiningOp<StageOpInterface>();
  return readsRecords(stage) || llvm::any_of(stage.getInputDatasets(), comesFromRecords);
}

static std::string describeResume(PipelineOp pipeline) {
  SmallVector<std::string> replayed, provisos;
  auto provide = [&](const std::string &proviso) {
    if (!llvm::is_contained(provisos, proviso))
      provisos.push_back(proviso);
  };
  pipeline.walk([&](StageOpInterface stage) {
    auto shuffle = dyn_cast<ShuffleOp>(stage.getOperation());
    if (shuffle && (shuffle.getBufferSize() || !isAddressable(shuffle.getInput())))
      replayed.push_back("the " + describe(shuffle));
    else if (shuffle && comesFromRecords(shuffle.getInput()))
      provide("the " + describe(shuffle) + " replays its input if that must be streamed");
    if (readsRecords(stage) && stage->getParentOp() != pipeline)
      provide("the files that a nested dataset had open may be read again from their start");
    else if (readsRecords(stage))
      provide("a compressed file is read again from its start");
    else if (isa<ExternSourceOp>(stage))
      provide("an extern source with no get(i) is read again from its start");
  });
  if (!replayed.empty())
    return "replays the input of " + llvm::join(replayed, " and ") + ", which decides the order";
  return "seeks to its position" +
         (provisos.empty() ? "" : ", though " + llvm::join(provisos, ", and "));
}

std::string Explanation::describePlan(PipelineOp pipeline) {
  std::string text;
  llvm::raw_string_ostream out(text);
  DenseMap<Value, unsigned> numbers;
  describeStages(*pipeline.getBody(), 2, numbers, out);
  out << "  A resume " << describeResume(pipeline) << ".\n";
  return text;
}

std::string Explanation::describeRemarks(const llvm::SourceMgr &sources) const {
  using Line = std::pair<StringRef, unsigned>;
  std::map<Line, std::vector<Note>> byLine;
  for (const Note &note : *notes) {
    std::vector<Note> &line = byLine[{note.place.getFilename(), note.place.getLine()}];
    if (llvm::none_of(line, [&](const Note &seen) {
          return seen.place == note.place && seen.text == note.text;
        }))
      line.push_back(note);
  }

  std::string text;
  llvm::raw_string_ostream out(text);
  for (auto &[line, lineNotes] : byLine) {
    llvm::sort(lineNotes, [](const Note &lhs, const Note &rhs) {
      return std::pair(lhs.place.getColumn(), lhs.order) <
             std::pair(rhs.place.getColumn(), rhs.order);
    });
    Excerpt source(sources, lineNotes.front().place);
    out << llvm::formatv("\n{0}:{1}: {2}\n", printable(line.first), line.second,
                         StringRef(source.before + source.after).trim());
    for (const Note &note : lineNotes)
      out << llvm::formatv("  {0} column {1}: {2} [{3}]\n", note.refused ? "refused at" : "at",
                           note.place.getColumn(), note.text, note.pass);
  }
  return text;
}
