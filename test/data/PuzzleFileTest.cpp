#include "runtime/data/PuzzleFile.h"
#include "runtime/data/Random.h"
#include "runtime/data/SudokuGenerator.h"
#include "runtime/data/TextRows.h"

#include <algorithm>
#include <gmock/gmock.h>
#include <sstream>

namespace loop::data {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

const std::vector<Puzzle> samples{generatePuzzle(4, 0, 30), generatePuzzle(4, 1, 30)};

/// Writes the samples into `form`: $p and $q are the puzzles with dots, $P and $Q with zeros, and
/// $s and $t their solutions.
std::string expand(std::string form) {
  for (size_t at; (at = form.find('$')) != std::string::npos;) {
    size_t name = std::string_view("pqPQst").find(form[at + 1]);
    const Puzzle &sample = samples[name % 2];
    form.replace(at, 2,
                 toString(name < 4 ? sample.givens : *sample.solution, name < 2 ? '.' : '0'));
  }
  return form;
}

std::vector<Puzzle> read(const std::string &text) {
  std::istringstream in(text);
  std::vector<Puzzle> puzzles;
  std::ranges::transform(readPuzzles(in, "file"), back_inserter(puzzles), &PackedPuzzle::unpack);
  return puzzles;
}

void expectSamples(const std::string &text, bool withSolutions) {
  SCOPED_TRACE(text);
  std::vector<Puzzle> puzzles = read(text);
  ASSERT_EQ(puzzles.size(), samples.size());
  for (size_t index = 0; index < samples.size(); ++index) {
    EXPECT_EQ(puzzles[index].givens, samples[index].givens);
    EXPECT_EQ(puzzles[index].solution, withSolutions ? samples[index].solution : std::nullopt);
  }
}

void expectRefusal(const std::string &form, int line, const std::string &cause) {
  EXPECT_THAT([&] { read(expand(form)); },
              ThrowsMessage<std::runtime_error>(testing::AllOf(
                  testing::StartsWith("file:" + std::to_string(line) + ": "), HasSubstr(cause))))
      << form;
}

struct GridStyle {
  std::string blank = ".", betweenCells = "", betweenBoxes = "", betweenBands = "";
};

std::string drawGrid(const Board &board, const GridStyle &style = {}) {
  std::string text;
  for (int cell = 0; cell < boardCells; ++cell) {
    text += board[cell] == 0 ? style.blank : std::to_string(board[cell]);
    text += cell % 9 == 8 ? "\n" : cell % 3 == 2 ? style.betweenBoxes : style.betweenCells;
    text += cell == 26 || cell == 53 ? style.betweenBands : "";
  }
  return text;
}

TEST(PuzzleFile, ReadsWhatItWrites) {
  std::vector<Puzzle> puzzles = samples;
  puzzles[1].solution.reset();
  std::ostringstream out;
  writePuzzles(out, puzzles);
  EXPECT_EQ(out.str(), expand("puzzle,solution\n$p,$s\n$q,\n"));
  std::vector<Puzzle> again = read(out.str());
  EXPECT_EQ(again.at(0).solution, samples[0].solution);
  EXPECT_EQ(again.at(1).solution, std::nullopt);
}

TEST(PuzzleFile, ReadsTablesInEveryForm) {
  for (const char *form : {
           "quizzes,solutions\n$P,$s\n$Q,$t",
           "Puzzle;SOLUTION;rating\r\n$p;$s;1,5\r\n$q;$t;2\r\n",
           "answer\tsource\tquestion\r$s\ta, b\t$p\r$t\t\t$q\r",
           "note,\"puzzle\",solution\n\"a \"\"b\"\", c\",\"$p\",\"$s\"\n5\" wide, $q , $t\n",
           "\xEF\xBB\xBFpuzzle,solution,\n=\"$P\",=\"$s\",\n'$Q,'$t,\n",
           "sep=;\nMy puzzles 2025;\n;\n\npuzzle;solution\n\n$p;$s\n;\n# next\n$q;$t\n\n",
           "puzzle,solution\n$p,$s\n\xEF\xBB\xBFsolution,puzzle\n$t,$q\n",
           "puzzle,solution,guess\n$p,$s,$t\n$q,$t,$s\n",
           "grid,filled\n$p,$s\n$q,$t\n",
           "$s,$P\n$t,$Q\n",
           "first one,$p,$s,22\nsecond,$q,$t,5\n",
           "$p $s\n$q|$t\n",
           "$p:1:$s\n$q:1:$t\n",
       })
    expectSamples(expand(form), true);
}

TEST(PuzzleFile, ReadsListsInEveryForm) {
  for (const char *form : {
           "$p\n$q",
           "  $P\t\r\n\r\n\xC2\xA0$Q \r\n",
           "puzzle\n\"$p\"\n\"$q\"\n",
           "id,puzzle\n1,$p\n2,$q\n",
           "Two puzzles, 31.01.2025\n#\n# $s\n#$t\n\"# a, b\"\n$p easy\n$q # rated 1.2\n",
       })
    expectSamples(expand(form), false);
}

TEST(PuzzleFile, ReadsGridsInEveryForm) {
  for (const GridStyle &style : std::vector<GridStyle>{{},
                                                       {"0", ",", ",", ",,,,,,,,\n"},
                                                       {"", ";", ";"},
                                                       {"", "\t", "\t"},
                                                       {".", "", "|", "-----------\n"},
                                                       {".", " ", " | ", "------+-------+------\n"},
                                                       {"0", "", " ", "\n"}}) {
    std::string first = drawGrid(samples[0].givens, style);
    std::string second = drawGrid(samples[1].givens, style);
    expectSamples("9\n" + first + second, false);
    expectSamples("Grid 01\n" + first + "\nGrid 02\n" + second, false);
  }
}

TEST(PuzzleFile, ReadsAGridRowOfEmptyFields) {
  Board board = samples[0].givens;
  std::fill_n(&board[4 * boardSide], boardSide, 0);
  EXPECT_EQ(read(drawGrid(board, {"", ",", ","})).at(0).givens, board);
}

TEST(PuzzleFile, ReadsUtf16InBothByteOrders) {
  std::string little = "\xFF\xFE", big = "\xFE\xFF";
  for (char c : expand("puzzle\tsolution\r\n$p\t$s\r\n$q\t$t\r\n")) {
    little += {c, '\0'};
    big += {'\0', c};
  }
  expectSamples(little, true);
  expectSamples(big, true);
  expectRefusal(little + "x", 1, "UTF-16");
}

TEST(PuzzleFile, NumbersLines) {
  std::vector<Puzzle> puzzles =
      read(expand("# one\r\n\r\n$p\r\n\r\n") + drawGrid(samples[1].givens));
  EXPECT_EQ(puzzles.at(0).line, 3);
  EXPECT_EQ(puzzles.at(1).line, 5);
}

TEST(PuzzleFile, RefusesWhatASpreadsheetHasDamaged) {
  expectRefusal("puzzle,solution\n$P,$s\n4.3E+78,8.6E+80\n", 3, "the number 4.3E+78");
  expectRefusal("puzzle;solution\n$p;8,64371E+80\n", 2, "rounded the solution");
  expectRefusal("$p,8.6e80\n", 1, "rounded the solution");
  expectRefusal("530070000600195" + std::string(66, '0'), 1, "rounded the puzzle");
  expectRefusal("4" + toString(samples[0].givens, '0').substr(3) + ",12\n", 1, "leading zeros");
}

TEST(PuzzleFile, TakesNoDamagedRowForATitleOrComment) {
  std::string puzzle = expand("$p"), lettered = puzzle;
  std::ranges::replace(lettered, '.', 'x');
  for (const std::string &row : std::vector<std::string>{
           "4.3E+78", "4,3E+78;8,6E+80", "easy,4.3E+78", "easy,,,22",
           "easy " + puzzle.substr(0, 20), "#VALUE!", "N/A,N/A", "#1,$p", "12", lettered,
           puzzle.substr(0, 12), puzzle + "1", "ab" + puzzle.substr(2), "#" + puzzle.substr(1)})
    expectRefusal(row + "\n$q\n", 1, "");
}

TEST(PuzzleFile, TakesNoGridInAnotherNotationForTitles) {
  const std::string grid = drawGrid(samples[0].givens);
  for (const std::string row :
       {"x816xx9xx\n", "O O 3 | O 2 O | 6 O O\n", "\u00B7\u00B73\u25022\n"}) {
    expectRefusal(row + grid, 1, "");
    expectRefusal(grid + row, 10, "");
  }
  expectRefusal(grid + "ab3c2d6ef\n9gh3i5jk1\n", 11, "");
}

TEST(PuzzleFile, RefusesBadRowsWithTheirCause) {
  std::string puzzle = expand("$p"), grid = drawGrid(samples[0].givens);
  expectRefusal("puzzle,solution\n$p,$s\n$q\n", 3, "only 1 of the header's 2 fields");
  expectRefusal("puzzle,solution\n$p,$s,$q,$t\n", 2, "beyond the header's 2 fields");
  expectRefusal("puzzle,solution\n,$s\n", 2, "the puzzle is missing");
  expectRefusal("puzzle,solution\n$p,123\n", 2, "the solution has 3 cells");
  expectRefusal("$p,$s\n$q\n", 2, "line 2 lacks its puzzle or its solution");
  expectRefusal("$p\n$q,$t\n", 2, "line 1 lacks its puzzle or its solution");
  expectRefusal("$p," + expand("$s").insert(54, " ").insert(27, " "), 1, "not in one piece");
  expectRefusal("$p,$s,$t\n", 1, "3 boards");
  expectRefusal("$q\n" + puzzle.substr(1), 2, "80 cells, not 81");
  expectRefusal("$q\n" + puzzle.substr(0, 30), 2, "30 cells, not 81");
  expectRefusal(puzzle.substr(0, 80) + "?", 1, "character 81 of the puzzle is '?'");
  expectRefusal("$p\nsee above\n$q\n", 2, "found \"see above\"");
  expectRefusal("$p,$t\n", 1, "where the puzzle gives");
  expectRefusal(std::string(81, '.') + "," + std::string(81, '1'), 1, "row 1 has two 1s");
  expectRefusal("\"$p\n$q\"\n", 1, "quote");
  expectRefusal(grid.substr(0, 80), 8, "starts on line 1 stops after 8");
  expectRefusal(grid.substr(0, 20) + grid.substr(21), 3, "stops after 2");
}

TEST(PuzzleFile, RefusesFilesWithoutPuzzles) {
  expectRefusal("", 1, "empty");
  expectRefusal("puzzle,solution\n\n", 2, "no puzzle");
  expectRefusal(std::string("PK\3\4\0\0", 6), 1, "not text");
  expectRefusal("$p\n" + std::string(maxLineBytes + 1, '.'), 2, "longer than");
  EXPECT_THAT([] { readPuzzles("absent.csv"); },
              ThrowsMessage<std::runtime_error>(HasSubstr("absent.csv: No such file")));
  EXPECT_THAT([] { readPuzzles("."); }, ThrowsMessage<std::runtime_error>(HasSubstr("folder")));
}

TEST(PuzzleFile, NoTypoDropsARowInSilence) {
  constexpr std::string_view typos = "019.xE,;:\t\"'| -\n\r\xC3";
  Random random(5);
  for (const std::string &intact :
       {expand("puzzle,solution\n$P,$s\n$Q,$t\n"), expand("a,$p,$s,1\nb,$q,$t,2\n"),
        expand("$p\n$Q\n"), drawGrid(samples[0].givens) + drawGrid(samples[1].givens)})
    for (int trial = 0; trial < 2000; ++trial) {
      std::string text = intact;
      int at = random.below(text.size()), erased = random.below(4), inserted = random.below(2);
      text.replace(at, erased, inserted, typos[random.below(typos.size())]);
      try {
        EXPECT_EQ(read(text).size(), samples.size()) << text;
      } catch (const std::runtime_error &error) {
        EXPECT_THAT(error.what(), testing::ContainsRegex("^file:[0-9]+: "));
      }
    }
}

} // namespace
} // namespace loop::data
