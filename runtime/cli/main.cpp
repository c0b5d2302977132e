#include "runtime/cli/CommandLine.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

/// Python reads PyTorch's pickles, draws figures, and joins the processes that torchrun starts.
static bool needsPython(const std::string &command) {
  const bool underTorchrun = std::getenv("RANK") && std::getenv("WORLD_SIZE");
  return command == "import" || command == "trace" || command == "report" ||
         (underTorchrun && (command == "train" || command == "eval"));
}

/// Puts the package that was installed with this program ahead of any other.
static void preferOwnPackage() {
  std::error_code ignored;
  const auto bin = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
  std::string path = bin.parent_path() / LOOP_PYTHON_DIR;
  if (const char *rest = std::getenv("PYTHONPATH"); rest && *rest)
    path.append(":").append(rest);
  setenv("PYTHONPATH", path.c_str(), /*overwrite=*/1);
}

int main(int argc, char **argv) {
  if (argc < 2 || !needsPython(argv[1]))
    return loop::cli::run({argv + 1, argv + argc});
  preferOwnPackage();
  std::vector<const char *> python = {LOOP_PYTHON, "-P", "-m", "looplang"};
  python.insert(python.end(), argv + 1, argv + argc + 1);
  execv(python[0], const_cast<char *const *>(python.data()));
  std::perror("error: this command needs the Python that loop was built with, " LOOP_PYTHON);
  return 1;
}
