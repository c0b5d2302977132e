// Segments, their gradients, the optimisers and the slots of the trainer.
#include "runtime/exec/Slot.h"
#include "runtime/train/Optimizer.h"
#include "runtime/train/Segment.h"
#include "runtime/train/Trainer.h"
#include "test/runtime/Support.h"

#include <ATen/ops/tensor.h>

namespace loop::runtime {
namespace {

using testing::ElementsAre;

std::vector<float> values(const at::Tensor &tensor) {
  const at::Tensor dense = tensor.detach().contiguous();
  return {floats(dense).begin(), floats(dense).end()};
}

auto near(const std::vector<float> &expected, float tolerance = 1e-6f) {
  return testing::Pointwise(testing::FloatNear(tolerance), expected);
}

class TrainingTest : public RuntimeTest {
protected:
  Examples examples(int64_t first = 0) const {
    return toyExamples(model.plan().training(), 4, first);
  }
  at::Tensor parameter(const std::string &name) const { return model.namedParameters().at(name); }

  Model model{TOY_LIBRARY};
};

TEST_F(TrainingTest, SegmentGradientsMatchFiniteDifferences) {
  Tensors inputs = toTensors(examples().inputs);
  inputs["x"].requires_grad_();
  auto objective = [&] {
    TensorResults results = runSegment(model, inputs);
    return results.loss.slice(0, 1).sum().add(results.readouts["y"].select(1, 0).sum(), 3);
  };
  objective().backward();

  Tensors leaves = model.namedParameters();
  leaves["x"] = inputs["x"];
  for (const auto &[name, leaf] : leaves) {
    std::vector<float> differences;
    for (float &value : floats(leaf)) {
      constexpr float step = 1.0f / 512;
      const float original = value;
      value = original + step;
      const float above = objective().item<float>();
      value = original - step;
      differences.push_back((above - objective().item<float>()) / (2 * step));
      value = original;
    }
    EXPECT_THAT(values(leaf.grad()), near(differences, 5e-3f)) << name;
  }
}

TEST_F(TrainingTest, TwoForwardsBeforeOneBackward) {
  const Tensors first = toTensors(examples().inputs), second = toTensors(examples(4).inputs);
  runSegment(model, first).loss.sum().backward();
  runSegment(model, second).loss.sum().backward();
  const std::vector<float> apart = values(parameter("weight").grad());
  parameter("weight").mutable_grad().reset();
  runSegment(model, first).loss.add(runSegment(model, second).loss).sum().backward();
  EXPECT_THAT(values(parameter("weight").grad()), near(apart));
}

TEST_F(TrainingTest, BackwardRefusesParametersThatHaveChanged) {
  const at::Tensor loss = runSegment(model, toTensors(examples().inputs)).loss.sum();
  Trainer(model).step(examples());
  EXPECT_ERROR(loss.backward(), "modified by an inplace operation");
}

TEST_F(TrainingTest, SegmentChecksItsInputs) {
  Tensors inputs = toTensors(examples().inputs);
  const at::Tensor token = inputs["token"];
  inputs["token"] = token.add(0.5);
  EXPECT_ERROR(runSegment(model, inputs), "whole numbers");
  inputs["token"] = token.slice(0, 1);
  EXPECT_ERROR(runSegment(model, inputs), "must have the shape [4], not [3]");
  inputs.erase("token");
  EXPECT_ERROR(runSegment(model, inputs), "input 'token' is missing");
}

TEST_F(TrainingTest, BothFormsOfSegmentAgree) {
  const at::Tensor loss = runSegment(model, toTensors(examples().inputs)).loss.mean();
  loss.backward();
  Trainer trainer(model);
  EXPECT_NEAR(trainer.step(examples()), loss.item<double>(), 1e-6);
  for (const auto &[name, gradient] : trainer.optimizer().gradients())
    EXPECT_THAT(values(gradient), near(values(parameter(name).grad()))) << name;
}

TEST_F(TrainingTest, OnlyAHaltedSlotTakesTheExampleOffered) {
  model.set("tolerance", 0.5);
  Trainer trainer(model);
  Examples far = examples();
  for (int64_t row = 0; row < 4; ++row)
    cell(far.inputs, "x", row)[0] = row == 1 ? 0 : 1000;
  trainer.step(far);
  EXPECT_THAT(trainer.halted(), ElementsAre(0, 1, 0, 0));

  // The next segment carries on from the state in the slot.
  model.set("tolerance", 0);
  Tensors carried = toTensors(trainer.results().states);
  const at::Tensor expected = runSegment(model, toTensors(far.inputs), carried).loss;
  trainer.step(examples(4));
  EXPECT_EQ(*trainer.results().loss.columns[0].row<float>(0), expected[0].item<float>());
  EXPECT_THAT(trainer.examples(), ElementsAre(0, 5, 2, 3));
  EXPECT_THAT(trainer.halted(), ElementsAre(1, 0, 1, 1));
  trainer.step(examples(8));
  EXPECT_THAT(trainer.examples(), ElementsAre(8, 5, 10, 11));
}

TEST_F(TrainingTest, ANonFiniteLossLeavesTheWeightsAlone) {
  Trainer trainer(model);
  const std::vector<float> before = values(parameter("weight"));
  Examples offered = examples();
  cell(offered.inputs, "goal", 3)[0] = INFINITY;
  EXPECT_THROW(trainer.step(offered), Diverged);
  EXPECT_EQ(values(parameter("weight")), before);
}

TEST_F(TrainingTest, RefusesATapeThatCannotFitInMemory) {
  EXPECT_ERROR(Slot::checkMemory(model.plan().training(), 1 << 20, 1 << 30), "out of memory");
}

/// What five Newton-Schulz steps make of a singular value.
float newtonSchulz(double s) {
  for (int step = 0; step < 5; ++step)
    s = 3.4445 * s - 4.7750 * std::pow(s, 3) + 2.0315 * std::pow(s, 5);
  return static_cast<float>(s);
}

TEST_F(TrainingTest, AnOptimiserStepMatchesValuesWorkedByHand) {
  Optimizer optimizer(model);
  Tensors gradients;
  for (const auto &[name, weights] : model.namedParameters())
    gradients[name] = weights.new_zeros(weights.sizes());
  std::ranges::copy(std::array{3.0f, 0.0f, 0.0f, -4.0f}, floats(gradients["weight"]).begin());
  floats(gradients["gain"])[0] = 2;
  floats(gradients["table"])[2] = -1e15f;
  optimizer.step(gradients, model.settings(1), 1);

  // Muon, then unit rows. The gradient's singular values are 0.6 and 0.8 of its norm.
  const float kept = 1 - 0.125f * 0.5f;
  const float a = 0.6f * kept - 0.125f * newtonSchulz(0.6), b = 0.8f * kept;
  const float c = -kept, d = 0.125f * newtonSchulz(0.8);
  const float upper = std::hypot(a, b), lower = std::hypot(c, d);
  EXPECT_THAT(values(parameter("weight")),
              near({a / upper, b / upper, c / lower, d / lower}, 1e-5f));
  // AdamW's first step is the rate. A parameter with no gradient still decays.
  const float gain = 0.5f * 0.96875f - 0.0625f;
  EXPECT_THAT(values(parameter("gain")), near({gain}));
  EXPECT_THAT(values(parameter("unused")), near({0.96875f, 0.96875f}));
  EXPECT_THAT(values(parameter("table")),
              near({0.25f, 0.25f, 0.25f * kept + 0.125f, 0.25f * kept, 0.25f, 0.25f}));
  EXPECT_THAT(values(optimizer.averages().at("gain")), near({0.75f * 0.5f + 0.25f * gain}));
  EXPECT_FALSE(optimizer.averages().contains("table"));

  // At the second step the schedule gives 0.9, and the corrected moments are 0 and 16 / 7.
  floats(gradients["gain"])[0] = -1;
  optimizer.step(gradients, model.settings(2), 2);
  EXPECT_THAT(values(parameter("gain")), near({gain * (1 - 0.9f * 0.03125f)}));
  EXPECT_THAT(values(optimizer.moments().at("gain/mean_square")), near({1}));
  EXPECT_THAT(values(optimizer.moments().at("weight/mean")), near({4.5f, 0, 0, -6}));
}

TEST(UpdateRulesTest, AdamWCorrectsBothMoments) {
  const at::Tensor weights = at::tensor(1.0f);
  adamW({weights}, {at::tensor(3.0f)}, {at::tensor(1.0f)}, {at::tensor(1.0f)},
        {.rate = 0.1, .beta1 = 0.5, .beta2 = 0.75}, 2);
  EXPECT_THAT(values(weights), near({1 - 0.1f * (2 / 0.75f) / std::sqrt(3 / 0.4375f)}));
}

TEST(UpdateRulesTest, MuonLooksAheadAlongItsMomentum) {
  const at::Tensor momenta = at::tensor({0.0f, 8.0f}).view({1, 1, 2});
  EXPECT_THAT(values(muonDirections({at::tensor({1.0f, 0.0f})}, momenta, {.momentum = 0.5})),
              near({0.6f, 0.8f}));
}

TEST(UpdateRulesTest, AZeroRowStaysZero) {
  const at::Tensor rows = at::tensor({0.0f, 0.0f, 3.0f, 4.0f}).view({2, 2});
  normalizeRows(rows);
  EXPECT_THAT(values(rows), near({0, 0, 0.6f, 0.8f}));
}

} // namespace
} // namespace loop::runtime
