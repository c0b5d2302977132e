#include "compiler/Driver/Compile.h"

#include "compiler/Codegen/KernelFunction.h"
#include "compiler/Dialect/Loop/LoopOps.h"
#include "compiler/Driver/Import.h"
#include "compiler/Driver/Link.h"
#include "compiler/Driver/Pipeline.h"
#include "compiler/Driver/Plan.h"
#include "compiler/Driver/Report.h"
#include "lang/Print.h"

#include "mlir/IR/Threading.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/Support/FormatVariadic.h"

#include <sstream>

using namespace mlir;
using llvm::Error;
using llvm::Expected;

namespace loop {
namespace {

/// A checked program is valid, so a pass that fails is the compiler's fault. It has said how.
Error passFailure() { return llvm::createStringError("internal error; please report it"); }

Stage lastStage(Emit emit) {
  switch (emit) {
  case Emit::Imported:
    return Stage::Imported;
  case Emit::Hoisted:
    return Stage::Hoisted;
  case Emit::Differentiated:
    return Stage::Differentiated;
  case Emit::Fused:
    return Stage::Fused;
  case Emit::Planned:
    return Stage::Planned;
  default:
    return Stage::Generated;
  }
}

ModuleOp codeOf(ModuleOp module) { return module.lookupSymbol<ModuleOp>(codegen::codeModuleName); }

/// Deals the functions of `code` out to modules that can be compiled side by side. Each function's
/// tables come just before it, and stay with it.
std::vector<OwningOpRef<ModuleOp>> split(ModuleOp code, unsigned count) {
  std::vector<OwningOpRef<ModuleOp>> parts;
  while (parts.size() < count)
    parts.emplace_back(ModuleOp::create(code.getLoc()));
  unsigned turn = 0;
  for (Operation &op : llvm::make_early_inc_range(*code.getBody())) {
    Block *part = parts[turn % count]->getBody();
    op.moveBefore(part, part->end());
    turn += isa<FunctionOpInterface>(op);
  }
  return parts;
}

class Compilation {
public:
  Compilation(const lang::Program &program, const CompileOptions &options, Machine cpu)
      : program(program), options(options), cpu(std::move(cpu)) {
    context.printOpOnDiagnostic(false);
    prepareContext(context);
    cpuModule = importProgram(program, context);
  }

  Error run() {
    Stage last = lastStage(options.emit);
    Stage fork = std::min(last, Stage::Differentiated);
    if (failed(runPipeline(*cpuModule, Stage::Imported, fork, {options.fuse, {}})))
      return passFailure();

    // Parameters and settings are always made on the CPU.
    cudaModule = cpuModule->clone();
    for (StringRef name : {"initialize", "settings"})
      cudaModule->lookupSymbol(name)->erase();
    if (failed(runPipeline(*cpuModule, fork, last, {options.fuse, cpu.vectorUnit()})) ||
        (options.emit >= Emit::Nvvm &&
         failed(runPipeline(*cudaModule, fork, last, {options.fuse, {}}))))
      return passFailure();

    if (options.report)
      printReport(*cpuModule, llvm::outs());
    if (options.emit == Emit::Library)
      return link();
    return llvm::writeToOutput(options.output, [&](raw_ostream &out) { return print(out); });
  }

private:
  Error print(raw_ostream &out) {
    auto compiled = [&](const Machine &machine, ModuleOp module, Machine::Output output) {
      std::string text;
      Error error = machine.compile(codeOf(module), output).moveInto(text);
      out << text;
      return error;
    };
    switch (options.emit) {
    case Emit::Llvm:
      return compiled(cpu, *cpuModule, Machine::Output::LlvmIr);
    case Emit::Assembly:
      return compiled(cpu, *cpuModule, Machine::Output::Assembly);
    case Emit::Ptx:
      return compiled(cuda, *cudaModule, Machine::Output::Assembly);
    case Emit::Plan:
      out << llvm::formatv("{0:2}\n", plan());
      break;
    default:
      out << *(options.emit == Emit::Nvvm ? cudaModule : cpuModule).get() << '\n';
    }
    return Error::success();
  }

  llvm::json::Value plan() {
    llvm::json::Object plan = describeProgram(program);
    plan["cpu"] = cpu.name();
    plan["fused"] = options.fuse;
    plan["targets"] = llvm::json::Object{{"cpu", describeTarget(*cpuModule)},
                                         {"cuda", describeTarget(*cudaModule)}};
    return plan;
  }

  Error link() {
    LibraryContents contents;
    contents.plan = llvm::formatv("{0}", plan());
    for (auto kernel : cpuModule->getOps<row::KernelOp>())
      contents.kernelNames.push_back(kernel.getSymName().str());

    // PTX is one text and so one job, which goes first. The CPU's smaller jobs fill in around it.
    constexpr unsigned cpuJobs = 8;
    auto parts = split(codeOf(*cpuModule), cpuJobs);
    parts.insert(parts.begin(), std::move(split(codeOf(*cudaModule), 1).front()));
    std::vector<std::string> results(parts.size());
    LogicalResult compiled = failableParallelForEachN(&context, 0, parts.size(), [&](size_t i) {
      auto result = i == 0 ? cuda.compile(*parts[i], Machine::Output::Assembly)
                           : cpu.compile(*parts[i], Machine::Output::Object);
      return failure(llvm::errorToBool(std::move(result).moveInto(results[i])));
    });
    if (failed(compiled))
      return passFailure();
    contents.ptx = results.front();
    contents.objects.assign(results.begin() + 1, results.end());
    return writeLibrary(contents, cpu, options.output);
  }

  const lang::Program &program;
  const CompileOptions &options;
  Machine cpu, cuda = Machine::cuda();
  MLIRContext context;
  OwningOpRef<ModuleOp> cpuModule, cudaModule;
};

} // namespace

Error compile(const lang::Program &program, const CompileOptions &options) {
  if (options.emit == Emit::Checked)
    return llvm::writeToOutput(options.output, [&](raw_ostream &out) {
      std::ostringstream listing;
      lang::print(program, listing);
      out << listing.str();
      return Error::success();
    });
  Expected<Machine> cpu = Machine::cpu(options.cpu);
  if (!cpu)
    return cpu.takeError();
  return Compilation(program, options, std::move(*cpu)).run();
}

} // namespace loop
