// Reads a file and what it imports, and says what a global name means in each file.
#pragma once

#include "lang/Ast.h"
#include "lang/Reporter.h"

#include <deque>
#include <map>

namespace loop::lang {

class Loader {
public:
  explicit Loader(Reporter &reporter) : reporter(reporter) {}

  Reporter &reporter;

  void loadMain(const std::string &path);

  /// The main file's solver of that name, or its last one if the name is empty.
  const Stmt &solver(const std::string &name) const;

  /// Looks in the file where the name is written, then in its imports, then in the prelude.
  const Stmt *find(const Identifier &name) const;
  Names globalsVisibleFrom(Span span) const;
  bool isInPrelude(Span span) const { return span.source == &prelude->source; }

  /// An error that names the stdlib file to import, if one of them defines the name.
  std::optional<Error> missingImport(const Identifier &name);

  /// The name and text of each file, the main one first. Those outside the stdlib are named from
  /// the main file's folder.
  std::vector<std::pair<std::string, std::string>> sources() const;

  /// Keeps text from the command line, which sees the main file's names.
  const Source &addSnippet(std::string name, std::string_view contents);

private:
  struct File {
    Source source;
    std::vector<Stmt> declarations = {};
    std::map<std::string, const Stmt *> globals = {};
    std::vector<const File *> imports = {};
  };

  const File &loadStdlib(const std::string &name, Span importedAt);
  const File &loadPath(const std::string &path, Span importedAt);
  const File &load(const std::string &key, Source source, Span importedAt);
  const File &fileOf(Span span) const;

  std::map<std::string, File> files; ///< By canonical path, or `std.x`.
  std::map<const Source *, const File *> owners;
  std::deque<Source> snippets;
  std::vector<const File *> loading; ///< Each imports the next.
  const File *prelude = nullptr, *main = nullptr;
};

} // namespace loop::lang
