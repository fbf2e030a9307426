// Puts each remark against the word of the program that it is about.

#include "Decisions.h"

#include "../Diagnostics.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Support/Printable.h"

#include "mlir/IR/Remarks.h"

#include <set>

using namespace mlir;
using namespace pipec;

namespace {

class Collector : public remark::detail::MLIRRemarkStreamerBase {
public:
  explicit Collector(std::shared_ptr<std::vector<DecisionLog::Remark>> remarks)
      : remarks(std::move(remarks)) {}

  void streamOptimizationRemark(const remark::detail::Remark &remark) override {
    DecisionLog::Remark kept{getSourcePlace(remark.getLocation()), remark.getCategoryName().str()};
    kept.isRefusal = remark.getRemarkType() == llvm::remarks::Type::Missed;
    for (const auto &part : remark.getArgs())
      kept.text += part.val;
    if (kept.place)
      remarks->push_back(std::move(kept));
  }

private:
  std::shared_ptr<std::vector<DecisionLog::Remark>> remarks;
};

bool isWordPart(char byte) { return llvm::isAlnum(byte) || byte == '_'; }

/// The name, number or operator that starts the text, or else its first character.
StringRef firstToken(StringRef text) {
  auto isOperatorPart = [](char byte) { return StringRef("+-*/%&|^<>=!").contains(byte); };
  if (text.empty() || isWordPart(text.front()))
    return text.take_while(isWordPart);
  return isOperatorPart(text.front()) ? text.take_while(isOperatorPart)
                                      : text.take_front(decodeUtf8(text).length);
}

std::string describeSubject(const Excerpt &source, unsigned column) {
  StringRef subject = firstToken(source.after);
  std::string line = source.before + source.after;
  int uses = 0;
  for (StringRef rest = line; !rest.empty(); rest = rest.drop_front(firstToken(rest).size()))
    uses += firstToken(rest) == subject;
  std::string name = "`" + subject.str() + "`";
  return uses == 1 ? name : name + " at " + std::to_string(column);
}

} // namespace

SourcePlace pipec::toSourcePlace(Location loc) {
  FileLineColLoc place = getSourcePlace(loc);
  if (!place)
    return {};
  return {printable(place.getFilename().getValue()), place.getLine(), place.getColumn()};
}

DecisionLog::DecisionLog(MLIRContext &context) {
  (void)remark::enableOptimizationRemarks(context, std::make_unique<Collector>(remarks),
                                          std::make_unique<remark::RemarkEmittingPolicyAll>(),
                                          {.all = ".*", .passed = ".*", .missed = ".*"});
}

std::vector<Decision> DecisionLog::take(const llvm::SourceMgr &sources) {
  std::map<std::pair<StringRef, unsigned>, std::vector<Decision>> byLine;
  std::set<std::pair<const void *, std::string>> seen;
  for (const Remark &remark : std::exchange(*remarks, {})) {
    if (!seen.emplace(remark.place.getAsOpaquePointer(), remark.text).second)
      continue;
    Excerpt source(sources, remark.place);
    byLine[{remark.place.getFilename().getValue(), remark.place.getLine()}].push_back(
        {.place = toSourcePlace(remark.place),
         .sourceLine = StringRef(source.before + source.after).trim().str(),
         .subject = describeSubject(source, remark.place.getColumn()),
         .pass = remark.pass,
         .text = printable(remark.text),
         .isRefusal = remark.isRefusal});
  }
  std::vector<Decision> decisions;
  for (const auto &[line, ofLine] : byLine)
    llvm::append_range(decisions, ofLine);
  return decisions;
}
