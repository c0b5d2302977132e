#include "runtime/cli/CommandLine.h"

#include "runtime/cli/Commands.h"
#include "runtime/cli/Data.h"

#include <CLI/CLI.hpp>
#include <c10/util/Exception.h>

#include <cstdio>
#include <iostream>

using namespace loop;
using namespace loop::cli;

namespace {

constexpr int maxThreads = 1024;
const CLI::Validator count = CLI::Range(1, std::numeric_limits<int32_t>::max()).description("");
const CLI::Validator duration = CLI::Range(0.0, 1e9).description("");

template <typename Target>
void addLibrary(CLI::App &command, Target &library) {
  command.add_option("LIB", library, "A library that loopc wrote")->required();
}

void addAssignments(CLI::App &command, ModelFlags &flags) {
  command.add_option("--set", flags.assignments, "Set an option, a setting or a scalar parameter")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
}

void addModelFlags(CLI::App &command, ModelFlags &flags, const std::string &batchHelp) {
  addAssignments(command, flags);
  command.add_option("--seed", flags.seed, "Seeds every random number")->capture_default_str();
  command.add_option("--batch", flags.batch, batchHelp)->check(count);
  command.add_option("--threads", flags.threads, "Threads (default: one for each core)")
      ->check(CLI::Range(1, maxThreads).description(""));
  command.add_option("--device", flags.placement.device,
                     "cpu, cuda or cuda:N (default: a GPU if there is one)");
  command.add_option("--precision", flags.placement.precision,
                     "bf16 or f32 (default: bf16 on a GPU; the CPU has only f32)");
  command.add_option("--simulator", flags.placement.simulator,
                     "For tests: a warp simulator to stand in for the GPU");
}

void addValidation(CLI::App &command, TrainFlags &flags) {
  CLI::Option *data = command.add_option("--validate", flags.validate,
                                         "Score on these examples, and keep the best weights");
  command
      .add_option("--validate-tasks", flags.validateTasks,
                  "For ARC: do so on a pair of each of so many tasks, which training leaves out")
      ->check(count)
      ->excludes(data);
  command
      .add_option("--validate-every", flags.validateEvery,
                  "Steps between scores (default: a twentieth of the run)")
      ->check(count);
  command
      .add_option("--validate-sample", flags.validateSample,
                  "The most examples to score (default: 1000; more on ARC)")
      ->check(count);
  command.add_option("--validate-set", flags.validateAssignments, "As --set, for validation alone")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
}

CLI::App *addTrain(CLI::App &app, TrainFlags &flags) {
  CLI::App *command = app.add_subcommand("train", "Train a solver; the same command resumes");
  addLibrary(*command, flags.library);
  command->add_option("--data", flags.data, "The training examples")->required();
  command->add_option("--out", flags.out, "The run's folder")->required();
  command->add_option("--steps", flags.steps, "The length of the run, and so of its schedule")
      ->check(count);
  command->add_option("--minutes", flags.minutes, "Stop early, after this long")->check(duration);
  command->add_option("--save-every", flags.saveEvery, "Seconds between checkpoints")
      ->check(duration)
      ->capture_default_str();
  command->add_option("--weights", flags.weights, "Start from these, and not from random ones");
  command
      ->add_option("--micro-batch", flags.microBatch,
                   "The most examples with a tape at once (default: as many as fit)")
      ->check(count);
  addValidation(*command, flags);
  command
      ->add_option("--sample", flags.sample,
                   "Train on so many examples, taken at random by the seed")
      ->check(count);
  command->add_flag("--no-augment", flags.noAugment, "Train on the examples as they are");
  addModelFlags(*command, flags.model, "Slots (default: the program's)");
  return command;
}

CLI::App *addSolving(CLI::App &app, const std::string &name, const std::string &help,
                     const std::string &dataName, SolveFlags &flags) {
  CLI::App *command = app.add_subcommand(name, help);
  addLibrary(*command, flags.library);
  command->add_option("--weights", flags.weights, "A run's folder or a .safetensors file");
  command->add_option(dataName, flags.data, "The examples")->required();
  command->add_option("--limit", flags.limit, "Take only the first examples")->check(count);
  command->add_flag("--json", flags.json, "Print JSON");
  command->add_flag("--check", flags.check,
                    "Stop at a value that is not finite, and name its source line");
  addModelFlags(*command, flags.model,
                "The most examples in flight (default: 64, or 768 on a GPU)");
  return command;
}

CLI::App *addEval(CLI::App &app, EvalFlags &flags) {
  CLI::App *command = addSolving(app, "eval", "Score a solver", "--data", flags);
  command->add_option("--sample", flags.sample, "Take so many examples at random, by the seed")
      ->check(count);
  command->add_option("--out", flags.out, "A folder for the predictions; the same command resumes");
  command->add_option("--shard", flags.shard, "Take only part I of N")
      ->delimiter('/')
      ->type_name("I/N")
      ->check(count);
  command
      ->add_option("--halting", flags.halting,
                   "Whether each example halts by itself, or a batch (of 768) as one")
      ->check(CLI::IsMember({"example", "batch"}))
      ->capture_default_str();
  return command;
}

CLI::App *addBench(CLI::App &app, BenchFlags &flags) {
  CLI::App *command = app.add_subcommand("bench", "Time libraries side by side");
  addLibrary(*command, flags.libraries);
  command->add_option("--seconds", flags.seconds, "How long to take each measurement for")
      ->check(duration)
      ->capture_default_str();
  command->add_flag("--no-train", flags.noTrain, "Time inference only");
  command->add_flag("--json", flags.json, "Print a line of JSON for each library");
  addModelFlags(*command, flags.model,
                "Examples (default: as in eval; in training the program's, up to 64)");
  return command;
}

CLI::App *addInfo(CLI::App &app, InfoFlags &flags) {
  CLI::App *command = app.add_subcommand("info", "List a library's parameters and options");
  addLibrary(*command, flags.library);
  command->add_flag("--json", flags.json, "Print JSON");
  addAssignments(*command, flags.model);
  return command;
}

int dispatch(std::vector<std::string> arguments, const runtime::Peers &peers) {
  CLI::App app("Trains and runs the solvers that loopc compiles.", "loop");
  app.set_version_flag("--version", "loop " LOOP_VERSION);
  app.require_subcommand(0, 1);
  TrainFlags trainFlags;
  EvalFlags evalFlags;
  SolveFlags solveFlags;
  BenchFlags benchFlags;
  InfoFlags infoFlags;
  int signal = 0;
  addTrain(app, trainFlags)->callback([&] { signal = train(trainFlags, peers); });
  addEval(app, evalFlags)->callback([&] { evaluate(evalFlags, peers); });
  addSolving(app, "solve", "Print each answer", "FILE", solveFlags)->callback([&] {
    solve(solveFlags);
  });
  addBench(app, benchFlags)->callback([&] { bench(benchFlags); });
  addInfo(app, infoFlags)->callback([&] { info(infoFlags); });
  addDataCommands(app);
  // These are in Python.
  app.add_subcommand("trace", "Record named values at each iteration");
  app.add_subcommand("report", "Analyse a solver, and write a page of figures");
  app.add_subcommand("import", "Read a checkpoint that a paper's authors released");

  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);
  } catch (const CLI::Success &request) {
    return app.exit(request);
  } catch (const CLI::ParseError &error) {
    throw std::runtime_error(error.what() + std::string("; see --help"));
  }
  if (app.get_subcommands().empty())
    throw std::runtime_error("a command is required\n\n" + app.help());
  if (std::fflush(stdout) != 0 || std::ferror(stdout))
    throw std::runtime_error("cannot write to standard output");
  return signal == 0 ? 0 : 128 + signal;
}

} // namespace

int loop::cli::run(std::vector<std::string> arguments, const runtime::Peers &peers) {
  try {
    return dispatch(std::move(arguments), peers);
  } catch (const std::bad_alloc &) {
    std::cerr << "error: out of memory\n";
  } catch (const c10::OutOfMemoryError &) {
    std::cerr
        << "error: out of memory on the GPU; use a smaller --batch, or in training --micro-batch\n";
  } catch (const c10::Error &error) {
    std::cerr << "error: " << error.what_without_backtrace() << '\n';
  } catch (const std::exception &error) {
    std::cerr << "error: " << error.what() << '\n';
  }
  return 1;
}
