#include "runtime/data/PuzzleFile.h"

#include "runtime/data/BoardText.h"
#include "runtime/data/TableHeader.h"

#include <algorithm>
#include <fmt/format.h>
#include <utility>

namespace loop::data {
namespace {

size_t countBlanks(std::string_view board) {
  return std::ranges::count(board, '.') + std::ranges::count(board, '0');
}

class PuzzleReader {
public:
  PuzzleReader(std::istream &in, const std::string &name) : lines(in, maxLineBytes), name(name) {}

  PuzzleList readAll() && {
    try {
      while (lines.advance())
        readLine(lines.line());
      requireNoOpenGrid();
      if (puzzles.empty())
        throw BadLine(lines.number() == 0 ? "the file is empty" : "the file ends with no puzzle");
    } catch (const BadLine &cause) {
      lines.blame(name, cause);
    }
    return std::move(puzzles);
  }

private:
  void readLine(std::string_view line) {
    if (isComment(line))
      return;
    if (isDecoration(line)) {
      // In a grid whose blanks are empty fields, so is a whole row of blanks.
      if (grid.find(' ') != std::string::npos && cellsOf(line).size() == boardSide)
        readGridRow(cellsOf(line));
      return;
    }
    if (header)
      return readTableRow(line);

    std::string cells = cellsOf(line);
    if (cells.size() == boardSide)
      return readGridRow(cells);
    requireNoOpenGrid();
    if (cells.size() == boardCells)
      return add(cells, "", lines.number());
    if (puzzles.empty() && cells == "9") // The size of the grid that follows.
      return;
    header = parseHeader(line);
    if (!header && !skipTitle(line))
      readListRow(line);
  }

  /// Any number may head the file, but later only one may come between two grids.
  bool skipTitle(std::string_view line) {
    return !listHasSolutions.has_value() && isTitle(line) &&
           (puzzles.empty() || !std::exchange(isUnderTitle, true));
  }

  void readTableRow(std::string_view line) {
    Fields fields = splitFields(line, header->delimiter);
    bool hasBoard =
        fields.size() > header->puzzleColumn && fields[header->puzzleColumn].size() == boardCells;
    if (auto repeated = hasBoard ? std::nullopt : parseHeader(line)) {
      header = repeated;
      return;
    }
    header->requireColumns(fields);
    if (std::any_of(fields.begin() + header->columns, fields.end(), resemblesBoard))
      throw BadLine(
          fmt::format("the row has a board beyond the header's {} fields", header->columns));
    add(fields[header->puzzleColumn], fields[header->solutionColumn], lines.number());
  }

  void readListRow(std::string_view line) {
    Fields boards = wordsOf(line);
    if (std::ranges::none_of(boards, resemblesBoard)) {
      if (boards.size() == 1 && countBlanks(boards[0]) > 0)
        parseBoard(boards[0], "puzzle"); // Throws, with the more exact cause.
      throw BadLine(
          fmt::format("expected a puzzle of {} cells or a grid row of {}, but found {:?}; "
                      "if this is a comment, start it with #",
                      boardCells, boardSide, line.substr(0, 40)));
    }
    std::erase_if(boards, [](auto word) { return !resemblesBoard(word); });
    if (boards.size() > 2)
      throw BadLine(fmt::format("the row has {} boards; add a header that names the 'puzzle' and "
                                "'solution' columns",
                                boards.size()));
    bool hasSolution = boards.size() == 2;
    if (hasSolution && boards[0].size() == boardCells && countBlanks(boards[0]) == 0 &&
        countBlanks(boards[1]) > 0)
      std::swap(boards[0], boards[1]);
    add(boards[0], hasSolution ? boards[1] : "", lines.number());

    if (countCells(line) > boards.size() * boardCells + boardCells / 2)
      throw BadLine("the row has digits enough for another board, but they are not in one piece");

    // In tdoku's `puzzle:count:solution`, only puzzles with one solution come with it.
    bool isCounted = line.size() > boardCells && line[boardCells] == ':';
    if (!isCounted && listHasSolutions.value_or(hasSolution) != hasSolution) {
      size_t above = puzzles[puzzles.size() - 2].unpack().line;
      throw BadLine(fmt::format("line {} lacks its puzzle or its solution, but line {} has both",
                                hasSolution ? above : lines.number(),
                                hasSolution ? lines.number() : above));
    }
    listHasSolutions = hasSolution;
  }

  void readGridRow(const std::string &cells) {
    if (grid.empty())
      gridLine = lines.number();
    grid += cells;
    if (grid.size() == boardCells) {
      std::ranges::replace(grid, ' ', '.');
      add(grid, "", gridLine);
      grid.clear();
    }
  }

  void requireNoOpenGrid() const {
    if (!grid.empty())
      throw BadLine(
          fmt::format("the grid that starts on line {} stops after {} of its {} rows; a row "
                      "is {} cells, each 1 to 9, or '.' or '0' for a blank",
                      gridLine, grid.size() / boardSide, boardSide, boardSide));
  }

  void add(std::string_view givens, std::string_view solution, size_t line) {
    if (puzzles.size() == maxPuzzles)
      throw BadLine(fmt::format("the file has more than {} puzzles", maxPuzzles));
    Puzzle puzzle{parseBoard(givens, "puzzle"), std::nullopt, line};
    if (!solution.empty()) {
      puzzle.solution = parseBoard(solution, "solution");
      if (auto violation = findViolation(puzzle.givens, *puzzle.solution))
        throw BadLine("the solution is wrong: " + *violation);
    }
    puzzles.emplace_back(puzzle);
    isUnderTitle = false;
  }

  LineReader lines;
  const std::string &name;
  PuzzleList puzzles;
  std::optional<TableHeader> header;
  std::optional<bool> listHasSolutions; ///< Empty until the first row of a list.
  std::string grid;                     ///< The cells so far of a grid that is not yet whole.
  size_t gridLine = 0;
  bool isUnderTitle = false;
};

} // namespace

PuzzleList readPuzzles(const std::filesystem::path &path) {
  std::ifstream in = openText(path);
  return readPuzzles(in, path.string());
}

PuzzleList readPuzzles(std::istream &in, const std::string &name) {
  return PuzzleReader(in, name).readAll();
}

void writePuzzles(std::ostream &out, std::span<const Puzzle> puzzles) {
  out << "puzzle,solution\n";
  for (const Puzzle &puzzle : puzzles)
    out << toString(puzzle.givens) << ',' << (puzzle.solution ? toString(*puzzle.solution) : "")
        << '\n';
}

} // namespace loop::data
