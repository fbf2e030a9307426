// A fused stage has the location of its last operator, and only its ops remember the rest.

#include "WorkSummary.h"

#include "pipec/Dialect/Kernel/IR/KernelOps.h"
#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Support/Printable.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/MapVector.h"

#include <cmath>
#include <map>
#include <set>

using namespace mlir;
using namespace pipec;
namespace json = llvm::json;

namespace {

constexpr double kUnknownTrips = 512;

std::string spellLocation(Location loc) {
  std::string place = spellPlace(loc);
  return json::isUTF8(place) ? place : printable(place);
}

/// The runtime does these, and times them itself.
bool isCall(Operation *op) {
  return isa<DecodeImageOp, ResizeOp, ExternCallOp, ParseOp, TextOp, FetchOp>(op);
}

double countTrips(Operation *op) {
  if (auto nest = dyn_cast<linalg::LinalgOp>(op)) {
    double trips = 1;
    for (int64_t range : nest.getStaticLoopRanges())
      trips *= ShapedType::isDynamic(range) ? kUnknownTrips : range;
    return trips;
  }
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    std::optional<int64_t> from = getConstantIntValue(loop.getLowerBound());
    std::optional<int64_t> to = getConstantIntValue(loop.getUpperBound());
    if (from && to)
      return std::max(0.0, static_cast<double>(*to) - static_cast<double>(*from));
  }
  return isa<LoopLikeOpInterface>(op) ? kUnknownTrips : 1;
}

/// Roughly how many scalar operations the code that is generated for `op` does.
double estimateOperations(Operation *op) {
  if (isCall(op))
    return 0;
  // Each of Philox's ten rounds has two products, their four halves and four exclusive ors.
  constexpr double kDrawOperations = 100;
  double operations = isa<DrawOp>(op) ? kDrawOperations : 1;
  if (op->getNumRegions() == 0 && getCostClass(op) == CostClass::Heavy)
    for (Type type : op->getResultTypes())
      operations += kUnknownTrips * estimateBytes(type);
  for (Region &region : op->getRegions())
    for (Operation &inner : region.getOps())
      operations += estimateOperations(&inner);
  return operations * countTrips(op);
}

double sumBytes(TypeRange types) {
  double bytes = 0;
  for (Type type : types)
    bytes += isa<TensorType, StringType>(type) ? estimateBytes(type) : 0;
  return bytes;
}

/// From the place of the op itself, through the calls that were inlined.
SmallVector<FileLineColLoc> listPlaces(Location loc) {
  SmallVector<FileLineColLoc> places;
  loc->walk([&](Location part) {
    if (auto place = dyn_cast<FileLineColLoc>(part))
      places.push_back(place);
    return WalkResult::advance();
  });
  return places;
}

class BodySummary {
public:
  BodySummary(StageOpInterface stage, Block &body)
      : body(body), stagePlaces(listPlaces(stage.getLoc())) {
    for (Operation &op : body)
      if (!isa<StageOpInterface>(op) && !op.hasTrait<OpTrait::ConstantLike>())
        ops.push_back(&op);
    inputVaries = Provenance::of(stage->getOperand(0)).valuesVaryAt || isa<ScanOp>(stage);
    findVarying();
    for (Operation *op : llvm::reverse(ops))
      if (feedsCostly.contains(op) || (repeats(op) && getCostClass(op) >= CostClass::Heavy))
        for (Value used : getUsedValues(op))
          feedsCostly.insert(used.getDefiningOp());
  }

  void addTo(json::Object &work) const {
    std::set<unsigned> lines;
    json::Array calls;
    for (Operation *outer : ops) {
      outer->walk([&](Operation *op) {
        for (FileLineColLoc place : listOwnPlaces(op))
          if (place.getFilename() == stagePlaces.front().getFilename())
            lines.insert(place.getLine());
        if (isCall(op))
          calls.push_back(describeCall(op, outer));
      });
    }
    work["lines"] = json::Array(lines);
    work["calls"] = std::move(calls);
    auto [costliest, rivals] = findCostliest();
    if (costliest)
      work["generated"] = describeGenerated(costliest);
    work["fused"] = rivals > 0;
  }

private:
  void findVarying() {
    for (Operation *op : ops) {
      WalkResult impure = op->walk([](ExternCallOp call) {
        return call.getPure() ? WalkResult::advance() : WalkResult::interrupt();
      });
      if (impure.wasInterrupted() ||
          llvm::any_of(getUsedValues(op), [&](Value value) { return varies(value); }))
        varying.insert(op);
    }
  }

  bool varies(Value value) const {
    return value == body.getArgument(0) || varying.contains(value.getDefiningOp());
  }

  /// Whether each epoch does the same work. A cache would hold the whole of a decoded image, so
  /// the window does not count.
  bool repeats(Operation *op) const {
    auto decode = dyn_cast<DecodeImageOp>(op);
    return !inputVaries && (decode ? !varies(decode.getData()) : !varying.contains(op));
  }

  /// Without the calls that led to the stage itself.
  SmallVector<FileLineColLoc> listOwnPlaces(Operation *op) const {
    SmallVector<FileLineColLoc> places = listPlaces(op->getLoc());
    for (FileLineColLoc outer : llvm::reverse(ArrayRef(stagePlaces).drop_front()))
      if (places.size() > 1 && places.back() == outer)
        places.pop_back();
    return places;
  }

  /// The costliest op of the line that generates the most work, and how many other lines do any.
  std::pair<Operation *, size_t> findCostliest() const {
    struct Line {
      double total = 0, most = 0;
      Operation *op = nullptr;
    };
    llvm::MapVector<std::pair<StringAttr, unsigned>, Line> lines;
    for (Operation *op : ops) {
      SmallVector<FileLineColLoc> places = listOwnPlaces(op);
      double operations = estimateOperations(op);
      if (places.empty() || operations == 0 || op->hasTrait<OpTrait::IsTerminator>())
        continue;
      Line &line = lines[{places.back().getFilename(), places.back().getLine()}];
      line.total += operations;
      if (operations > line.most)
        line = {line.total, operations, op};
    }
    auto *costliest = llvm::max_element(
        lines, [](const auto &a, const auto &b) { return a.second.total < b.second.total; });
    if (lines.empty())
      return {};
    return {costliest->second.op, lines.size() - 1};
  }

  /// Of the work that the line of `outer` calls for, the innermost line in its file that has most.
  FileLineColLoc findInnerLine(FileLineColLoc outer) const {
    std::map<unsigned, double> totals;
    std::pair<double, FileLineColLoc> most = {0, outer};
    auto isInFile = [&](FileLineColLoc place) {
      return place.getFilename() == outer.getFilename();
    };
    for (Operation *op : ops) {
      SmallVector<FileLineColLoc> places = listOwnPlaces(op);
      if (places.empty() || !isInFile(places.back()) || places.back().getLine() != outer.getLine())
        continue;
      FileLineColLoc inner = *llvm::find_if(places, isInFile);
      if (double total = totals[inner.getLine()] += estimateOperations(op); total > most.first)
        most = {total, inner};
    }
    return most.second;
  }

  /// The least that the result of `op` shrinks to, through steps that repeat, if that is static.
  std::optional<double> findSmallestForm(Operation *op) const {
    std::optional<double> least;
    while (op && !varying.contains(op) && op->getNumResults() == 1) {
      Type type = op->getResult(0).getType();
      auto tensor = dyn_cast<RankedTensorType>(type);
      if (getElementTypeOrSelf(type).isIntOrFloat() && (!tensor || tensor.hasStaticShape()))
        least = std::min(least.value_or(estimateBytes(type)), estimateBytes(type));
      SetVector<Operation *> users;
      for (Operation *user : op->getUsers())
        if (!isa<tensor::DimOp>(user))
          users.insert(body.findAncestorOpInBlock(*user));
      op = users.size() == 1 ? users.front() : nullptr;
    }
    return least;
  }

  json::Object describeStep(Operation *op, bool isRepeated, bool isCostly) const {
    json::Object step{{"saved", isRepeated ? 1 : 0}};
    if (!isRepeated || !isCostly || feedsCostly.contains(op))
      return step;
    step["kept"] = true;
    if (std::optional<double> bytes = findSmallestForm(op))
      step["kept_bytes"] = *bytes;
    return step;
  }

  /// `outer` is the call, or the op of the body that holds it.
  json::Object describeCall(Operation *op, Operation *outer) const {
    json::Object call = describeStep(outer, repeats(outer), getCostClass(op) >= CostClass::Heavy);
    call["location"] = spellLocation(op->getLoc());
    call["callee"] = isa<DecodeImageOp>(op)  ? "decode_image"
                     : isa<ResizeOp>(op)     ? "resize"
                     : isa<ExternCallOp>(op) ? "extern"
                                             : "builtin";
    if (auto site = op->getAttrOfType<IntegerAttr>(kernel::kExternSiteAttribute))
      call["site"] = site.getInt();
    if (auto resize = dyn_cast<ResizeOp>(op)) {
      ArrayRef<int64_t> target = resize.getType().getShape().take_front(2);
      if (!ShapedType::isDynamicShape(target))
        call["target"] = json::Array(target);
    }
    return call;
  }

  json::Object describeGenerated(Operation *costliest) const {
    // A cache leaves cheap steps that inflate the data to be done again.
    bool shrinks = varying.empty() && getCostClass(body) == CostClass::Tensor &&
                   sumBytes(body.getTerminator()->getOperandTypes()) <=
                       sumBytes(TypeRange(getFieldArguments(body)));
    auto isCostly = [&](Operation *op) { return shrinks || getCostClass(op) == CostClass::Heavy; };
    double all = 0, saved = 0, most = 0;
    Operation *kept = nullptr;
    for (Operation *op : ops) {
      double operations = estimateOperations(op);
      all += operations;
      if (!repeats(op) || !(isCostly(op) || feedsCostly.contains(op)))
        continue;
      saved += operations;
      if (!feedsCostly.contains(op) && operations > most)
        std::tie(kept, most) = std::pair(op, operations);
    }
    json::Object generated =
        kept ? describeStep(kept, /*isRepeated=*/true, /*isCostly=*/true) : json::Object();
    generated["saved"] = std::isfinite(all) ? saved / all : 0;
    FileLineColLoc place = listOwnPlaces(costliest).back();
    generated["location"] = spellLocation(place);
    if (FileLineColLoc inner = findInnerLine(place); inner.getLine() != place.getLine())
      generated["inner"] = spellLocation(inner);
    return generated;
  }

  Block &body;
  const SmallVector<FileLineColLoc> stagePlaces;
  SmallVector<Operation *> ops;
  bool inputVaries = false;
  DenseSet<Operation *> varying;
  /// The ops whose results lead to costly work that repeats. A cache would keep that instead.
  DenseSet<Operation *> feedsCostly;
};

} // namespace

json::Object pipec::summarizeWork(StageOpInterface stage) {
  Provenance provenance = Provenance::of(stage.getDataset());
  json::Object work{{"fixed_values", !provenance.valuesVaryAt},
                    {"fixed_order", !provenance.orderVariesAt}};
  Block *body = stage.getElementBody() ? stage.getElementBody() : stage.getNestedBody();
  if (body && getSourcePlace(stage.getLoc()))
    BodySummary(stage, *body).addTo(work);
  return work;
}
