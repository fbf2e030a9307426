// How passes say what they did and did not do.

#include "pipec/Dialect/Pipe/Utils/Remarks.h"

#include "mlir/IR/Remarks.h"

using namespace mlir;
using namespace pipec;

void Remarks::rewrote(Location loc, const Twine &what) const {
  remark::passed(loc, remark::RemarkOpts::name("rewrote").category(pass)) << StringRef(what.str());
}

void Remarks::refused(Location loc, const Twine &why) const {
  remark::missed(loc, remark::RemarkOpts::name("refused").category(pass)) << StringRef(why.str());
}

FileLineColLoc pipec::getSourcePlace(Location loc) { return loc->findInstanceOf<FileLineColLoc>(); }

std::string pipec::spellPlace(Location loc) {
  FileLineColLoc place = getSourcePlace(loc);
  if (!place)
    return "<unknown>";
  return (place.getFilename().getValue() + ":" + Twine(place.getLine()) + ":" +
          Twine(place.getColumn()))
      .str();
}

std::string pipec::describe(Operation *op) {
  std::string name = op->getName().stripDialect().str();
  if (FileLineColLoc place = getSourcePlace(op->getLoc()))
    name += " (line " + std::to_string(place.getLine()) + ")";
  return name;
}
