// loop data
#include "runtime/cli/Progress.h"
#include "runtime/data/PuzzleFile.h"
#include "runtime/data/SudokuGenerator.h"
#include "runtime/exec/Team.h"
#include "runtime/support/Error.h"
#include "runtime/support/Files.h"

#include <sstream>

namespace loop::cli {
using namespace runtime;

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

void generateSudoku(const DataFlags &flags) {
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

} // namespace loop::cli
