#include "runtime/data/MazeFile.h"

#include "runtime/data/BoardText.h"
#include "runtime/data/TableHeader.h"

#include <algorithm>
#include <fmt/format.h>
#include <utility>

namespace loop::data {
namespace {

/// People also write a free cell as a dot, which no editor trims.
constexpr std::string_view cellCharacters = "# SGo.";

bool isBlank(std::string_view text) { return text.find_first_not_of(' ') == text.npos; }

/// Whether a text is cells of a maze, or is likely to have been.
bool resemblesCells(std::string_view text) {
  auto isCell = [](char c) { return cellCharacters.find(c) != cellCharacters.npos; };
  return !isBlank(text) && 10 * std::ranges::count_if(text, isCell) >= 9 * std::ssize(text);
}

bool resemblesMaze(std::string_view text) {
  return resemblesCells(text) && text.find_first_of("SG") != text.npos;
}

/// A # is also a wall, so a comment has no field that could be a maze, however damaged.
bool isMazeComment(std::string_view line, const Fields &fields) {
  auto couldBeMaze = [](std::string_view field) {
    const bool isRule = field.find_first_not_of("# -=") == field.npos;
    const bool isText = field.size() <= maxMazeSide && (isRule || hasWords(field, "SGo"));
    return resemblesMaze(field) || (std::ranges::count(field, char{Wall}) > 1 && !isText);
  };
  return std::ranges::none_of(fields, couldBeMaze) && isComment(line);
}

bool hasPath(std::string_view grid) { return grid.find(Path) != grid.npos; }

/// As in text that was copied from a web page.
std::string withPlainSpaces(std::string_view line) {
  if (line.find("\u00A0") == line.npos)
    return std::string(line);
  std::string plain;
  for (std::string_view character : splitCharacters(line))
    plain += character == "\u00A0" ? " " : character;
  return plain;
}

std::string toGrid(std::string_view text) {
  std::string grid(text);
  std::ranges::replace(grid, '.', char{Free});
  return grid;
}

class MazeReader {
public:
  MazeReader(std::istream &in, const std::string &name) : lines(in, maxLineBytes), name(name) {}

  std::vector<Maze> readAll() && {
    try {
      while (lines.advance())
        readLine(withPlainSpaces(lines.verbatim()));
      closeDrawing();
      if (mazes.empty())
        throw BadLine("the file ends with no maze");
    } catch (const BadLine &cause) {
      lines.blame(name, cause);
    }
    return std::move(mazes);
  }

private:
  void readLine(std::string_view line) {
    const Fields fields = splitVerbatim(line, header ? header->delimiter : tableDelimiters);
    const bool hasCells = std::ranges::any_of(fields, resemblesCells);
    const bool isDrawable = !header && fields.size() == 1 && fields[0].size() <= maxMazeSide;
    if (isDrawable && (hasCells || isMissingRow(fields[0])))
      return readDrawnRow(fields[0]);
    closeDrawing();
    if (isDecoration(lines.line()) || isMazeComment(lines.line(), fields))
      return;
    if (auto found = parseHeader(line))
      header = found;
    else if (header)
      readTableRow(fields);
    else if (hasCells)
      readListRow(fields);
    else
      skipTitle(line);
  }

  /// Any number may head the file, but later only one may come between two mazes.
  void skipTitle(std::string_view line) {
    if (!isTitle(line) || !hasWords(line, "SGo") ||
        (!mazes.empty() && std::exchange(isUnderTitle, true)))
      throw BadLine(fmt::format("expected a maze of '#', ' ', 'S' and 'G', but found {:?}; if this "
                                "is a comment, start it with #",
                                line.substr(0, 40)));
  }

  void readTableRow(const Fields &fields) {
    header->requireColumns(fields);
    if (std::any_of(fields.begin() + header->columns, fields.end(), resemblesMaze))
      throw BadLine(
          fmt::format("the row has a maze beyond the header's {} fields", header->columns));
    add(fields[header->puzzleColumn], fields[header->solutionColumn], lines.number());
  }

  void readListRow(Fields fields) {
    // A field that is as long as a maze is a grid too, whatever it is written in.
    const size_t cells = std::ranges::find_if(fields, resemblesCells)->size();
    std::erase_if(fields, [&](std::string_view field) {
      return !resemblesCells(field) && (field.size() != cells || hasWords(field, "SGo"));
    });
    if (fields.size() > 2)
      throw BadLine(fmt::format("the row has {} grids; add a header that names the 'question' and "
                                "'answer' columns",
                                fields.size()));
    if (fields.size() == 2 && hasPath(fields[0]))
      std::swap(fields[0], fields[1]);
    add(fields[0], fields.size() == 2 ? fields[1] : "", lines.number());
  }

  /// Whether a line that does not look like cells is a row all the same, being all free or damaged.
  bool isMissingRow(std::string_view line) const {
    if (drawing.empty())
      return !line.empty() && isBlank(line);
    const bool isDamaged = line.size() == width && line.find_first_of("#.") != line.npos;
    return drawing.size() < width && (isDamaged || (isBlank(line) && line.size() >= width));
  }

  void readDrawnRow(std::string_view row) {
    if (size_t bad = row.find_first_not_of(cellCharacters); bad != row.npos)
      throw BadLine(fmt::format("character {} is {:?}; a maze is drawn with '#', 'S', 'G', and ' ' "
                                "or '.' for a free cell",
                                bad + 1, row[bad]));
    if (drawing.size() > maxMazeSide)
      throw BadLine(fmt::format("the maze has more than {} rows; put an empty line between mazes",
                                maxMazeSide));
    if (drawing.empty())
      drawingLine = lines.number();
    drawing.emplace_back(row);
    width = std::max(width, row.size());
  }

  void closeDrawing() {
    std::vector<std::string> rows = std::exchange(drawing, {});
    const size_t side = rows.size(), columns = std::exchange(width, 0);
    const bool isRule = side == 1 && !resemblesMaze(rows[0]) &&
                        (mazes.empty() || columns * columns != mazes[0].question.size());
    if (isRule || std::ranges::all_of(rows, isBlank))
      return;
    // A maze has only one start, so these are small mazes, each on a line.
    if (std::ranges::all_of(rows, [](std::string_view row) {
          return row.find(Start) != row.npos && row.find(Goal) != row.npos;
        })) {
      for (size_t row = 0; row < side; ++row)
        addDrawn(rows[row], drawingLine + row);
      return;
    }
    auto overruns = [&](std::string_view row) {
      return row.find_first_not_of(' ', side) != row.npos;
    };
    if (columns < side || std::ranges::any_of(rows, overruns))
      throw BadLine(fmt::format("the maze that starts on line {} has {} rows and {} columns, but "
                                "must be square",
                                drawingLine, side, columns));
    std::string grid;
    for (std::string &row : rows) {
      row.resize(side, Free); // An editor may have trimmed spaces from its end, or added some.
      grid += row;
    }
    addDrawn(grid, drawingLine);
  }

  void addDrawn(std::string grid, size_t line) {
    const std::string answer = hasPath(grid) ? grid : "";
    std::ranges::replace(grid, char{Path}, char{Free});
    add(grid, answer, line);
  }

  void add(std::string_view question, std::string_view answer, size_t line) {
    Maze maze{toGrid(question), std::nullopt, line};
    if (mazes.size() == maxMazes)
      throw BadLine(fmt::format("the file has more than {} mazes", maxMazes));
    if (isBlank(question))
      throw BadLine("the maze is missing");
    if (auto fault = findMazeFault(maze.question))
      throw BadLine(*fault);
    if (!mazes.empty() && mazes[0].question.size() != question.size())
      throw BadLine(fmt::format("the maze has {} cells, but that of line {} has {}",
                                question.size(), mazes[0].line, mazes[0].question.size()));
    if (!isBlank(answer)) {
      maze.answer = toGrid(answer);
      if (auto violation = findMazeViolation(maze.question, *maze.answer))
        throw BadLine("the answer is wrong: " + *violation);
    }
    mazes.push_back(std::move(maze));
    isUnderTitle = false;
  }

  LineReader lines;
  const std::string &name;
  std::vector<Maze> mazes;
  std::optional<TableHeader> header;
  std::vector<std::string> drawing; ///< The rows so far of a maze drawn as lines.
  size_t width = 0, drawingLine = 0;
  bool isUnderTitle = false;
};

} // namespace

bool holdsMazes(std::istream &in) {
  constexpr size_t linesToSee = 2 * maxMazeSide;
  LineReader lines(in, maxLineBytes);
  bool found = false;
  try {
    while (lines.number() < linesToSee && lines.advance()) {
      const std::string line = withPlainSpaces(lines.verbatim());
      const Fields fields = splitVerbatim(line, tableDelimiters);
      if (std::ranges::any_of(fields, resemblesMaze))
        found = true;
      else if (std::ranges::none_of(fields, resemblesCells) &&
               (cellsOf(lines.line()).size() >= boardSide ||
                std::ranges::any_of(wordsOf(lines.line()), resemblesBoard)))
        return false;
    }
  } catch (const BadLine &) {
    // Whichever reader takes the text will report it.
  }
  return found;
}

std::vector<Maze> readMazes(std::istream &in, const std::string &name) {
  return MazeReader(in, name).readAll();
}

void writeMazes(std::ostream &out, std::span<const Maze> mazes) {
  out << "source,question,answer,rating\n";
  for (const Maze &maze : mazes)
    out << fmt::format("generated,{},{},{}\n", maze.question, *maze.answer,
                       std::ranges::count(*maze.answer, char{Path}) + 2);
}

} // namespace loop::data
