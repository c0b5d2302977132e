#include "runtime/data/MazeFile.h"
#include "runtime/data/TextRows.h"
#include "runtime/support/Error.h"
#include "runtime/support/Hash.h"
#include "runtime/task/Kinds.h"
#include "runtime/task/TokenTask.h"

#include <algorithm>

namespace loop::runtime {
namespace {

class MazeNotation final : public GridNotation {
public:
  /// Token 0 is padding.
  MazeNotation()
      : GridNotation({'?', data::Wall, data::Free, data::Start, data::Goal, data::Path}) {}

  std::string_view kind() const override { return "maze"; }
  std::optional<std::string> violation(const Tokens &question,
                                       const std::string &answer) const override {
    return data::findMazeViolation(spell(question), answer);
  }

private:
  std::vector<std::string> drawGrid(const std::string &cells) const override {
    const size_t side = data::squareSide(cells.size());
    std::vector<std::string> lines;
    for (size_t first = 0; first < cells.size(); first += side)
      std::ranges::replace(lines.emplace_back(cells, first, side), char{data::Free}, '.');
    return lines;
  }
};

/// It has no variants: the published models do far worse when trained on turned mazes.
class MazeTask final : public TokenTask {
public:
  MazeTask(const Plan &plan, const TaskRequest &request) : file_(request.path.string()) {
    std::ifstream in = data::openText(request.path);
    mazes_ = data::readMazes(in, file_);
    const int64_t cells = std::ssize(mazes_[0].question);
    bind(plan,
         {fmt::format("mazes of side {}", data::squareSide(cells)), cells,
          mazeNotation().vocabulary()},
         mazeNotation());
    mazes_.resize(countUsed(request, size()));
    if (request.purpose != Purpose::Solve)
      for (int64_t index = 0; index < size(); ++index)
        completeAnswer(index);
  }

  int64_t size() const override { return std::ssize(mazes_); }

  std::string fingerprint() const override {
    uint64_t hash = 0;
    for (const data::Maze &maze : mazes_)
      hash = hashBytes(maze.answer.value_or(maze.question), hash);
    return fmt::format("{} mazes with hash {:016x}", size(), hash);
  }

  std::string origin(int64_t index) const override {
    return fmt::format("{}:{}", file_, mazes_[index].line);
  }

  Tokens inputTokens(int64_t index) const override {
    return mazeNotation().read(mazes_[index].question);
  }

  Tokens labelTokens(int64_t index) const override {
    const data::Maze &maze = mazes_[index];
    return maze.answer ? mazeNotation().read(*maze.answer)
                       : Tokens(maze.question.size(), ignoredLabel);
  }

private:
  void completeAnswer(int64_t index) {
    data::Maze &maze = mazes_[index];
    if (!maze.answer)
      maze.answer = data::solveMaze(maze.question);
    if (!maze.answer)
      fail("{}: this maze has no path, so it cannot be trained on or scored", origin(index));
  }

  std::string file_;
  std::vector<data::Maze> mazes_;
};

} // namespace

const GridNotation &mazeNotation() {
  static const MazeNotation notation;
  return notation;
}

std::unique_ptr<Task> openMazes(const Plan &plan, const TaskRequest &request) {
  // A look at a pipe would use it up.
  if (!std::filesystem::is_regular_file(request.path))
    return nullptr;
  std::ifstream in = data::openText(request.path);
  return data::holdsMazes(in) ? std::make_unique<MazeTask>(plan, request) : nullptr;
}

} // namespace loop::runtime
