// Loading, options, the team of threads, and inference.
#include "runtime/solve/Solve.h"
#include "runtime/solve/Slots.h"
#include "runtime/support/Files.h"
#include "test/runtime/Support.h"

#include <set>
#include <thread>

namespace loop::runtime {
namespace {

using testing::Each;
using LibraryTest = RuntimeTest;
using ModelTest = RuntimeTest;
using TeamTest = RuntimeTest;
using SolveTest = RuntimeTest;

TEST_F(LibraryTest, RefusesWhatIsNotAWholeLibrary) {
  const std::string bytes = readFile(TOY_LIBRARY);
  EXPECT_ERROR(Library(folder / "absent.so"), "No such file");
  EXPECT_ERROR(Library{folder}, "not a regular file");
  EXPECT_ERROR(Library(write("text.so", "hello")), "not a library that loopc wrote");
  EXPECT_ERROR(Library(write("model.loop", "solver")), "compile it with");
  for (size_t size : {size_t{10}, size_t{5000}, bytes.size() - 1})
    EXPECT_ERROR(Library(write("cut.so", bytes.substr(0, size))), "truncated");
  EXPECT_ERROR(Library(FUTURE_LIBRARY), "this runtime reads format");
}

TEST_F(LibraryTest, SeesAFileRebuiltAtTheSamePath) {
  const std::filesystem::path path = write("a.so", readFile(TOY_LIBRARY));
  {
    const Library closed(path);
  }
  const Model open(path);
  write("a.so", readFile(FUTURE_LIBRARY));
  EXPECT_ERROR(Library{path}, "this runtime reads format");
  EXPECT_EQ(open.settings().count("cap"), 100);
}

TEST_F(ModelTest, SetsOptionsAndSettings) {
  Model model(TOY_LIBRARY, 0, {{"cap", 7}, {"steps", 4}});
  EXPECT_EQ(model.settings().count("cap"), 7);
  EXPECT_EQ(model.settings(4).value("schedule"), 0.25);
  EXPECT_ERROR(model.set("tolerence", 1), "tolerance");
  EXPECT_ERROR(model.set("d", 4), "loopc -D d=4");
  EXPECT_ERROR(model.set("tolerance", 1e39), "finite");
  EXPECT_ERROR(model.set("gain", NAN), "finite");
  EXPECT_ERROR(model.set("cap", 2.5), "whole number");
  EXPECT_ERROR(model.set("segment_length", 0), "whole number");
  EXPECT_ERROR(model.set("ema", 1), "below 1");
  EXPECT_ERROR(model.set("optimizer.0.lr", -0.01), "negative");
  EXPECT_EQ(model.settings().count("cap"), 7);
}

TEST_F(ModelTest, SaysWhyItCannotRunSomewhere) {
  auto place = [](const Placement &placement) { Model(TOY_LIBRARY, 0, {}, placement); };
  for (const char *device : {"gpu", "cuda:", "cuda:-1", "cuda:1x"})
    EXPECT_ERROR(place({.device = device}), "use cpu, cuda or cuda:N");
  EXPECT_ERROR(place({.precision = "f16"}), "use bf16 or f32");
  EXPECT_ERROR(place({.precision = "bf16"}), "the CPU computes in f32 only");
  EXPECT_ERROR(place({.simulator = folder / "absent.so"}), "no bf16 code for a GPU");
}

TEST_F(TeamTest, RunsEachTileOnceHoweverTheyAreShared) {
  constexpr int tiles = 7, calls = 500;
  LoopCpuKernel count = [](void *const *buffers, void *, int64_t begin, int64_t end) {
    for (int64_t tile = begin; tile < end; ++tile)
      ++static_cast<int *>(buffers[0])[tile];
  };
  setThreadCount(4);
  Team team(0, 0);
  for (int leaders : {1, 3, 4}) {
    std::vector<std::vector<int>> counts(leaders, std::vector<int>(tiles));
    team.run(leaders, [&](Worker &worker) {
      void *buffer = counts[worker.index()].data();
      for (int call = 0; call < calls; ++call)
        worker.runKernel(count, &buffer, tiles, tiles);
    });
    EXPECT_THAT(counts, Each(Each(calls)));
  }
}

TEST_F(TeamTest, AnIdleThreadHelps) {
  LoopCpuKernel noteThread = [](void *const *buffers, void *, int64_t begin, int64_t) {
    static_cast<std::thread::id *>(buffers[0])[begin] = std::this_thread::get_id();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  };
  std::array<std::thread::id, 2> threads;
  auto helped = [&] { return threads[1] != std::thread::id() && threads[1] != threads[0]; };
  Team(0, 0).run(1, [&](Worker &worker) {
    void *buffer = threads.data();
    for (int attempt = 0; attempt < 10000 && !helped(); ++attempt)
      worker.runKernel(noteThread, &buffer, 2, 2);
  });
  EXPECT_TRUE(helped());
}

TEST_F(TeamTest, FlushesDenormalsOnlyWhileRunning) {
  volatile float tiny = 1e-30f, product = 1;
  Team(0, 0).run(1, [&](Worker &) { product = tiny * 1e-10f; });
  EXPECT_EQ(product, 0);
  EXPECT_GT(tiny * 1e-10f, 0);
}

struct Answer {
  float y0, y1;
  int64_t iterations;
  std::string status;

  bool operator==(const Answer &) const = default;
};

std::vector<Answer> solveAll(const Model &model, const Examples &examples, int64_t batch = 64) {
  Table readouts(model.plan().solve.withRole(Role::Readout), examples.size());
  std::vector<Outcome> outcomes = solve(
      model, examples, batch, [&](int64_t row, const Frame &frame) { readouts.store(row, frame); });
  std::vector<Answer> answers;
  for (int64_t row = 0; row < examples.size(); ++row) {
    const float *y = cell(readouts, "y", row);
    answers.push_back({y[0], y[1], outcomes[row].iterations, std::string(outcomes[row].status)});
  }
  return answers;
}

TEST_F(SolveTest, EachExampleHaltsAtItsOwnFixedPoint) {
  const Model model(TOY_LIBRARY);
  const Examples examples = toyExamples(model.plan().solve, 20);
  const std::vector<Answer> answers = solveAll(model, examples);
  std::set<int64_t> iterations;
  for (int64_t row = 0; row < examples.size(); ++row) {
    const float *x = cell(examples.inputs, "x", row);
    const Answer &answer = answers[row];
    EXPECT_EQ(answer.status, "converged");
    EXPECT_NEAR(answer.y0, x[0] + 0.25 + 0.3 * answer.y0 + 0.4 * answer.y1, 1e-3);
    EXPECT_NEAR(answer.y1, x[1] + 0.25 - 0.5 * answer.y0, 1e-3);
    iterations.insert(answer.iterations);
  }
  EXPECT_GT(iterations.size(), 2);
}

TEST_F(SolveTest, AnswersDependOnTheSeedButNotOnBatchOrThreads) {
  const Model model(TOY_LIBRARY, 1);
  const Examples examples = toyExamples(model.plan().solve, 50);
  const std::vector<Answer> expected = solveAll(model, examples);
  for (int threads : {1, 2, 3}) {
    setThreadCount(threads);
    for (int batch : {1, 2, 64})
      EXPECT_EQ(solveAll(model, examples, batch), expected);
  }
  EXPECT_EQ(solveAll(model, toyExamples(model.plan().solve, 1, 17))[0], expected[17]);
  EXPECT_NE(solveAll(Model(TOY_LIBRARY, 2), examples), expected);
}

TEST_F(SolveTest, AHaltAtTheCapStillCounts) {
  Model model(TOY_LIBRARY);
  const Examples example = toyExamples(model.plan().solve, 1);
  const Answer free = solveAll(model, example)[0];
  model.set("cap", static_cast<double>(free.iterations));
  EXPECT_EQ(solveAll(model, example)[0], free);
  model.set("cap", static_cast<double>(free.iterations - 1));
  const Answer capped = solveAll(model, example)[0];
  EXPECT_EQ(capped.status, "capped");
  EXPECT_EQ(capped.iterations, free.iterations - 1);
}

TEST_F(SolveTest, ANonFiniteExampleHarmsNoOther) {
  const Model model(TOY_LIBRARY);
  Examples examples = toyExamples(model.plan().solve, 6);
  std::vector<Answer> expected = solveAll(model, examples);
  cell(examples.inputs, "x", 2)[0] = NAN;
  cell(examples.inputs, "x", 4)[0] = 3e38f; // It overflows an iteration later.
  std::vector<Answer> answers = solveAll(model, examples, 1);
  EXPECT_EQ(answers[2].status, "non-finite");
  EXPECT_EQ(answers[2].iterations, 1);
  EXPECT_EQ(answers[4].status, "non-finite");
  for (int row : {0, 1, 3, 5})
    EXPECT_EQ(answers[row], expected[row]);
}

TEST_F(SolveTest, FlagsANonFiniteReadout) {
  const Model model(TOY_LIBRARY, 0, {{"scale", 3e38}});
  EXPECT_EQ(solveAll(model, toyExamples(model.plan().solve, 1, 4))[0].status, "non-finite");
}

TEST_F(SolveTest, RefusesATokenOutsideItsTable) {
  const Model model(TOY_LIBRARY);
  Examples examples = toyExamples(model.plan().solve, 3);
  for (int32_t token : {-1, 3}) {
    *cell<int32_t>(examples.inputs, "token", 1) = token;
    EXPECT_ERROR(solveAll(model, examples), "input 'token' of example 1");
  }
}

TEST_F(SolveTest, AHeartbeatCanStopEveryThread) {
  const Model model(TOY_LIBRARY, 0, {{"tolerance", 0}, {"cap", 2e9}});
  EXPECT_ERROR(solve(
                   model, toyExamples(model.plan().solve, 100), 64, [](int64_t, const Frame &) {},
                   [] { throw std::runtime_error("interrupted"); }),
               "interrupted");
}

TEST_F(SolveTest, SuppliedDrawsAndStatesReplaceTheStart) {
  Model model(TOY_LIBRARY, 0, {{"gain", 0.5}, {"first_gain", 1}});
  Examples examples(model.plan().solve, 2);
  model.supplyDraw("start", {1, 2});
  EXPECT_EQ(cell(Slots::admit(model, examples)->states(), "z", 1)[1], 2);
  model.supplyDraw("start", {1, 2, 3, 4});
  EXPECT_EQ(cell(Slots::admit(model, examples)->states(), "z", 1)[1], 4);
  EXPECT_ERROR(Slots::admit(model, Examples(model.plan().solve, 3)), "no row for example 2");
  EXPECT_ERROR(model.supplyDraw("start", {1}), "do not fill");

  examples.states = Table(model.plan().solve.withRole(Role::State), 2);
  cell(examples.states, "z", 1)[0] = 10;
  std::unique_ptr<Slots> slots = Slots::admit(model, examples);
  slots->step(1);
  const Results results = slots->read();
  EXPECT_FLOAT_EQ(cell(results.readouts, "y", 1)[0], 0.25 + 0.3 * 10);
  EXPECT_FLOAT_EQ(cell(results.readouts, "y", 1)[1], 0.25 - 0.5 * 10);
}

} // namespace
} // namespace loop::runtime
