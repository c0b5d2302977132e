#include "compiler/Driver/RepairAllOnes.h"

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/TargetInstrInfo.h"

using namespace llvm;

namespace loop {
namespace {

/// X86's opcodes are private to LLVM, so they are found by name.
struct RepairAllOnes : MachineFunctionPass {
  static inline char id = 0;
  RepairAllOnes() : MachineFunctionPass(id) {}

  bool runOnMachineFunction(MachineFunction &function) override {
    const TargetInstrInfo &instructions = *function.getSubtarget().getInstrInfo();
    const TargetRegisterInfo &registers = *function.getSubtarget().getRegisterInfo();
    bool changed = false;
    for (MachineBasicBlock &block : function)
      for (MachineInstr &instruction : block) {
        if (!is_contained({"V_SETALLONES", "AVX2_SETALLONES"},
                          instructions.getName(instruction.getOpcode())))
          continue;
        MachineOperand &result = instruction.getOperand(0);
        if (registers.getEncodingValue(result.getReg()) < 16)
          continue;
        unsigned wide = *find_if(seq(instructions.getNumOpcodes()), [&](unsigned opcode) {
          return instructions.getName(opcode) == "AVX512_512_SETALLONES";
        });
        instruction.setDesc(instructions.get(wide));
        for (MCRegister whole : registers.superregs(result.getReg()))
          if (registers.superregs(whole).empty())
            result.setReg(whole);
        changed = true;
      }
    return changed;
  }
};

} // namespace

Pass *createRepairAllOnes() { return new RepairAllOnes(); }

} // namespace loop
