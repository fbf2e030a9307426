// Keeps vectors of any length in vector registers.

#include "PadVectors.h"

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

static unsigned getLength(Value *value) {
  auto *type = dyn_cast<FixedVectorType>(value->getType());
  return type ? type->getNumElements() : 1;
}

static Value *resize(Value *vector, unsigned length, BasicBlock::iterator before) {
  unsigned kept = std::min(length, getLength(vector));
  return IRBuilder<>(before->getParent(), before)
      .CreateShuffleVector(vector, createSequentialMask(0, kept, length - kept));
}

static SmallVector<Instruction *> findOddVectors(Function &function) {
  SmallVector<Instruction *> found;
  for (Instruction &instruction : instructions(function))
    if (!isPowerOf2_32(getLength(&instruction)))
      found.push_back(&instruction);
  return found;
}

static void padPhi(PHINode *phi) {
  unsigned length = getLength(phi), padded = bit_ceil(length);
  PHINode *wide = PHINode::Create(FixedVectorType::get(phi->getType()->getScalarType(), padded),
                                  phi->getNumIncomingValues(), "", phi->getIterator());
  for (auto [value, from] : zip(phi->incoming_values(), phi->blocks()))
    // A block that is listed twice must give one value.
    wide->addIncoming(wide->getBasicBlockIndex(from) >= 0
                          ? wide->getIncomingValueForBlock(from)
                          : resize(value, padded, from->getTerminator()->getIterator()),
                      from);
  phi->replaceAllUsesWith(resize(wide, length, phi->getParent()->getFirstInsertionPt()));
  phi->eraseFromParent();
}

static void padForOtherBlocks(Instruction *vector) {
  unsigned length = getLength(vector);
  Value *wide = nullptr;
  SmallDenseMap<BasicBlock *, Value *> copies;
  for (Use *use : to_vector(make_pointer_range(vector->uses()))) {
    BasicBlock *block = cast<Instruction>(use->getUser())->getParent();
    if (block == vector->getParent())
      continue;
    if (!wide)
      wide = resize(vector, bit_ceil(length), std::next(vector->getIterator()));
    Value *&copy = copies[block];
    if (!copy)
      copy = resize(wide, length, block->getFirstInsertionPt());
    use->set(copy);
  }
}

void pipec::padVectorsBetweenBlocks(Function &function) {
  for (Instruction *vector : findOddVectors(function))
    if (auto *phi = dyn_cast<PHINode>(vector))
      padPhi(phi);
  for (Instruction *vector : findOddVectors(function))
    padForOtherBlocks(vector);
}
