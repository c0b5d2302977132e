#include "compiler/Driver/Machine.h"

#include "compiler/Codegen/Passes.h"
#include "compiler/Driver/RepairAllOnes.h"

#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/SubtargetFeature.h"
#include "llvm/TargetParser/X86TargetParser.h"

namespace loop {

/// Kernels arrive vectorised and unrolled, so a few scalar passes do what -O3 would, much sooner.
constexpr llvm::StringLiteral optimizations =
    "function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),simplifycfg,adce)";

static std::unique_ptr<llvm::TargetMachine>
createTargetMachine(llvm::StringRef triple, llvm::StringRef processor, llvm::StringRef features) {
  static const bool registered = [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    return true;
  }();
  (void)registered;
  std::string error;
  const llvm::Target *target = llvm::TargetRegistry::lookupTarget(triple, error);
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      llvm::Triple(triple), processor, features, {}, llvm::Reloc::PIC_));
}

llvm::Expected<Machine> Machine::cpu(llvm::StringRef name, int64_t perWord) {
  if (name == "native")
    name = "";
  Machine machine;
  machine.triple = llvm::sys::getProcessTriple();
  machine.processor = name.empty() ? llvm::sys::getHostCPUName() : name;
  if (name.empty()) {
    // A virtual machine may hide features that its processor's name implies.
    llvm::SubtargetFeatures features;
    for (const auto &feature : llvm::sys::getHostCPUFeatures())
      features.AddFeature(feature.getKey(), feature.getValue());
    machine.features = features.getString();
  } else if (llvm::X86::parseArchX86(name, /*Only64Bit=*/true) == llvm::X86::CK_None) {
    return llvm::createStringError("unknown CPU '" + name +
                                   "'; try x86-64-v3 (AVX2), x86-64-v4 (AVX-512) or a name that "
                                   "clang's -march takes");
  }

  auto target = createTargetMachine(machine.triple, machine.processor, machine.features);
  const llvm::MCSubtargetInfo &info = *target->getMCSubtargetInfo();
  if (!info.checkFeatures("+avx2,+fma"))
    return llvm::createStringError("CPU '" + machine.processor +
                                   "' lacks AVX2 or FMA, which loop needs; try --cpu x86-64-v3");
  bool wide = info.checkFeatures("+avx512vl,+avx512bw,+avx512dq,+avx512cd");
  machine.features = perWord == 1 ? "" : perWord == 2 ? "+avx512bf16" : "+avx512vnni";
  if (perWord > 1 && !(wide && info.checkFeatures(machine.features)))
    return llvm::createStringError("CPU '" + machine.processor + "' lacks " +
                                   machine.features.substr(1) + ", which this --matmul needs");
  machine.unit = wide ? codegen::VectorUnit{16, 32, perWord} : codegen::VectorUnit{8, 16};
  machine.tuning = std::exchange(machine.processor, wide ? "x86-64-v4" : "x86-64-v3");
  return machine;
}

Machine Machine::cuda() {
  Machine machine;
  machine.triple = "nvptx64-nvidia-cuda";
  machine.processor = "sm_80";
  machine.features = "+ptx80";
  return machine;
}

static void optimize(llvm::Module &module, llvm::TargetMachine &target) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&target);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, optimizations));
  passes.run(module, modules);
}

/// What `addPassesToEmitFile` would run, with one repair. X86 code is then verified, so that
/// another fault of that kind stops the compiler and does not reach a result.
static void generate(llvm::Module &module, llvm::TargetMachine &target,
                     llvm::raw_pwrite_stream &out, llvm::CodeGenFileType type) {
  llvm::legacy::PassManager passes;
  auto *machineInfo = new llvm::MachineModuleInfoWrapperPass(&target);
  llvm::TargetPassConfig *config = target.createPassConfig(passes);
  config->setDisableVerify(true);
  passes.add(config);
  passes.add(machineInfo);

  bool isX86 = target.getTargetTriple().isX86();
  if (isX86)
    config->insertPass(&llvm::VirtRegRewriterID, createRepairAllOnes());
  config->addISelPasses();
  config->addMachinePasses();
  config->setInitialized();
  if (isX86)
    passes.add(llvm::createMachineVerifierPass("Before emission"));
  target.addAsmPrinter(passes, out, nullptr, type, machineInfo->getMMI().getContext());
  passes.add(llvm::createFreeMachineFunctionPass());
  passes.run(module);
}

std::string Machine::compile(llvm::Module &module, Output output) const {
  auto target = createTargetMachine(triple, processor, features);
  module.setTargetTriple(target->getTargetTriple());
  module.setDataLayout(target->createDataLayout());
  if (!tuning.empty())
    for (llvm::Function &function : module)
      if (!function.isDeclaration())
        function.addFnAttr("tune-cpu", tuning);
  optimize(module, *target);

  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  if (output == Output::LlvmIr)
    stream << module;
  else
    generate(module, *target, stream,
             output == Output::Object ? llvm::CodeGenFileType::ObjectFile
                                      : llvm::CodeGenFileType::AssemblyFile);
  return std::string(bytes);
}

llvm::Expected<std::string> Machine::compile(mlir::ModuleOp code, Output output) const {
  mlir::PassManager passes(code.getContext());
  passes.addPass(codegen::createLowerToLlvm());
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module;
  if (succeeded(passes.run(code)))
    module = mlir::translateModuleToLLVMIR(code, context);
  if (!module)
    return llvm::createStringError("internal error while lowering to LLVM");
  return compile(*module, output);
}

void prepareContext(mlir::MLIRContext &context) {
  mlir::DialectRegistry registry;
  mlir::registerBuiltinDialectTranslation(registry);
  mlir::registerLLVMDialectTranslation(registry);
  mlir::registerNVVMDialectTranslation(registry);
  codegen::createLowerToLlvm()->getDependentDialects(registry);
  context.appendDialectRegistry(registry);
  context.loadAllAvailableDialects();
}

} // namespace loop
