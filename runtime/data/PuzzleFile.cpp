#include "runtime/data/PuzzleFile.h"

#include "runtime/data/BoardText.h"

#include <algorithm>
#include <cstring>
#include <fmt/format.h>
#include <fstream>

namespace loop::data {
namespace {

struct Header {
  std::string_view delimiter;
  size_t puzzleColumn, solutionColumn, columns;
};

std::optional<size_t> findColumn(const Fields &fields,
                                 std::initializer_list<std::string_view> names) {
  for (size_t column = 0; column < fields.size(); ++column)
    for (std::string_view name : names)
      if (std::ranges::equal(fields[column], name, {},
                             [](unsigned char c) { return std::tolower(c); }))
        return column;
  return std::nullopt;
}

/// A header names both a puzzle and a solution column. Any other is a title, and leaves the columns
/// to be told by their contents.
std::optional<Header> parseHeader(std::string_view line) {
  for (size_t index = 0; index < tableDelimiters.size(); ++index) {
    std::string_view delimiter = tableDelimiters.substr(index, 1);
    Fields fields = splitFields(line, delimiter);
    auto puzzle =
        findColumn(fields, {"puzzle", "puzzles", "question", "questions", "quiz", "quizzes"});
    auto solution = findColumn(fields, {"solution", "solutions", "answer", "answers"});
    if (!puzzle || !solution)
      continue;
    while (fields.back().empty())
      fields.pop_back();
    return Header{delimiter, *puzzle, *solution, fields.size()};
  }
  return std::nullopt;
}

size_t countBlanks(std::string_view board) {
  return std::ranges::count(board, '.') + std::ranges::count(board, '0');
}

class PuzzleReader {
public:
  PuzzleReader(std::istream &in, const std::string &name) : lines(in, maxLineBytes), name(name) {}

  std::vector<Puzzle> readAll() && {
    try {
      while (lines.advance())
        readLine(lines.line());
      requireNoOpenGrid();
      if (puzzles.empty())
        throw BadLine(lines.number() == 0 ? "the file is empty" : "the file ends with no puzzle");
    } catch (const BadLine &cause) {
      throw std::runtime_error(
          fmt::format("{}:{}: {}", name, std::max<size_t>(lines.number(), 1), cause.what()));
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
    if (header || (!listHasSolutions.has_value() && isTitle(line)))
      return;
    readListRow(line);
  }

  void readTableRow(std::string_view line) {
    Fields fields = splitFields(line, header->delimiter);
    bool hasBoard =
        fields.size() > header->puzzleColumn && fields[header->puzzleColumn].size() == boardCells;
    if (auto repeated = hasBoard ? std::nullopt : parseHeader(line)) {
      header = repeated;
      return;
    }
    if (fields.size() < header->columns)
      throw BadLine(fmt::format("the row has only {} of the header's {} fields", fields.size(),
                                header->columns));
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
      size_t above = puzzles[puzzles.size() - 2].line;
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
    puzzles.push_back(puzzle);
  }

  LineReader lines;
  const std::string &name;
  std::vector<Puzzle> puzzles;
  std::optional<Header> header;
  std::optional<bool> listHasSolutions; ///< Empty until the first row of a list.
  std::string grid;                     ///< The cells so far of a grid that is not yet whole.
  size_t gridLine = 0;
};

} // namespace

std::vector<Puzzle> readPuzzles(const std::filesystem::path &path) {
  if (std::filesystem::is_directory(path))
    throw std::runtime_error(fmt::format("{}: is a folder, not a file of puzzles", path.string()));
  std::ifstream in(path, std::ios::binary);
  if (!in)
    throw std::runtime_error(fmt::format("{}: {}", path.string(), std::strerror(errno)));
  return readPuzzles(in, path.string());
}

std::vector<Puzzle> readPuzzles(std::istream &in, const std::string &name) {
  return PuzzleReader(in, name).readAll();
}

void writePuzzles(std::ostream &out, std::span<const Puzzle> puzzles) {
  out << "puzzle,solution\n";
  for (const Puzzle &puzzle : puzzles)
    out << toString(puzzle.givens) << ',' << (puzzle.solution ? toString(*puzzle.solution) : "")
        << '\n';
}

} // namespace loop::data
