// The front end's entry point. Each error or warning is printed to `errors` with its file, line, a
// caret, the cause and a likely repair. After an error the result is empty.
#pragma once

#include "lang/Program.h"

#include <iosfwd>

namespace loop::lang {

struct Request {
  std::string path;
  std::string solver;                                     ///< Empty for the last one in the file.
  std::vector<std::pair<std::string, std::string>> sizes; ///< From `-D name=value`.
};

std::optional<Program> check(const Request &request, std::ostream &errors);

} // namespace loop::lang
