#include "runtime/cli/Data.h"

#include "runtime/cli/Progress.h"
#include "runtime/data/MazeFile.h"
#include "runtime/data/MazeGenerator.h"
#include "runtime/data/ProsqaFile.h"
#include "runtime/data/ProsqaGenerator.h"
#include "runtime/data/PuzzleFile.h"
#include "runtime/data/SudokuGenerator.h"
#include "runtime/exec/Team.h"
#include "runtime/support/Error.h"
#include "runtime/support/Files.h"

#include <CLI/CLI.hpp>

#include <sstream>

namespace loop::cli {
using namespace runtime;

namespace {

/// The flags that every generator has.
struct DataFlags {
  int64_t count = 1000;
  uint64_t seed = 0;
  std::optional<std::string> out;
};

/// Makes each example from the seed and its index, on all threads, and gives the file's text.
template <typename Example, typename Make>
std::string generate(const DataFlags &flags, Make make,
                     void (&write)(std::ostream &, std::span<const Example>)) {
  std::vector<Example> examples(flags.count);
  std::atomic<int64_t> next = 0;
  Team team(0, 0);
  auto work = [&](Worker &worker) {
    for (int64_t index = next++; index < flags.count && team.proceed(worker); index = next++)
      examples[index] = make(flags.seed, index);
  };
  Progress progress("generate", flags.count);
  team.run(flags.count, work, [&] { progress.update(std::min(next.load(), flags.count)); });
  std::ostringstream text;
  write(text, examples);
  return std::move(text).str();
}

void save(const DataFlags &flags, std::string_view noun, const std::string &text) {
  if (!flags.out) {
    fmt::print("{}", text);
  } else if (!std::filesystem::exists(*flags.out)) {
    writeAtomically(*flags.out, {{text}});
    fmt::print("Wrote {} {} to {}.\n", withCommas(flags.count), noun, *flags.out);
  } else if (readFile(*flags.out) == text) {
    fmt::print("{} already holds these {}.\n", *flags.out, noun);
  } else {
    fail("{} exists and holds something else; remove it, or choose another name", *flags.out);
  }
}

/// Gives a command the common flags, and has it save the examples that `make` gives.
template <typename Example, typename Make>
void addGenerator(CLI::App &command, const std::string &noun, int64_t maxCount, Make make,
                  void (&write)(std::ostream &, std::span<const Example>)) {
  auto flags = std::make_shared<DataFlags>();
  command.add_option("--count", flags->count, "How many " + noun)
      ->check(CLI::Range(int64_t{1}, maxCount))
      ->capture_default_str();
  command.add_option("--seed", flags->seed, "Picks the " + noun)->capture_default_str();
  command.add_option("--out", flags->out, "The file to write (default: standard output)");
  command.callback([=, &write] { save(*flags, noun, generate(*flags, make, write)); });
}

void addSudoku(CLI::App &parent) {
  CLI::App &command = *parent.add_subcommand("sudoku", "Puzzles with one solution each, as CSV");
  auto givens = std::make_shared<int>(30);
  command.add_option("--givens", *givens, "Filled cells in each")
      ->check(CLI::Range(data::fewestGivens, data::boardCells))
      ->capture_default_str();
  auto make = [=](uint64_t seed, int64_t index) {
    return data::generatePuzzle(seed, index, *givens);
  };
  addGenerator(command, "puzzles", data::maxPuzzles, make, data::writePuzzles);
}

void addMaze(CLI::App &parent) {
  CLI::App &command = *parent.add_subcommand("maze", "Mazes with a shortest path each, as CSV");
  auto side = std::make_shared<int>(30);
  auto minPath = std::make_shared<std::optional<int>>();
  command.add_option("--side", *side, "Cells in a row and in a column")
      ->check(CLI::Range(data::minMazeSide, data::maxMazeSide))
      ->capture_default_str();
  command.add_option("--min-path", *minPath, "Fewest cells on the path (default: 110 at side 30)")
      ->check(CLI::Range(2, data::maxMazeSide * data::maxMazeSide));
  auto make = [=](uint64_t seed, int64_t index) {
    return data::generateMaze(seed, index, *side, minPath->value_or(data::usualMinPath(*side)));
  };
  addGenerator(command, "mazes", data::maxMazes, make, data::writeMazes);
}

void addProsqa(CLI::App &parent) {
  CLI::App &command = *parent.add_subcommand("prosqa", "Questions about paths in graphs, as JSON");
  auto vertices = std::make_shared<int>(24), hops = std::make_shared<int>(4);
  command.add_option("--vertices", *vertices, "Vertices in each graph")
      ->check(CLI::Range(4, data::maxGeneratedVertices))
      ->capture_default_str();
  command.add_option("--hops", *hops, "Edges on a shortest path to the answer")
      ->check(CLI::Range(1, data::maxGeneratedVertices / 2 - 1))
      ->capture_default_str();
  auto make = [=](uint64_t seed, int64_t index) {
    return data::generateQuestion(seed, index, *vertices, *hops);
  };
  addGenerator(command, "questions", data::maxGeneratedQuestions, make, data::writeQuestions);
}

} // namespace

void addDataCommands(CLI::App &app) {
  CLI::App &parent = *app.add_subcommand("data", "Generate examples")->require_subcommand(1);
  addSudoku(parent);
  addMaze(parent);
  addProsqa(parent);
}

} // namespace loop::cli
