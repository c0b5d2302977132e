#include "runtime/task/ArcBuilt.h"

#include "runtime/data/ArcFile.h"
#include "runtime/support/Error.h"
#include "runtime/task/ArcVoting.h"

#include <algorithm>

namespace loop::runtime {

/// `names` has TASK or TASK|||AUGMENTATION for each puzzle id.
static ArcExample trace(const BuiltSet &built, int64_t index, const std::vector<std::string> &names,
                        const ArcSet &set) {
  constexpr std::string_view separator = "|||";
  const int32_t puzzle = built.puzzleId(index);
  if (puzzle < 0 || puzzle >= std::ssize(names))
    fail("{}: identifiers.json has no name for its puzzle id {}", built.origin(index), puzzle);
  const std::string &name = names[puzzle];

  const size_t end = name.find(separator);
  const std::optional<data::ArcAugmentation> augmentation =
      end == name.npos ? data::ArcAugmentation{}
                       : data::parseAugmentation(name.substr(end + separator.size()));
  if (!augmentation)
    fail("{}: its name in identifiers.json, '{}', is not like 'TASK|||t4|||0481963275'",
         built.origin(index), name);

  const auto named =
      std::ranges::equal_range(set.tasks, name.substr(0, end), {}, &data::ArcTask::name);
  const data::ArcGrid input =
      augmentation->inverse()(data::crop(built.inputTokens(index), set.side));
  for (const data::ArcTask &task : named)
    for (const data::ArcPair &pair : task.tests)
      if (pair.input == input)
        return {&task, &pair, *augmentation, puzzle};
  fail("{}: test_puzzles.json has no such test input for '{}'", built.origin(index), name);
}

std::unique_ptr<Task> withVotingIfArc(std::unique_ptr<BuiltSet> built, Purpose purpose) {
  const std::filesystem::path root = built->folder().parent_path(),
                              tests = root / "test_puzzles.json";
  if (purpose == Purpose::Train || built->folder().filename() != "test" || !exists(tests))
    return built;
  auto set = std::make_shared<ArcSet>();
  set->side = canvasSide(std::ssize(built->inputTokens(0)));
  set->tasks = data::readArcTasks(tests);
  const std::vector<std::string> names = data::readArcIdentifiers(root / "identifiers.json");
  for (int64_t index = 0; index < built->size(); ++index)
    set->examples.push_back(trace(*built, index, names, *set));
  return withVoting(std::move(built), set, purpose);
}

} // namespace loop::runtime
