// Moves faults and ops from the standard library to the user's call.

#include "Semantics/Attribution.h"

using namespace mlir;

namespace pipec::frontend {

static void replaceLibraryPlaces(const Program &program, Operation *root, Location replacement) {
  auto replace = [&](auto &located) {
    auto place = dyn_cast<FileLineColLoc>(located.getLoc());
    if (place && program.isInLibrary(place.getFilename()))
      located.setLoc(replacement);
  };
  root->walk([&](Operation *op) {
    replace(*op);
    for (Region &region : op->getRegions())
      for (BlockArgument argument : region.getArguments())
        replace(argument);
  });
}

Object attributeToCaller(Emitter &e, const Program &program, const ast::Item &callee,
                         function_ref<Object()> call) {
  if (!program.isInLibrary(callee.position.file) || program.isInLibrary(e.position.file))
    return call();

  Block *block = e.builder.getBlock();
  Operation *before = block->empty() ? nullptr : &block->back();
  try {
    Object result = call();
    for (Operation &op :
         llvm::make_range(before ? std::next(before->getIterator()) : block->begin(), block->end()))
      replaceLibraryPlaces(program, &op, e.getLocation());
    return result;
  } catch (Faults &faults) {
    for (Fault &fault : faults)
      if (program.isInLibrary(fault.position.file))
        fault.notes.insert(fault.notes.begin(), {std::exchange(fault.position, e.position),
                                                 "the standard library found this here"});
    throw;
  }
}

void eraseLibraryPlaces(const Program &program, ModuleOp module) {
  replaceLibraryPlaces(program, module, UnknownLoc::get(module.getContext()));
}

} // namespace pipec::frontend
