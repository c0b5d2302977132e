// Works around a miscompilation in LLVM 21, which llvm-project#169009 fixes.
//
// With AVX-512, the register allocator may remake a 128- or 256-bit constant of all ones in one of
// registers 16 to 31. The instruction for it cannot name those, and overwrites a lower one instead.
#pragma once

namespace llvm {
class Pass;
} // namespace llvm

namespace loop {

/// Runs after register allocation, and fills the whole 512-bit register in such cases.
llvm::Pass *createRepairAllOnes();

} // namespace loop
