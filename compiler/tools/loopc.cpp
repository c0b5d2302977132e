#include "compiler/Driver/Compile.h"
#include "lang/Frontend.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/WithColor.h"

#include <csignal>
#include <filesystem>
#include <iostream>
#include <sys/time.h>

using namespace llvm;
using loop::Emit;

namespace {

cl::OptionCategory category("Options");

cl::opt<std::string> source(cl::Positional, cl::Required, cl::desc("FILE.loop"), cl::cat(category));
cl::opt<std::string> output("o", cl::value_desc("path"), cl::cat(category),
                            cl::desc("Where to write (FILE.so here, or for a stage the terminal)"));
cl::list<std::string> sizes("D", cl::Prefix, cl::value_desc("name=value"), cl::cat(category),
                            cl::desc("Set one of the solver's sizes"));
cl::opt<std::string> solver("solver", cl::value_desc("name"), cl::cat(category),
                            cl::desc("The solver to compile (the last one in the file)"));
cl::opt<std::string> cpu("cpu", cl::value_desc("name"), cl::cat(category),
                         cl::desc("The CPU to compile for, such as x86-64-v3 (this one)"));
cl::opt<std::string> depfile("depfile", cl::value_desc("path"), cl::cat(category),
                             cl::desc("Also write a Make rule that lists the files read"));
cl::opt<loop::MatmulType>
    matmul("matmul", cl::init(loop::MatmulType::F32), cl::cat(category),
           cl::desc("The type of the loop's products with weights, in inference on a CPU"),
           cl::values(clEnumValN(loop::MatmulType::F32, "f32", "(default)"),
                      clEnumValN(loop::MatmulType::Bf16, "bf16", "Needs AVX-512 BF16"),
                      clEnumValN(loop::MatmulType::Int8, "int8", "Needs AVX-512 VNNI")));
cl::opt<unsigned> maxSeconds("max-seconds", cl::init(120), cl::value_desc("N"), cl::cat(category),
                             cl::desc("Give up after this much CPU time (120); 0 for never"));
cl::opt<bool> noFuse("no-fuse", cl::cat(category), cl::desc("Make each op a kernel of its own"));
cl::opt<bool> report("report", cl::cat(category),
                     cl::desc("List each kernel's source lines, bytes moved and blocked fusions"));
cl::opt<Emit>
    emit("emit", cl::init(Emit::Library), cl::cat(category),
         cl::desc("Stop at a stage, and print it"),
         cl::values(clEnumValN(Emit::Checked, "checked", "The inlined, checked program"),
                    clEnumValN(Emit::Imported, "imported", "The loop, geo and row dialects"),
                    clEnumValN(Emit::Hoisted, "hoisted", "Phases"),
                    clEnumValN(Emit::Differentiated, "differentiated", "With backward phases"),
                    clEnumValN(Emit::Fused, "fused", "Ops grouped into kernels"),
                    clEnumValN(Emit::Planned, "planned", "Kernels launched on buffers"),
                    clEnumValN(Emit::Vector, "vector", "Vector code"),
                    clEnumValN(Emit::Llvm, "llvm", "LLVM IR"),
                    clEnumValN(Emit::Assembly, "asm", "Assembly"),

                    clEnumValN(Emit::Ptx, "ptx", "Assembly for a CUDA target"),
                    clEnumValN(Emit::Plan, "plan", "The JSON that the runtime reads"),
                    clEnumValN(Emit::Library, "library", "The shared object (default)")));

cl::opt<loop::Target>
    target("target", cl::init(loop::Target::Cpu), cl::cat(category),
           cl::desc("Whose stage or report to print; a library holds all three"),
           cl::values(clEnumValN(loop::Target::Cpu, "cpu", "(default)"),
                      clEnumValN(loop::Target::Cuda, "cuda", "In f32 (default for ptx)"),
                      clEnumValN(loop::Target::CudaBf16, "cuda_bf16", "With bf16 matmuls")));

int fail(const Twine &message) {
  WithColor::error() << message << '\n';
  return 1;
}

/// Leaves from any thread or handler, with no half-written file behind.
[[noreturn]] void leave(int status) {
  sys::RunInterruptHandlers();
  std::_Exit(status);
}

/// The front end bounds its own work. These catch what is too much for the stages after it.
void refuseExcess() {
  install_bad_alloc_error_handler([](void *, const char *, bool) {
    leave(fail("out of memory; make the program's sizes smaller"));
  });
  std::signal(SIGPROF, [](int) {
    leave(fail("compiling takes too long; make the program shorter, or raise --max-seconds"));
  });
  itimerval timer{{}, {maxSeconds, 0}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

/// The absolute path, as Make and Ninja read it.
std::string escapeForMake(const std::filesystem::path &path) {
  std::string escaped;
  for (char c : std::filesystem::absolute(path).string()) {
    if (c == ' ' || c == '#' || c == '$')
      escaped += c == '$' ? '$' : '\\';
    escaped += c;
  }
  return escaped;
}

Error writeDepfile(const loop::lang::Program &program) {
  const auto folder = std::filesystem::path(source.getValue()).parent_path();
  return writeToOutput(depfile, [&](raw_ostream &out) {
    out << escapeForMake(output.getValue()) << ':';
    for (const auto &[name, text] : program.sources)
      if (sys::fs::exists((folder / name).string())) // The stdlib's are inside loopc.
        out << ' ' << escapeForMake(folder / name);
    out << '\n';
    return Error::success();
  });
}

/// A library replaces only a library, and a printed stage never does.
bool holdsSomethingElse(const std::string &path) {
  if (path == "-" || !sys::fs::is_regular_file(path))
    return false;
  auto file = MemoryBuffer::getFile(path);
  return file && (*file)->getBufferSize() > 0 &&
         (*file)->getBuffer().starts_with("\177ELF") != (emit == Emit::Library);
}

} // namespace

int main(int argc, char **argv) {
  InitLLVM llvm(argc, argv);
  setBugReportMsg("loopc crashed. Please report it, with the program that caused it.\n");
  cl::HideUnrelatedOptions(category);
  cl::SetVersionPrinter([](raw_ostream &out) { out << "loopc " LOOP_VERSION "\n"; });
  cl::ParseCommandLineOptions(argc, argv, "Compiles a solver to a library for CPU and CUDA.\n");

  refuseExcess();

  loop::lang::Request request{source, solver, {}};
  for (StringRef size : sizes) {
    auto [name, value] = size.split('=');
    if (name.empty() || value.empty())
      return fail("-D takes name=value, not '" + size + "'");
    request.sizes.emplace_back(name, value);
  }
  if (report && emit < Emit::Planned)
    return fail("--report describes kernels, which do not exist before --emit=planned");
  if (emit == Emit::Ptx && target == loop::Target::Cpu)
    target = loop::Target::Cuda;
  if (output.empty() && source == "-" && emit == Emit::Library)
    return fail("a program from standard input needs -o LIB.so");
  if (output.empty())
    output = emit == Emit::Library ? (sys::path::stem(source) + ".so").str() : "-";
  if (sys::path::extension(output).equals_insensitive(".loop") ||
      sys::fs::equivalent(source, output))
    return fail("writing " + output + " would overwrite source; usage: loopc FILE.loop -o LIB.so");
  if (sys::fs::is_directory(output))
    return fail("-o takes the name of a file, but " + output + " is a folder");
  if (holdsSomethingElse(output))
    return fail(output + " holds another kind of file; choose another name, or remove it");
  if (sys::path::extension(depfile).equals_insensitive(".loop"))
    return fail("writing " + depfile + " would overwrite source; --depfile takes a path to write");

  std::optional<loop::lang::Program> program = loop::lang::check(request, std::cerr);
  if (!program)
    return 1;
  // First, as the linker resets every option.
  if (Error error = depfile.empty() ? Error::success() : writeDepfile(*program))
    return fail(toString(std::move(error)));
  if (Error error = loop::compile(*program, {emit, target, output, cpu, !noFuse, report, matmul}))
    return fail(toString(std::move(error)));
  return 0;
}
