#include "runtime/data/MazeFile.h"
#include "runtime/data/MazeGenerator.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <gmock/gmock.h>
#include <sstream>

namespace loop::data {
namespace {

using testing::HasSubstr;
using testing::Optional;
using testing::ThrowsMessage;

// Spaces at both ends, which a reader must not trim.
const std::string question = " S# "
                             "    "
                             "## #"
                             "#G  ";
const std::string answer = " S# "
                           " oo "
                           "##o#"
                           "#Go ";

/// Writes the sample into `form`: $q is its question and $a its answer.
std::string expand(std::string form) {
  for (size_t at; (at = form.find('$')) != std::string::npos;)
    form.replace(at, 2, form[at + 1] == 'q' ? question : answer);
  return form;
}

std::vector<Maze> read(const std::string &form) {
  std::istringstream in(expand(form));
  return readMazes(in, "file");
}

bool isRecognised(const std::string &form) {
  std::istringstream in(expand(form));
  return holdsMazes(in);
}

void expectTwoSamples(const std::string &form, bool withAnswers) {
  SCOPED_TRACE(form);
  EXPECT_TRUE(isRecognised(form));
  const std::vector<Maze> mazes = read(form);
  EXPECT_EQ(mazes.size(), 2);
  for (const Maze &maze : mazes) {
    EXPECT_EQ(maze.question, question);
    EXPECT_EQ(maze.answer, withAnswers ? std::optional(answer) : std::nullopt);
  }
}

void expectRefusal(const std::string &form, int line, const std::string &cause) {
  EXPECT_THAT([&] { read(form); },
              ThrowsMessage<std::runtime_error>(testing::AllOf(
                  testing::StartsWith("file:" + std::to_string(line) + ": "), HasSubstr(cause))))
      << form;
}

TEST(MazeRules, TakeAnyShortestPathAndNothingElse) {
  EXPECT_EQ(solveMaze(question), answer);
  EXPECT_FALSE(findMazeViolation("S  G", "So G"));
  EXPECT_FALSE(findMazeViolation("S  G", "S oG"));
  EXPECT_THAT(findMazeViolation("S  G", "SooG"), Optional(HasSubstr("4 cells, and the shortest")));
  EXPECT_THAT(findMazeViolation("S  G", "S  G"), Optional(HasSubstr("does not join")));
  EXPECT_THAT(findMazeViolation("S# G", "So G"), Optional(HasSubstr("row 1, column 2 is 'o'")));
  EXPECT_THAT(findMazeViolation("S  G", "Go S"), Optional(HasSubstr("row 1, column 1")));
  EXPECT_THAT(findMazeViolation("S##G", "S##G"), Optional(HasSubstr("has no path")));
  EXPECT_FALSE(solveMaze("#SG#")) << "a row's end does not touch the next row's start";
}

TEST(MazeFile, ReadsTablesAsPeopleSaveThem) {
  for (const char *form : {
           "source,question,answer,rating\nx,$q,$a,1\nx,$q,$a,1\n",
           "\xEF\xBB\xBF Answer ;QUESTION\r\n$a;$q\r\n;\r\n\r\n$a;$q",
           "My mazes\n#####\n# a comment\nquestion\tanswer\n$q\t$a\n$q\t$a\n",
           "\"question\",\"answer\"\n\"$q\", \"$a\"\n\"$q\",\"$a\"\n",
           "question,answer\n$q,$a\n####\nanswer,question\n$a,$q\n",
           "7,$q,$a\n8,$a,$q\n",
       })
    expectTwoSamples(form, true);
  expectTwoSamples("question,answer\n$q,\n$q,\n", false);
  expectTwoSamples("id,maze\n1,$q\n2,$q\n", false);
}

TEST(MazeFile, ReadsDrawings) {
  expectTwoSamples(" S# \n    \n## #\n#G  \n\n S#\n    \n## #\n#G", false);
  expectTwoSamples("Maze 1\n.S#.\n....  \n##.#\n#G..\nMaze 2\n.S#.\n....\n##.#\n#G..\n", false);
  expectTwoSamples("# solved\n.S#.\n.oo.\n##o#\n#Go.\n  \n.S#.\n.oo.\n##o#\n#Go.\n", true);
  EXPECT_EQ(read("\n\n   \nS#G\n...\n")[0].line, 3);
}

TEST(MazeFile, NamesTheLineAndTheCause) {
  const std::string head = "question,answer\n$q,$a\n";
  expectRefusal(head + question.substr(1) + ",$a\n", 3, "15 cells, which is not a square");
  expectRefusal(head + ",$a\n", 3, "the maze is missing");
  expectRefusal(head + "#N/A,#N/A\n", 3, "row 1, column 2 of the maze is 'N'");
  expectRefusal(head + "$q\n", 3, "only 1 of the header's 2 fields");
  expectRefusal(head + "$q,$a,$q\n", 3, "beyond the header's");
  expectRefusal(head + "$q,$q\n", 3, "the answer is wrong: the path does not join");
  expectRefusal(head + "S  G,\n", 3, "but that of line 2 has 16");
  expectRefusal(head + "SS G,\n", 3, "2 cells marked 'S'");
  expectRefusal("S..\n.X.\n..G\n", 2, "character 2 is 'X'");
  expectRefusal("S..\n..G\n", 2, "2 rows and 3 columns");
  expectRefusal("S.\n.G\n\nXXAX\nXBXX\n", 5, "expected a maze");
  expectRefusal("question,answer\n", 1, "no maze");
}

TEST(MazeFile, SkipsNoMazeInAnotherNotation) {
  const std::string first = "S.#\n...\n#.G\n\n";
  expectRefusal(first + "S_\u2588\n___\n\u2588_G\n", 5, "expected a maze");
  expectRefusal(first + "#_#\nS_G\n#_#\n", 5, "expected a maze");
  expectRefusal(first + "#.#", 5, "1 rows and 3 columns");
  expectRefusal("S_#___#_G\nS.#...#.G\n", 1, "expected a maze");
  expectRefusal("S.#...#.G,S*#.*.#*G\n", 1, "the answer is wrong");
  EXPECT_EQ(read(first + "S\u00A0#\n\u00A0\u00A0\u00A0\n#\u00A0G\n").at(1).question, "S #   # G");
  EXPECT_EQ(read("Mazes\n\u2500\u2500\nS.#...#.G\nG.#...#.S\n").at(1).line, 4);
}

TEST(MazeFile, IsNotSudoku) {
  EXPECT_FALSE(isRecognised("#S\n#########\n.........\n..3.2.6..\n"));
  EXPECT_FALSE(isRecognised("puzzle,solution\n" + std::string(81, '.') + ",\n"));
  EXPECT_FALSE(isRecognised(""));
}

TEST(MazeGenerator, MakesLongPathsThatReadBack) {
  std::vector<Maze> mazes;
  for (uint64_t index = 0; index < 5; ++index) {
    const Maze &maze = mazes.emplace_back(generateMaze(1, index, 30, usualMinPath(30)));
    EXPECT_GE(std::ranges::count(*maze.answer, 'o') + 2, 110);
  }
  std::ostringstream csv;
  writeMazes(csv, mazes);
  EXPECT_TRUE(std::ranges::equal(read(csv.str()), mazes, {}, &Maze::answer, &Maze::answer));
}

TEST(MazeGenerator, IsTheSameEverywhere) {
  EXPECT_EQ(generateMaze(1, 2, 5, 9).answer, "#S# ##o #G#o #o oooo  #  ");
  EXPECT_THAT([] { generateMaze(0, 0, 5, 26); },
              ThrowsMessage<std::runtime_error>(HasSubstr("ask for a shorter path")));
}

TEST(SharedMazes, HaveThePathsThatTheSolverFinds) {
  const std::filesystem::path file = SHARED_DIR "/data/maze/csv/train.csv";
  if (!exists(file))
    GTEST_SKIP() << file << " is absent";
  std::ifstream in(file);
  const std::vector<Maze> mazes = readMazes(in, file);
  auto isFound = [](const Maze &maze) { return solveMaze(maze.question) == maze.answer; };
  EXPECT_EQ(std::ranges::count_if(mazes, isFound), 1000);
}

} // namespace
} // namespace loop::data
