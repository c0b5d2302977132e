// The fault needs a rare pressure on registers, so the test starts from its result.
#include "compiler/Driver/RepairAllOnes.h"

#include "llvm/CodeGen/MIRParser/MIRParser.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <gtest/gtest.h>

using namespace llvm;

TEST(RepairAllOnes, WidensOnlyTheHighRegisters) {
  InitializeNativeTarget();
  std::string error, printed;
  Triple triple("x86_64-linux-gnu");
  std::unique_ptr<TargetMachine> target(TargetRegistry::lookupTarget(triple, error)
                                            ->createTargetMachine(triple, "znver4", "", {}, {}));

  // The parser verifies its input, so the illegal registers are put in afterwards.
  LLVMContext context;
  auto parser = createMIRParser(MemoryBuffer::getMemBuffer(R"(
name: kernel
body: |
  bb.0:
    $ymm3 = AVX2_SETALLONES
    $ymm4 = AVX2_SETALLONES
    $xmm5 = V_SETALLONES
    $ymm25 = AVX512_256_SET0
    $xmm16 = AVX512_128_SET0
)"),
                                context);
  std::unique_ptr<Module> module = parser->parseIRModule();
  auto *machineInfo = new MachineModuleInfoWrapperPass(target.get());
  ASSERT_FALSE(parser->parseMachineFunctions(*module, machineInfo->getMMI()));
  MachineFunction &kernel = *machineInfo->getMMI().getMachineFunction(*module->begin());
  auto code = to_vector(make_pointer_range(kernel.front()));
  for (int i : {1, 2})
    code[i]->getOperand(0).setReg(code[i + 2]->getOperand(0).getReg());

  legacy::PassManager passes;
  raw_string_ostream out(printed);
  passes.add(machineInfo);
  passes.add(loop::createRepairAllOnes());
  passes.add(createMachineFunctionPrinterPass(out));
  passes.run(*module);

  for (const char *line : {"$ymm3 = AVX2_SETALLONES", "$zmm25 = AVX512_512_SETALLONES",
                           "$zmm16 = AVX512_512_SETALLONES"})
    EXPECT_NE(printed.find(line), std::string::npos) << line << " is missing from\n" << printed;
}
