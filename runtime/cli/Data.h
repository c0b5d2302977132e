// loop data
#pragma once

namespace CLI { // NOLINT(readability-identifier-naming)
class App;
} // namespace CLI

namespace loop::cli {

void addDataCommands(CLI::App &app);

} // namespace loop::cli
