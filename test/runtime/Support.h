// What the runtime's tests share. ToyLibrary.cpp has the program that they run.
#pragma once

#include "runtime/exec/Table.h"
#include "runtime/exec/Threads.h"

#include <gmock/gmock.h>

#include <cmath>
#include <filesystem>
#include <fstream>

#define EXPECT_ERROR(statement, text)                                                              \
  EXPECT_THAT([&] { statement; }, testing::ThrowsMessage<std::exception>(testing::HasSubstr(text)))

namespace loop::runtime {

/// Gives each test two threads and an empty folder.
class RuntimeTest : public testing::Test {
protected:
  RuntimeTest() {
    setThreadCount(2);
    std::string pattern = testing::TempDir() + "loop-XXXXXX";
    folder = mkdtemp(pattern.data());
  }
  ~RuntimeTest() override { std::filesystem::remove_all(folder); }

  std::filesystem::path write(const std::string &name, std::string_view bytes) const {
    std::ofstream(folder / name, std::ios::binary) << bytes;
    return folder / name;
  }

  std::filesystem::path folder;
};

template <typename T = float>
T *cell(const Table &table, std::string_view name, int64_t row) {
  return findNamed(table.columns, name)->row<T>(row);
}

/// Examples `first` and on. Their sizes differ, and so do the iterations that they need.
inline Examples toyExamples(const Routine &routine, int64_t count, int64_t first = 0) {
  Examples examples(routine, count);
  for (int64_t row = 0; row < count; ++row) {
    auto id = static_cast<float>(examples.ids.emplace_back(first + row));
    cell(examples.inputs, "x", row)[0] = std::sin(id) * (1 + std::fmod(id, 5.0f));
    cell(examples.inputs, "x", row)[1] = std::cos(id);
    *cell<int32_t>(examples.inputs, "token", row) = static_cast<int32_t>((first + row) % 2);
    if (routine.find(Role::Input, "goal"))
      cell(examples.inputs, "goal", row)[0] = id / 10;
  }
  return examples;
}

} // namespace loop::runtime
