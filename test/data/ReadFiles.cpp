// Gives each file named on standard input to every reader, and prints whether any took it.
#include "runtime/data/ArcFile.h"
#include "runtime/data/MazeFile.h"
#include "runtime/data/Npy.h"
#include "runtime/data/ProsqaFile.h"
#include "runtime/data/PuzzleFile.h"
#include "runtime/data/SafetensorsIndex.h"

#include <cstring>
#include <fstream>
#include <iostream>

using namespace loop::data;

/// On the heap, where a sanitizer sees a read past the end. In a mapped file it would not.
static SharedBytes copyOf(const std::string &path) {
  const SharedBytes file = mapFile(path);
  const auto copy = std::make_shared<std::vector<char>>(file.view.begin(), file.view.end());
  return {{copy->data(), copy->size()}, copy};
}

static bool readWhole(const StoredArray &array) {
  if (array.shape.empty() || array.bytes.view.empty())
    return true;
  for (int64_t row = 0; row < array.rows(); ++row)
    for (int64_t element = 0; element < array.rowElements(); ++element)
      array.at(row, element);
  return true;
}

static const std::function<bool(const std::string &)> readers[] = {
    [](const std::string &path) { return !readPuzzles(path).empty(); },
    [](const std::string &path) {
      std::ifstream sniffed(path), in(path);
      return holdsMazes(sniffed) && !readMazes(in, path).empty();
    },
    [](const std::string &path) { return !readArcTasks(path).empty(); },
    [](const std::string &path) { return !readQuestions(path).empty(); },
    [](const std::string &path) { return readWhole(parseNpy(copyOf(path), path)); },
    [](const std::string &path) {
      for (const auto &[name, open] : indexNpz(copyOf(path), path))
        readWhole(open());
      return true;
    },
    [](const std::string &path) {
      for (const auto &[name, array] : indexSafetensors(copyOf(path)).arrays)
        readWhole(array);
      return true;
    }};

int main() {
  for (std::string path; std::getline(std::cin, path);) {
    std::string verdict = "refused";
    for (const auto &read : readers) {
      try {
        if (read(path))
          verdict = "accepted";
      } catch (const std::exception &error) {
        // Its callers put a safetensors file's name before the cause. Other messages must have it.
        if (&read != std::end(readers) - 1 && !std::strstr(error.what(), path.c_str())) {
          std::cerr << "this message does not name the file: " << error.what() << '\n';
          return 1;
        }
      }
    }
    std::cout << verdict << '\n' << std::flush;
  }
}
