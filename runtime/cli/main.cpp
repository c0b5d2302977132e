#include "runtime/cli/CommandLine.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

/// Python reads PyTorch's pickles, and joins the processes that torchrun starts.
static bool needsPython(const std::string &command) {
  const bool underTorchrun = std::getenv("RANK") && std::getenv("WORLD_SIZE");
  return command == "import" || (underTorchrun && (command == "train" || command == "eval"));
}

int main(int argc, char **argv) {
  if (argc < 2 || !needsPython(argv[1]))
    return loop::cli::run({argv + 1, argv + argc});
  std::vector<const char *> python = {"python3", "-m", "looplang"};
  python.insert(python.end(), argv + 1, argv + argc + 1);
  execvp(python[0], const_cast<char *const *>(python.data()));
  std::perror("error: this command needs python3, with the package looplang");
  return 1;
}
