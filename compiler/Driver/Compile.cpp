#include "compiler/Driver/Compile.h"

#include "compiler/Codegen/KernelFunction.h"
#include "compiler/Dialect/Loop/LoopOps.h"
#include "compiler/Driver/Import.h"
#include "compiler/Driver/Link.h"
#include "compiler/Driver/Pipeline.h"
#include "compiler/Driver/Plan.h"
#include "compiler/Driver/Report.h"
#include "compiler/Transforms/Derivatives.h"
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

constexpr size_t cpuJobs = 8;

/// A checked program is valid, so a pass that fails is the compiler's fault.
Error passFailure() {
  return llvm::createStringError("internal error; please report it, with the program");
}

/// Only `replay` can be done without.
Error refuseUnderivable(ModuleOp module) {
  for (RoutineOp routine : llvm::make_early_inc_range(module.getOps<RoutineOp>())) {
    auto location = routine->getAttrOfType<LocationAttr>(underivableAttrName);
    if (location && routine.getSymName() == "replay") {
      routine.erase();
    } else if (location) {
      auto place = location.findInstanceOf<FileLineColLoc>();
      return llvm::createStringError(
          llvm::formatv("{0}:{1}:{2}: this vjp's result is differentiated, but it passes through "
                        "attention, which has no second derivative\nhelp: put the result in "
                        "stop_gradient(...), or use finite differences",
                        place.getFilename().getValue(), place.getLine(), place.getColumn()));
    }
  }
  return Error::success();
}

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

/// One target's copy of the program.
struct Variant {
  StringRef name;
  Machine machine;
  bool narrow = false;
  OwningOpRef<ModuleOp> module = {};
};

class Compilation {
public:
  Compilation(const CompileOptions &options, const Machine &cpu)
      : options(options),
        variants{{{"cpu", cpu}, {"cuda", Machine::cuda()}, {"cuda_bf16", Machine::cuda(), true}}} {
    context.printOpOnDiagnostic(false);
    prepareContext(context);
    // MLIR's own messages are for those who ask to see a stage.
    if (options.emit == Emit::Library)
      context.getDiagEngine().registerHandler([](Diagnostic &) {});
  }

  Error run(const lang::Program &program) {
    OwningOpRef<ModuleOp> common = importProgram(program, context);
    llvm::json::Object plan = describeProgram(program, *common);
    const Stage last = lastStage(options.emit), fork = std::min(last, Stage::Hoisted);
    if (failed(runPipeline(*common, Stage::Imported, fork, {options.fuse, {}})))
      return passFailure();
    for (Variant &variant : variants)
      if (options.emit >= Emit::Plan || &variant == &chosen())
        if (Error error = lower(variant, *common, fork, last))
          return error;
    if (options.report)
      printReport(*chosen().module, llvm::outs());
    if (options.emit < Emit::Plan)
      return llvm::writeToOutput(options.output, [&](raw_ostream &out) { return print(out); });

    llvm::json::Object targets;
    for (Variant &variant : variants)
      targets[variant.name] = describeTarget(*variant.module);
    plan["targets"] = std::move(targets);
    plan["compiler"] = LOOP_VERSION;
    plan["cpu"] = variant(Target::Cpu).machine.name();
    plan["matmul"] = options.matmul == MatmulType::F32    ? "f32"
                     : options.matmul == MatmulType::Bf16 ? "bf16"
                                                          : "int8";
    plan["fused"] = options.fuse;
    llvm::json::Value json(std::move(plan));
    if (options.emit == Emit::Library)
      return link(llvm::formatv("{0}", json));
    return writeFile(options.output, llvm::formatv("{0:2}\n", json).str());
  }

private:
  Variant &variant(Target target) { return variants[llvm::to_underlying(target)]; }
  Variant &chosen() { return variant(options.target); }

  Error lower(Variant &variant, ModuleOp common, Stage fork, Stage last) {
    variant.module = common.clone();
    // Parameters and settings are always made on the CPU.
    if (!variant.machine.vectorUnit())
      for (StringRef name : {"initialize", "settings"})
        variant.module->lookupSymbol(name)->erase();
    const PipelineOptions pipeline{options.fuse, variant.machine.vectorUnit(), variant.narrow};
    const Stage differentiated = std::min(last, Stage::Differentiated);
    if (failed(runPipeline(*variant.module, fork, differentiated, pipeline)))
      return passFailure();
    if (Error error = refuseUnderivable(*variant.module))
      return error;
    if (failed(runPipeline(*variant.module, differentiated, last, pipeline)))
      return passFailure();
    return Error::success();
  }

  Error print(raw_ostream &out) {
    if (options.emit < Emit::Llvm) {
      out << *chosen().module << '\n';
      return Error::success();
    }
    std::string text;
    auto output = options.emit == Emit::Llvm ? Machine::Output::LlvmIr : Machine::Output::Assembly;
    Error error = chosen().machine.compile(codeOf(*chosen().module), output).moveInto(text);
    out << text;
    return error;
  }

  Error link(std::string plan) {
    Variant &cpu = variant(Target::Cpu);
    LibraryContents contents{std::move(plan), {}, {}, {}, std::vector<std::string>(cpuJobs)};
    for (auto kernel : cpu.module->getOps<row::KernelOp>())
      contents.kernelNames.push_back(kernel.getSymName().str());

    // Each PTX is one text and so one job. They go first, and the CPU's smaller jobs fill in.
    struct Job {
      OwningOpRef<ModuleOp> code;
      const Machine *machine;
      std::string *result;
    };
    std::vector<Job> jobs;
    auto addJobs = [&](Variant &variant, MutableArrayRef<std::string> results) {
      auto parts = split(codeOf(*variant.module), results.size());
      for (auto [part, result] : llvm::zip_equal(parts, results))
        jobs.push_back({std::move(part), &variant.machine, &result});
    };
    addJobs(variant(Target::Cuda), contents.ptx);
    addJobs(variant(Target::CudaBf16), contents.narrowPtx);
    addJobs(cpu, contents.objects);

    if (failed(failableParallelForEach(&context, jobs, [](Job &job) {
          auto output =
              job.machine->vectorUnit() ? Machine::Output::Object : Machine::Output::Assembly;
          return failure(
              llvm::errorToBool(job.machine->compile(*job.code, output).moveInto(*job.result)));
        })))
      return passFailure();
    return writeLibrary(contents, cpu.machine, options.output);
  }

  const CompileOptions &options;
  MLIRContext context;
  std::array<Variant, 3> variants;
};

} // namespace

Error compile(const lang::Program &program, const CompileOptions &options) {
  if (options.emit == Emit::Checked) {
    std::ostringstream listing;
    lang::print(program, listing);
    return writeFile(options.output, listing.str());
  }
  Expected<Machine> cpu = Machine::cpu(options.cpu, llvm::to_underlying(options.matmul));
  if (!cpu)
    return cpu.takeError();
  return Compilation(options, *cpu).run(program);
}

} // namespace loop
