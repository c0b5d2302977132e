// loop eval
#include "runtime/cli/Inference.h"
#include "runtime/cli/Progress.h"
#include "runtime/eval/Evaluation.h"
#include "runtime/support/Error.h"

#include <nlohmann/json.hpp>

namespace loop::cli {
using namespace runtime;
namespace {

/// That of the published evaluations. It is part of the result, so no device changes it.
constexpr int64_t wholeBatchSize = 768;

void printJson(const Scorecard &card, int64_t restarts, double seconds) {
  using Json = nlohmann::ordered_json;
  auto valueOf = [](const Share &share) { return share.trials > 0 ? Json(share.value()) : Json(); };
  Json report = {{"examples", card.examples},
                 {"exact_accuracy", valueOf(card.exact)},
                 {"exact_interval", card.exact.trials > 0 ? Json(card.exact.interval()) : Json()},
                 {"valid_share", valueOf(card.valid)},
                 {"restarts", restarts},
                 {"pass_at_k", valueOf(card.passed)}};
  for (const auto &[name, value] : card.ownScores())
    report[name] = value;
  report.update({{"mean_iterations", card.meanIterations()},
                 {"median_iterations", card.medianIterations()},
                 {"max_iterations", card.maxIterations()},
                 {"status", card.statuses},
                 {"seconds", seconds}});
  fmt::print("{}\n", report.dump());
}

void printText(const Scorecard &card, int64_t restarts, double seconds) {
  auto line = [](const std::string &label, const std::string &text) {
    fmt::print("{:<11} {}\n", label, text);
  };
  auto shareLine = [&](const std::string &label, const Share &share, std::string_view what) {
    if (share.trials == 0)
      return;
    const auto [low, high] = share.interval();
    line(label, fmt::format("{:.2f}% ({} of {} {}; 95% interval {:.2f}% to {:.2f}%)",
                            100 * share.value(), withCommas(share.hits), withCommas(share.trials),
                            what, 100 * low, 100 * high));
  };
  shareLine("accuracy", card.exact, "exactly right");
  // A task with one solution has nothing to add.
  if (card.valid.hits != card.exact.hits)
    shareLine("valid", card.valid, "keep the rules");
  if (restarts > 1)
    shareLine(fmt::format("pass@{}", restarts), card.passed, "right in some restart");
  for (const auto &[name, value] : card.ownScores())
    line(name, fmt::format("{:.4g}", value));
  line("iterations", fmt::format("mean {:.1f}, median {:g}, worst {}", card.meanIterations(),
                                 card.medianIterations(), card.maxIterations()));
  std::vector<std::string> counts;
  counts.reserve(card.statuses.size());
  for (const auto &[status, count] : card.statuses)
    counts.push_back(fmt::format("{} {}", withCommas(count), status));
  line("status", fmt::to_string(fmt::join(counts, ", ")));
  line("time", fmt::format("{:.2f} s", seconds));
}

} // namespace

void evaluate(const EvalFlags &flags, const Peers &peers) {
  const auto [shard, shards] = flags.shard;
  if (shard < 1 || shard > shards)
    fail("--shard takes I/N, with I from 1 to N, not {}/{}", shard, shards);
  const Inference inference(flags, Purpose::Score, peers.leads());
  const bool wholeBatch = flags.halting == "batch";
  const int64_t batch =
      flags.model.batch.value_or(wholeBatch ? wholeBatchSize : defaultSolveBatch(inference.model));

  std::optional<Progress> progress;
  auto report = [&](int64_t done, int64_t total) {
    if (peers.leads())
      (progress ? *progress : progress.emplace("solve", total)).update(done);
  };
  const Evaluation evaluation{
      flags.limit, flags.sample, shard - 1, shards, {batch, wholeBatch, true, flags.check},
      flags.out,   report};
  const Stopwatch running;
  const Scorecard card = evaluation.run(inference.model, *inference.task, peers);
  progress.reset();
  if (peers.leads())
    (flags.json ? printJson : printText)(card, inference.model.settings().restarts(),
                                         running.seconds());
}

} // namespace loop::cli
