// Takes the place of the commands where CLI11 is not installed.
#include "runtime/cli/CommandLine.h"

#include <cstdio>

int loop::cli::run(std::vector<std::string>, const runtime::Peers &) {
  std::fputs("error: loop was built without CLI11, which its commands need; install that "
             "(libcli11-dev on Debian and Ubuntu, cli11 on conda-forge), and then loop again\n",
             stderr);
  return 1;
}
