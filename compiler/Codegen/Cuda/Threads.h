// What a GPU's threads know of themselves, and how they work together.
#pragma once

#include "compiler/Codegen/Emitter.h"

namespace loop::codegen {

/// Each is below `count`, which lets LLVM address with 32 bits.
Value threadIndex(Emitter &e, int64_t count);
Value blockIndex(Emitter &e, int64_t count);
Value slotIndex(Emitter &e);

/// Floats that the threads of a block share.
Value addSharedMemory(Emitter &e, const llvm::Twine &name, int64_t count);
/// Every thread of the block must get here.
void awaitBlock(Emitter &e);

/// Combines a vector of one over each group of `lanes` threads, and gives all of them the result.
/// The whole warp must get here, since a GPU runs shuffles with unlike masks one after another.
Value combineInWarp(Emitter &e, row::Reduction kind, Value vector, int64_t lanes);
/// Combines a float into memory that other blocks also write.
void combineAtomically(Emitter &e, row::Reduction kind, Value address, Value number);

} // namespace loop::codegen
