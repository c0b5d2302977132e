// Safetensors files, checkpoints and the folder of a run.
#include "runtime/checkpoint/RunFolder.h"
#include "runtime/checkpoint/Safetensors.h"
#include "test/runtime/Support.h"

namespace loop::runtime {
namespace {

namespace fs = std::filesystem;

/// A process that trains in a folder.
struct Training {
  explicit Training(const fs::path &folder, const Assignments &assignments = {})
      : model(TOY_LIBRARY, 3, assignments), trainer(model), run(folder, trainer, describe(model)) {}

  void stepUntil(int64_t step) {
    while (trainer.stepsDone() < step) {
      Examples offered = toyExamples(model.plan().training(), 4, 4 * trainer.stepsDone());
      run.log({{"loss", trainer.step(offered)}});
    }
  }

  Model model;
  Trainer trainer;
  RunFolder run;
};

class CheckpointTest : public RuntimeTest {
protected:
  fs::path train(const std::string &name, int64_t steps) const {
    Training training(folder / name);
    training.stepUntil(steps);
    training.run.save();
    return folder / name / checkpointFileName;
  }

  /// A safetensors file with this header and so many bytes of data.
  fs::path craft(const std::string &header, size_t dataBytes) const {
    const uint64_t size = header.size();
    return write("crafted", std::string(reinterpret_cast<const char *>(&size), sizeof size) +
                                header + std::string(dataBytes, '\0'));
  }
};

TEST_F(CheckpointTest, AResumedRunEndsLikeAnUnbrokenOne) {
  train("broken", 3);
  Training(folder / "broken").stepUntil(5); // Killed before it saves.
  EXPECT_EQ(readFile(train("broken", 8)), readFile(train("unbroken", 8)));
  EXPECT_EQ(readFile(folder / "broken/metrics.jsonl"), readFile(folder / "unbroken/metrics.jsonl"));
}

TEST_F(CheckpointTest, ANewRunKeepsALogThatItFinds) {
  Training(folder / "run").stepUntil(2); // Killed before it saves.
  const std::string log = readFile(folder / "run/metrics.jsonl");
  train("run", 3);
  EXPECT_EQ(readFile(folder / "run/metrics.jsonl.1"), log);
}

TEST_F(CheckpointTest, RefusesAnotherRunAndLeavesItAlone) {
  const std::string checkpoint = readFile(train("run", 2));
  const std::string log = readFile(folder / "run/metrics.jsonl");
  EXPECT_ERROR(Training(folder / "run", {{"batch", 8}}), "batch was 4, and is now 8");
  EXPECT_ERROR(Training(folder / "run", {{"scale", 2}}), "option scale was 1, and is now 2");
  EXPECT_EQ(readFile(folder / "run" / checkpointFileName), checkpoint);
  EXPECT_EQ(readFile(folder / "run/metrics.jsonl"), log);
}

TEST_F(CheckpointTest, ComparesProgramsOnlyUnderOneCompiler) {
  const fs::path path = train("run", 1);
  TensorFile file = readSafetensors(path);
  file.metadata["recipe/program"] = "edited";
  writeSafetensors(path, file);
  EXPECT_ERROR(Training(folder / "run"), "the program has changed");
  file.metadata["compiler"] = "older";
  writeSafetensors(path, file);
  EXPECT_EQ(Training(folder / "run").trainer.stepsDone(), 1);
}

TEST_F(CheckpointTest, NotesASizeThatDiffersFromTraining) {
  const fs::path path = train("run", 1);
  TensorFile file = readSafetensors(path);
  file.metadata["recipe/size d"] = "3";
  writeSafetensors(path, file);
  Model model(TOY_LIBRARY);
  EXPECT_THAT(loadWeights(path, model).notes,
              testing::ElementsAre(testing::HasSubstr("d = 3, and it")));
}

TEST_F(CheckpointTest, OneProcessHasTheFolder) {
  const Training first(folder);
  EXPECT_ERROR(Training{folder}, "another process");
}

TEST_F(CheckpointTest, KeepsTheLastGoodCheckpoint) {
  const std::string good = readFile(train("run", 2));
  Training training(folder / "run");
  training.stepUntil(3);
  training.model.parameters()[0].detach().fill_(NAN);
  EXPECT_THROW(training.run.save(), Diverged);
  EXPECT_EQ(readFile(folder / "run" / checkpointFileName), good);
}

TEST_F(CheckpointTest, InferenceTakesTheAverageWhereThereIsOne) {
  const TensorFile file = readSafetensors(train("run", 3));
  Model model(TOY_LIBRARY);
  EXPECT_THAT(loadWeights(folder / "run", model).notes, testing::IsEmpty());
  EXPECT_TRUE(model.namedParameters()["weight"].equal(file.tensors.at("ema/weight")));
  EXPECT_FALSE(model.namedParameters()["weight"].equal(file.tensors.at("weights/weight")));
  EXPECT_TRUE(model.namedParameters()["table"].equal(file.tensors.at("weights/table")));
}

TEST_F(CheckpointTest, InferenceInheritsTheOptionsThatTrainingSet) {
  Training training(folder, {{"scale", 2}, {"cap", 7}, {"first_gain", 0.25}});
  training.stepUntil(1);
  training.run.save();
  Model model(TOY_LIBRARY), overridden(TOY_LIBRARY, 0, {{"scale", 1}});
  EXPECT_THAT(loadWeights(folder, model).notes,
              testing::ElementsAre(testing::HasSubstr("cap=7"), testing::HasSubstr("scale=2")));
  EXPECT_EQ(model.options().at("scale"), 2);
  EXPECT_THAT(loadWeights(folder, overridden).notes,
              testing::ElementsAre(testing::HasSubstr("cap=7")));
  EXPECT_EQ(overridden.options().at("scale"), 1);
}

TEST_F(CheckpointTest, NamesWeightsThatDoNotFit) {
  Model model(TOY_LIBRARY);
  EXPECT_ERROR(loadWeights(folder, model), "holds no checkpoint");
  const fs::path path = folder / "weights.safetensors";
  TensorFile file{model.namedParameters(), {}};
  file.tensors["table"] = file.tensors["table"].reshape({2, 3});
  writeSafetensors(path, file);
  EXPECT_ERROR(loadWeights(path, model), "'table' has the shape [3, 2] in the program, but [2, 3]");
  file.tensors.erase("table");
  writeSafetensors(path, file);
  EXPECT_ERROR(loadWeights(path, model), "'table' [3, 2] is missing");
  file.metadata["loop_checkpoint"] = "2";
  writeSafetensors(path, file);
  EXPECT_ERROR(loadWeights(path, model), "checkpoint format 2");
}

TEST_F(CheckpointTest, RefusesEveryTruncation) {
  const std::string bytes = readFile(train("run", 1));
  for (size_t size = 0; size < bytes.size(); size += 37)
    EXPECT_ERROR(readSafetensors(write("cut", bytes.substr(0, size))), "not a valid safetensors");
}

TEST_F(CheckpointTest, RefusesEveryAlteration) {
  const std::string bytes = readFile(train("run", 1));
  const size_t key = bytes.find("loop_checksum");
  for (size_t place = 0; place < bytes.size(); place += 7) {
    std::string altered = bytes;
    altered[place] ^= 1;
    // A file whose checksum has another name is whole, and has none.
    if (place >= key && place < key + std::size("loop_checksum"))
      continue;
    EXPECT_ERROR(readSafetensors(write("altered", altered)), "not a valid safetensors");
  }
}

TEST_F(CheckpointTest, RefusesHeadersThatDoNotMatchTheData) {
  auto entry = [](const std::string &type, const std::string &shape, const std::string &offsets) {
    return R"({"a": {"dtype": ")" + type + R"(", "shape": )" + shape + R"(, "data_offsets": )" +
           offsets + "}}";
  };
  EXPECT_EQ(readSafetensors(craft(entry("F32", "[2]", "[0, 8]"), 8)).tensors.at("a").numel(), 2);
  EXPECT_ERROR(readSafetensors(craft(entry("F32", "[2]", "[0, 8]"), 9)), "after its last tensor");
  EXPECT_ERROR(readSafetensors(craft(entry("F32", "[3]", "[0, 8]"), 8)), "needs 12");
  EXPECT_ERROR(readSafetensors(craft(entry("F32", "[1]", "[4, 8]"), 8)), "does not follow");
  EXPECT_ERROR(readSafetensors(craft(entry("F32", "[-2]", "[0, 8]"), 8)), "impossible shape");
  EXPECT_ERROR(readSafetensors(craft(entry("F32", "[4611686018427387906]", "[0, 8]"), 8)),
               "impossible shape");
  EXPECT_ERROR(readSafetensors(craft(entry("F4", "[2]", "[0, 8]"), 8)), "unsupported type");
  EXPECT_ERROR(readSafetensors(craft("[]", 0)), "not a JSON object");
}

} // namespace
} // namespace loop::runtime
