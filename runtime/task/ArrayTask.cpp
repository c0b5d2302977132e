// A task of the user's own: arrays that are bound by name to a program's inputs and readouts.
#include "runtime/data/ArrayFiles.h"
#include "runtime/support/Error.h"
#include "runtime/support/Hash.h"
#include "runtime/task/ArrayBinding.h"
#include "runtime/task/Kinds.h"
#include "runtime/task/MappedData.h"
#include "runtime/task/TokenTask.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>

namespace loop::runtime {
namespace {

using Json = nlohmann::json;

/// Nested lists, with null for a number that is not finite.
template <typename T>
std::string toJson(const T *values, std::span<const int64_t> shape, int64_t elements) {
  if (shape.empty())
    return std::isfinite(*values) ? fmt::format("{}", *values) : "null";
  std::vector<std::string> items(shape[0]);
  const int64_t stride = elements / shape[0];
  for (int64_t item = 0; item < shape[0]; ++item)
    items[item] = toJson(values + item * stride, shape.subspan(1), stride);
  return fmt::format("[{}]", fmt::join(items, ","));
}

std::string toJson(const Array &array, const void *values) {
  return array.type == ElementType::I32
             ? toJson(static_cast<const int32_t *>(values), array.shape, array.elements())
             : toJson(static_cast<const float *>(values), array.shape, array.elements());
}

/// The numbers of `toJson`, in order.
void flatten(const Json &nested, std::vector<double> &numbers) {
  if (!nested.is_array())
    return numbers.push_back(nested.is_null() ? INFINITY : nested.get<double>());
  for (const Json &item : nested)
    flatten(item, numbers);
}

std::vector<double> flatten(const Json &nested) {
  std::vector<double> numbers;
  flatten(nested, numbers);
  return numbers;
}

/// A float readout and the array that it should equal.
struct Regression {
  std::string readout;
  ArrayBinding truth;
};

class ArrayTask final : public Task {
public:
  ArrayTask(const Plan &plan, const TaskRequest &request, const std::filesystem::path &split)
      : source_(split.string()), arrays_(data::findArrays(split)),
        readouts_(plan.solve.withRole(Role::Readout)) {
    bindInputs(plan, request.purpose);
    bindScores(plan, request.purpose);
    size_ = countUsed(request, countExamples());
    hash_ = checkAndHash();
    for (const std::string &name : std::views::keys(arrays_))
      if (!opened_.contains(name))
        fmt::print(stderr,
                   "note: {}: array '{}' is not used, as solver '{}' has nothing so named\n",
                   source_, name, plan.solver);
  }

  int64_t size() const override { return size_; }

  std::string fingerprint() const override {
    return fmt::format("{} examples with hash {:016x}", size(), hash_);
  }

  std::string identifiers() const override {
    return opened_.contains("puzzle") ? "the ids of the array 'puzzle'" : "";
  }

  std::string origin(int64_t index) const override { return fmt::format("{}[{}]", source_, index); }

  void write(int64_t index, Table &inputs, int64_t row) const override {
    for (const ArrayBinding &input : inputs_)
      if (const Column *column = findNamed(inputs.columns, input.value().name))
        input.write(index, lengthOf(input, index), column->row(row));
    if (const Column *mask = makesMask_ ? findNamed(inputs.columns, "valid") : nullptr) {
      const int64_t length = lengthOf(*sequence(), index);
      for (int64_t place = 0; place < mask->elements(); ++place)
        if (mask->type == ElementType::I32)
          mask->row<int32_t>(row)[place] = place < length;
        else
          mask->row<float>(row)[place] = place < length;
    }
  }

  std::string answer(int64_t /*index*/, const Frame &frame) const override {
    auto spell = [&](const Buffer &readout) {
      return &readout == logits_ ? toJson(tokensOf(readout), argmaxTokens(frame, readout).data())
                                 : toJson(readout, frame.address(readout));
    };
    if (answersInTokens())
      return spell(*logits_);
    std::vector<std::string> fields;
    for (const Buffer &readout : readouts_)
      fields.push_back(
          fmt::format("\"{}\":{}", &readout == logits_ ? "labels" : readout.name, spell(readout)));
    return fmt::format("{{{}}}", fmt::join(fields, ","));
  }

  std::optional<bool> isExact(int64_t index, const std::string &answer) const override {
    if (!labels_)
      return std::nullopt;
    const Json json = Json::parse(answer);
    const std::vector<double> tokens = flatten(answersInTokens() ? json : json.at("labels"));
    Tokens labels(tokens.size());
    labels_->write(index, lengthOf(*labels_, index), labels.data());
    return matchLabels({tokens.begin(), tokens.end()}, labels);
  }

  std::string draw(int64_t index, const std::string &answer) const override {
    std::string text;
    for (const ArrayBinding &input : inputs_) {
      if (input.value().target)
        continue;
      const Arena value(input.value().bytes());
      input.write(index, lengthOf(input, index), value.data());
      text += fmt::format("  {} = {}\n", input.value().name, toJson(input.value(), value.data()));
    }
    return fmt::format("{}  -> {}\n", text, answer);
  }

  std::unique_ptr<Tally> tally() const override {
    return regressions_.empty() ? nullptr : std::make_unique<SquaredErrors>(*this);
  }

private:
  /// Over every element that is not padding.
  class SquaredErrors final : public Tally {
  public:
    explicit SquaredErrors(const ArrayTask &task) : task_(task), sums_(task.size()) {}

    void add(int64_t index, const std::string &answer, double /*confidence*/) override {
      const Json json = Json::parse(answer);
      Sum &sum = sums_[index] = {};
      for (const auto &[readout, truth] : task_.regressions_) {
        const std::vector<double> values = flatten(json.at(readout));
        truth.forEach(index, task_.lengthOf(truth, index), [&](int64_t place, double number) {
          sum.squares += std::pow(static_cast<float>(values[place]) - number, 2);
          ++sum.count;
        });
      }
    }

    Scores scores() const override { return {{"mean_squared_error", mean()}}; }

    std::optional<double> merit() const override {
      return task_.labels_ ? std::nullopt : std::optional(-mean());
    }

  private:
    struct Sum {
      double squares = 0, count = 0;
    };

    double mean() const {
      Sum total;
      for (const Sum &sum : sums_)
        total = {total.squares + sum.squares, total.count + sum.count};
      return total.squares / std::max(total.count, 1.0);
    }

    const ArrayTask &task_;
    /// One for each example, so that the order in which they come cannot change the rounding.
    std::vector<Sum> sums_;
  };

  static Array tokensOf(const Buffer &logits) {
    return {"labels", {logits.shape.begin(), logits.shape.end() - 1}, ElementType::I32};
  }

  bool answersInTokens() const { return logits_ && regressions_.empty(); }

  ArrayBinding bindArray(const Input &value) {
    if (!opened_.contains(value.name))
      opened_.emplace(value.name, arrays_.at(value.name)());
    return {source_, opened_.at(value.name), value};
  }

  void bindInputs(const Plan &plan, Purpose purpose) {
    std::vector<Input> missing;
    for (const Input &input : plan.inputs)
      if (arrays_.contains(input.name))
        inputs_.push_back(bindArray(input));
      else if (input.name != "puzzle" && (!input.target || purpose == Purpose::Train))
        missing.push_back(input);
    makesMask_ = sequence() && std::erase_if(missing, [&](const Input &input) {
                                 return input.name == "valid" &&
                                        input.shape == Shape{sequence()->value().shape[0]};
                               }) > 0;
    if (!missing.empty()) {
      auto declare = [](const Input &input) { return input.name + ": " + declaredType(input); };
      fail("{}: solver '{}' needs an array for `{}`, and the arrays are {}", source_, plan.solver,
           fmt::join(std::views::transform(missing, declare), "` and `"),
           fmt::join(std::views::keys(arrays_), ", "));
    }
    if (arrays_.contains("lengths") && sequence())
      lengths_ = bindArray({{"lengths", {}, ElementType::I32}});
  }

  void bindScores(const Plan &plan, Purpose purpose) {
    auto isTruth = [&](const std::string &name) {
      return arrays_.contains(name) && !plan.solve.find(Role::Input, name);
    };
    for (const Buffer &readout : readouts_) {
      if (readout.type != ElementType::F32)
        continue;
      const std::string name = readout.name == "answer" && !isTruth("answer") ? "y" : readout.name;
      if (isTruth(name))
        regressions_.push_back({readout.name, bindArray({{name, readout.shape}, true})});
      else if (readout.name == "logits" && !readout.shape.empty())
        logits_ = &readout;
    }
    for (const std::string name : {"labels", "label"})
      if (logits_ && !labels_ && isTruth(name))
        labels_ = bindArray(
            {{name, tokensOf(*logits_).shape, ElementType::I32}, true, logits_->shape.back()});
    if (purpose == Purpose::Score && !labels_ && regressions_.empty())
      fail("{}: no array scores solver '{}', whose readouts are {}; add 'labels' for 'logits', 'y' "
           "for 'answer', or an array that is named like a readout",
           source_, plan.solver, fmt::join(namesOf(readouts_), ", "));
  }

  /// The input whose first axis `lengths` and `valid` describe: `tokens`, or else the first with
  /// one.
  const ArrayBinding *sequence() const {
    const ArrayBinding *found = nullptr;
    for (const ArrayBinding &input : inputs_)
      if (!input.value().shape.empty() && (!found || input.value().name == "tokens"))
        found = &input;
    return found;
  }

  /// `lengths` cuts each array whose first axis is like the sequence's, as stored and as declared.
  int64_t lengthOf(const ArrayBinding &array, int64_t index) const {
    if (!lengths_ || array.value().shape.empty() || array.width() != sequence()->width() ||
        array.value().shape[0] != sequence()->value().shape[0])
      return array.width();
    int32_t length = 0;
    lengths_->write(index, 1, &length);
    if (length < 1 || length > array.width())
      fail("{}: row {} of array 'lengths' is {}, but must be from 1 to {}, the width of '{}'",
           source_, index, length, array.width(), sequence()->value().name);
    return length;
  }

  int64_t countExamples() const {
    if (opened_.empty())
      fail("{}: the program takes none of its arrays, which are {}", source_,
           fmt::join(std::views::keys(arrays_), ", "));
    const auto &[firstName, first] = *opened_.begin();
    for (const auto &[name, array] : opened_)
      if (array.rows() != first.rows())
        fail("{}: array '{}' has {} rows and array '{}' has {}, but each needs one for every "
             "example",
             source_, firstName, first.rows(), name, array.rows());
    return first.rows();
  }

  uint64_t checkAndHash() const {
    std::vector<ArrayBinding> bindings = inputs_;
    if (labels_)
      bindings.push_back(*labels_);
    for (const Regression &regression : regressions_)
      bindings.push_back(regression.truth);
    uint64_t hash = 0;
    for (const ArrayBinding &array : bindings)
      for (int64_t index : sampleRows(size(), array.value().elements()))
        array.forEach(index, lengthOf(array, index), [&](int64_t place, double number) {
          hash = mix(mix(hash, place), std::bit_cast<uint64_t>(number));
        });
    return hash;
  }

  std::string source_;
  data::NamedArrays arrays_;
  std::map<std::string, data::StoredArray> opened_;
  std::vector<Buffer> readouts_;
  const Buffer *logits_ = nullptr; ///< Among the readouts, if they stand for tokens.
  std::vector<ArrayBinding> inputs_;
  std::optional<ArrayBinding> lengths_, labels_;
  std::vector<Regression> regressions_;
  bool makesMask_ = false;
  int64_t size_ = 0;
  uint64_t hash_ = 0;
};

} // namespace

std::unique_ptr<Task> openArrays(const Plan &plan, const TaskRequest &request) {
  const auto split =
      findSplit(request, [](const auto &path) { return !data::findArrays(path).empty(); });
  return split ? std::make_unique<ArrayTask>(plan, request, *split) : nullptr;
}

} // namespace loop::runtime
