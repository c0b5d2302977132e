#include "runtime/cli/Data.h"

#include "runtime/cli/Progress.h"
#include "runtime/data/PuzzleFile.h"
#include "runtime/data/SudokuGenerator.h"
#include "runtime/exec/Team.h"
#include "runtime/support/Error.h"
#include "runtime/support/Files.h"

#include <CLI/CLI.hpp>

#include <sstream>

namespace loop::cli {
using namespace runtime;

struct DataFlags {
  int64_t count = 1000;
  int givens = 30;
  uint64_t seed = 0;
  std::optional<std::string> out;
};

static std::string generateCsv(const DataFlags &flags) {
  std::vector<data::Puzzle> puzzles(flags.count);
  std::atomic<int64_t> next = 0;
  Team team(0, 0);
  auto generate = [&](Worker &worker) {
    for (int64_t index = next++; index < flags.count && team.proceed(worker); index = next++)
      puzzles[index] = data::generatePuzzle(flags.seed, index, flags.givens);
  };
  Progress progress("generate", flags.count);
  team.run(flags.count, generate, [&] { progress.update(std::min(next.load(), flags.count)); });
  std::ostringstream csv;
  data::writePuzzles(csv, puzzles);
  return std::move(csv).str();
}

static void generateSudoku(const DataFlags &flags) {
  const std::string csv = generateCsv(flags);
  if (!flags.out) {
    fmt::print("{}", csv);
  } else if (!std::filesystem::exists(*flags.out)) {
    writeAtomically(*flags.out, {{csv}});
    fmt::print("Wrote {} puzzles to {}.\n", withCommas(flags.count), *flags.out);
  } else if (readFile(*flags.out) == csv) {
    fmt::print("{} already holds these puzzles.\n", *flags.out);
  } else {
    fail("{} exists and holds something else; remove it, or choose another name", *flags.out);
  }
}

void addDataCommands(CLI::App &app) {
  auto flags = std::make_shared<DataFlags>();
  CLI::App *command = app.add_subcommand("data", "Generate examples")
                          ->require_subcommand(1)
                          ->add_subcommand("sudoku", "Puzzles with one solution each, as CSV");
  command->add_option("--count", flags->count, "How many puzzles")
      ->check(CLI::Range(int64_t{1}, int64_t{data::maxPuzzles}))
      ->capture_default_str();
  command->add_option("--givens", flags->givens, "Filled cells in each")
      ->check(CLI::Range(data::fewestGivens, data::boardCells))
      ->capture_default_str();
  command->add_option("--seed", flags->seed, "Picks the puzzles")->capture_default_str();
  command->add_option("--out", flags->out, "The file to write (default: standard output)");
  command->callback([flags] { generateSudoku(*flags); });
}

} // namespace loop::cli
