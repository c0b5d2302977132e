#include "runtime/task/BuiltSet.h"

#include "runtime/data/ArrayFiles.h"
#include "runtime/data/Sudoku.h"
#include "runtime/support/Error.h"
#include "runtime/support/Files.h"
#include "runtime/support/Hash.h"
#include "runtime/task/Kinds.h"
#include "runtime/task/MappedData.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace loop::runtime {
namespace {
namespace fs = std::filesystem;

constexpr const char *metadataFile = "dataset.json";

struct Metadata {
  TokenFormat format;
  std::optional<int64_t> ignoredToken;
  std::vector<std::string> sets;
};

Metadata readMetadata(const fs::path &folder) {
  const std::string file = (folder / metadataFile).string();
  try {
    const auto json = nlohmann::json::parse(readFile(file));
    auto count = [&](const char *key) -> int64_t {
      if (!json.at(key).is_number() || !isToken(json.at(key), 1, INT32_MAX))
        fail("{}: '{}' must be a positive whole number", file, key);
      return json.at(key);
    };
    Metadata metadata{{"the built set " + folder.string(), count("seq_len"), count("vocab_size"),
                       count("num_puzzle_identifiers")},
                      std::nullopt,
                      json.at("sets")};
    if (const auto &ignored = json.at("ignore_label_id"); !ignored.is_null()) {
      if (!isToken(ignored, INT32_MIN, INT32_MAX))
        fail("{}: 'ignore_label_id' must be a whole number, or null", file);
      metadata.ignoredToken = ignored.get<int64_t>();
    }
    if (metadata.sets.empty())
      fail("{}: 'sets' is empty", file);
    return metadata;
  } catch (const nlohmann::json::exception &error) {
    fail("{}: {}", file, error.what());
  }
}

/// One of a set's five arrays.
struct Part : data::StoredArray {
  std::string file;

  Part(const fs::path &path, const Shape &rowShape)
      : StoredArray(data::mapNpy(path)), file(path.string()) {
    if (shape.empty() || shape[0] == 0 || Shape(shape.begin() + 1, shape.end()) != rowShape)
      fail("{}: its shape is {}, but it must have one or more rows of shape {}", file, shape,
           rowShape);
  }

  void requireRows(int64_t count, std::string_view of) const {
    if (rows() != count)
      fail("{}: it has {} rows, but there are {} {}", file, rows(), count, of);
  }

  int32_t token(int64_t row, double value, int64_t limit, std::string_view limitKey) const {
    if (!isToken(value, 0, limit))
      fail("{}: row {} has the value {}, but {} in {} allows only 0 to {}", file, row, value,
           limitKey, metadataFile, limit - 1);
    return static_cast<int32_t>(value);
  }

  /// Appends offsets that divide `count` more things into runs, after those that `starts` divides.
  void appendOffsets(std::vector<int64_t> &starts, int64_t count, std::string_view of) const {
    if (at(0) != 0 || at(rows() - 1) != static_cast<double>(count))
      fail("{}: its offsets run from {} to {}, but must run from 0 to {}, the number of {}", file,
           at(0), at(rows() - 1), count, of);
    const int64_t base = starts.back();
    for (int64_t row = 1; row < rows(); ++row) {
      if (!isToken(at(row), starts.back() - base + 1, count + 1))
        fail("{}: row {} has the offset {} after {}, but offsets must rise to {}", file, row,
             at(row), at(row - 1), count);
      starts.push_back(base + static_cast<int64_t>(at(row)));
    }
  }
};

/// The run that holds an item.
int64_t runOf(const std::vector<int64_t> &starts, int64_t item) {
  return std::ranges::upper_bound(starts, item) - starts.begin() - 1;
}

/// The split's sets, end to end. A group is a run of puzzles, and a puzzle is a run of examples.
class MappedSplit final : public BuiltSet {
public:
  MappedSplit(const Plan &plan, const TaskRequest &request, const fs::path &folder)
      : folder_(fs::canonical(folder)), metadata_(readMetadata(folder)) {
    for (const std::string &set : metadata_.sets)
      addSet((folder / set).string());
    size_ = countUsed(request, setStarts_.back());
    for (int64_t group = 0; group < groups(); ++group) {
      int64_t &most = members_.emplace_back();
      for (int64_t puzzle = groupStarts_[group]; puzzle < groupStarts_[group + 1]; ++puzzle)
        most = std::max(most, examplesOf(puzzle));
    }
    bind(plan, metadata_.format, recognise());
    hash_ = checkAndHash();
  }

  const fs::path &folder() const override { return folder_; }
  int64_t size() const override { return size_; }

  std::string fingerprint() const override {
    return fmt::format("{} examples in {} groups with hash {:016x}", size(), groups(), hash_);
  }

  std::string identifiers() const override {
    const int64_t count = metadata_.format.puzzleIds;
    if (count == 1)
      return {};
    const fs::path names = folder_.parent_path() / "identifiers.json";
    if (!fs::exists(names))
      return fmt::format("a built set of {} ids with no names", count);
    return fmt::format("a built set of {} ids whose names have hash {:016x}", count,
                       hashBytes(data::mapFile(names).view));
  }

  std::string origin(int64_t index) const override {
    const int64_t set = runOf(setStarts_, index);
    return fmt::format("{}[{}]", inputs_[set].file, index - setStarts_[set]);
  }

  Tokens inputTokens(int64_t index) const override { return readRow(inputs_, index, std::nullopt); }

  Tokens labelTokens(int64_t index) const override {
    return readRow(labels_, index, metadata_.ignoredToken);
  }

  int32_t puzzleId(int64_t index) const override { return puzzleIds_[runOf(puzzleStarts_, index)]; }

  int64_t groups() const override { return std::ssize(groupStarts_) - 1; }
  int64_t members(int64_t group) const override { return members_[group]; }

  /// A puzzle with fewer examples than another of its group repeats some.
  void writeVariant(int64_t group, int64_t member, std::optional<uint64_t> key, Table &inputs,
                    int64_t row) const override {
    const int64_t first = groupStarts_[group], variants = groupStarts_[group + 1] - first;
    const int64_t puzzle = first + static_cast<int64_t>(key.value_or(0) % variants);
    write(puzzleStarts_[puzzle] + member % examplesOf(puzzle), inputs, row);
  }

private:
  int64_t examplesOf(int64_t puzzle) const {
    return puzzleStarts_[puzzle + 1] - puzzleStarts_[puzzle];
  }

  void addSet(const std::string &stem) {
    auto open = [&](std::string_view name, const Shape &rowShape = {}) {
      return Part(fmt::format("{}__{}.npy", stem, name), rowShape);
    };
    const Shape cells{metadata_.format.cells};
    const int64_t examples = inputs_.emplace_back(open("inputs", cells)).rows();
    labels_.emplace_back(open("labels", cells)).requireRows(examples, "inputs");
    setStarts_.push_back(setStarts_.back() + examples);

    const Part offsets = open("puzzle_indices"), ids = open("puzzle_identifiers");
    offsets.appendOffsets(puzzleStarts_, examples, "examples");
    ids.requireRows(offsets.rows() - 1, "puzzles");
    for (int64_t row = 0; row < ids.rows(); ++row)
      puzzleIds_.push_back(
          ids.token(row, ids.at(row), metadata_.format.puzzleIds, "num_puzzle_identifiers"));
    open("group_indices").appendOffsets(groupStarts_, ids.rows(), "puzzles");
  }

  Tokens readRow(const std::vector<Part> &parts, int64_t index,
                 std::optional<int64_t> ignored) const {
    const int64_t set = runOf(setStarts_, index), row = index - setStarts_[set];
    Tokens tokens(metadata_.format.cells);
    for (int64_t cell = 0; cell < std::ssize(tokens); ++cell) {
      const double value = parts[set].at(row, cell);
      tokens[cell] = value == ignored
                         ? ignoredLabel
                         : parts[set].token(row, value, metadata_.format.vocabulary, "vocab_size");
    }
    return tokens;
  }

  /// Other data may have the sizes of Sudoku or of mazes, but will not keep their rules.
  const Notation &recognise() const {
    const TokenFormat &format = metadata_.format;
    auto isWrittenIn = [&](const GridNotation &notation) {
      return format.vocabulary == notation.vocabulary() &&
             !notation.violation(inputTokens(0), notation.spell(labelTokens(0)));
    };
    if (format.cells == data::boardCells && isWrittenIn(sudokuNotation()))
      return sudokuNotation();
    if (isWrittenIn(mazeNotation()))
      return mazeNotation();
    return plainNotation();
  }

  uint64_t checkAndHash() const {
    uint64_t hash = 0;
    auto fold = [&](const auto &numbers) {
      for (int64_t number : numbers)
        hash = mix(hash, number);
    };
    fold(groupStarts_);
    fold(puzzleStarts_);
    fold(puzzleIds_);
    for (int64_t index : sampleRows(size(), 2 * metadata_.format.cells)) {
      fold(inputTokens(index));
      fold(labelTokens(index));
    }
    return hash;
  }

  fs::path folder_;
  Metadata metadata_;
  std::vector<Part> inputs_, labels_; ///< One for each set.
  /// Each ends with where its last run ends.
  std::vector<int64_t> setStarts_{0}, puzzleStarts_{0}, groupStarts_{0};
  std::vector<int64_t> members_;
  Tokens puzzleIds_;
  int64_t size_ = 0;
  uint64_t hash_ = 0;
};

} // namespace

std::unique_ptr<BuiltSet> openBuilt(const Plan &plan, const TaskRequest &request) {
  const std::optional<fs::path> split =
      findSplit(request, [](const fs::path &folder) { return fs::exists(folder / metadataFile); });
  return split ? std::make_unique<MappedSplit>(plan, request, *split) : nullptr;
}

} // namespace loop::runtime
