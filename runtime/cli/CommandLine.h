// The `loop` command, as a function.
#pragma once

#include "runtime/peers/Peers.h"

namespace loop::cli {

/// Takes the arguments after the command's name, prints any error, and gives the exit status.
int run(std::vector<std::string> arguments, const runtime::Peers &peers = {});

} // namespace loop::cli
