#include "lang/Loader.h"

#include "lang/Limits.h"
#include "lang/Parser.h"
#include "lang/Stdlib.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace loop::lang {

namespace fs = std::filesystem;

namespace {

/// The names, without their ending, of the source files beside `path`.
Names sourcesBeside(const fs::path &path) {
  Names stems;
  std::error_code failure;
  for (fs::directory_iterator entry(fs::path(".") / path.parent_path(), failure), end;
       !failure && entry != end; entry.increment(failure))
    if (entry->path().extension() == ".loop")
      stems.push_back(entry->path().stem());
  std::ranges::sort(stems);
  return stems;
}

Error unreadable(const fs::path &path, Span importedAt) {
  Error error(importedAt, "cannot read the file '{}'", path.string());
  Names nearby = sourcesBeside(path);
  if (!importedAt.source) {
    for (std::string &name : nearby)
      name += ".loop";
    if (std::string meant = path.stem().string() + ".loop";
        !path.has_extension() && std::ranges::count(nearby, meant))
      return error.help(text("did you mean '{}'?", meant));
    return error.suggest(path.filename().string(), nearby);
  }
  if (importedAt.text().ends_with(".loop"))
    return error.help("leave out '.loop'");
  if (std::ranges::count(stdlibFiles(), importedAt.text(), &StdlibFile::name))
    return error.help(text("did you mean 'std.{}'?", importedAt.text()));
  return error
      .help("'import a.b' reads a/b.loop beside this file; the standard library is 'std.NAME'")
      .suggest(path.stem().string(), nearby);
}

} // namespace

void Loader::loadMain(const std::string &path) {
  prelude = &loadStdlib("std.prelude", {});
  main = &loadPath(path, {});
}

const Loader::File &Loader::loadStdlib(const std::string &name, Span importedAt) {
  Names known;
  for (const StdlibFile &file : stdlibFiles()) {
    known.push_back(text("std.{}", file.name));
    if (known.back() == name)
      return load(name, Source(text("stdlib/{}.loop", file.name), file.text, true), importedAt);
  }
  throw Error(importedAt, "the standard library has no '{}'", name).offer(name, known);
}

const Loader::File &Loader::loadPath(const std::string &path, Span importedAt) {
  std::error_code failure;
  std::ifstream stream;
  if (!fs::is_directory(path, failure))
    stream.open(path == "-" ? "/dev/stdin" : path, std::ios::binary);
  if (!stream.is_open())
    throw unreadable(path, importedAt);
  // Enough for the parser to see that a file is too long, with or without a byte order mark.
  std::string contents(limits::fileBytes + 4, '\0');
  stream.read(contents.data(), std::ssize(contents));
  contents.resize(stream.gcount());
  if (contents.find('\0') != contents.npos)
    throw Error(importedAt, "'{}' is not UTF-8 text", path)
        .help("name the .loop source, and save it as UTF-8 if it is UTF-16");
  return load(fs::weakly_canonical(path, failure),
              Source(path == "-" ? "stdin.loop" : path, contents), importedAt);
}

const Loader::File &Loader::load(const std::string &key, Source source, Span importedAt) {
  auto [entry, isNew] = files.try_emplace(key, File{std::move(source)});
  File &file = entry->second;
  if (auto start = std::ranges::find(loading, &file); start != loading.end()) {
    Names cycle;
    for (; start != loading.end(); ++start)
      cycle.push_back((*start)->source.name);
    throw Error(importedAt, "imports form a cycle: {} -> {}", join(cycle, " -> "), cycle.front())
        .help("move what these files share into a file of its own");
  }
  if (!isNew)
    return file;
  if (std::ssize(loading) >= limits::nesting)
    throw Error(importedAt, "imports are nested more than {} deep", limits::nesting);

  owners[&file.source] = &file;
  file.declarations = parseFile(file.source, reporter);
  loading.push_back(&file);
  for (const Stmt &declaration : file.declarations) {
    const auto &[name, span] = declaration.name;
    if (declaration.kind != StmtKind::Import) {
      if (auto [first, added] = file.globals.emplace(name, &declaration); !added)
        throw Error(span, "'{}' is already defined", name)
            .note(first->second->name.span, "the first definition is here");
    } else if (name.starts_with("std.")) {
      file.imports.push_back(&loadStdlib(name, span));
    } else {
      std::string relative = name;
      std::ranges::replace(relative, '.', '/');
      fs::path path = fs::path(file.source.name).replace_filename(relative + ".loop");
      file.imports.push_back(&loadPath(path, span));
    }
  }
  loading.pop_back();
  return file;
}

const Stmt &Loader::solver(const std::string &name) const {
  const Stmt *chosen = nullptr;
  Names known;
  for (const Stmt &declaration : main->declarations) {
    if (declaration.kind != StmtKind::Solver)
      continue;
    known.push_back(declaration.name.text);
    if (name.empty() || name == known.back())
      chosen = &declaration;
  }
  if (known.empty())
    throw Error({}, "'{}' defines no solver", main->source.name)
        .help("add one: solver NAME { ... }");
  if (!chosen)
    throw Error({}, "'{}' has no solver '{}'", main->source.name, name).offer(name, known);
  return *chosen;
}

const Loader::File &Loader::fileOf(Span span) const { return *owners.at(span.source); }

const Stmt *Loader::find(const Identifier &name) const {
  auto definedIn = [&](const File &file) {
    auto entry = file.globals.find(name.text);
    return entry == file.globals.end() ? nullptr : entry->second;
  };
  const File &file = fileOf(name.span);
  if (const Stmt *own = definedIn(file))
    return own;
  const Stmt *imported = nullptr;
  for (const File *import : file.imports) {
    const Stmt *found = definedIn(*import);
    if (found && imported && found != imported)
      throw Error(name.span, "two imports define '{}'", name.text)
          .note(imported->name.span, "one is here")
          .note(found->name.span, "the other is here")
          .help("rename one of them, or drop an import");
    imported = found ? found : imported;
  }
  return imported ? imported : definedIn(*prelude);
}

Names Loader::globalsVisibleFrom(Span span) const {
  std::vector<const File *> visible = fileOf(span).imports;
  visible.insert(visible.end(), {&fileOf(span), prelude});
  Names names;
  for (const File *file : visible)
    for (const auto &[name, declaration] : file->globals)
      names.push_back(name);
  return names;
}

std::optional<Error> Loader::missingImport(const Identifier &name) {
  for (const StdlibFile &file : stdlibFiles())
    if (file.text.find(name.text) != file.text.npos && // Spares parsing most files.
        loadStdlib(text("std.{}", file.name), {}).globals.contains(name.text))
      return Error(name.span, "'{}' is not imported", name.text)
          .help(text("add 'import std.{}' to {}", file.name, fileOf(name.span).source.name));
  return std::nullopt;
}

std::vector<std::pair<std::string, std::string>> Loader::sources() const {
  const auto folder = std::filesystem::path(main->source.name).parent_path();
  std::vector<std::pair<std::string, std::string>> all;
  for (const auto &[key, file] : files) {
    const std::filesystem::path name = file.source.name;
    all.emplace(&file == main ? all.begin() : all.end(),
                file.source.isStdlib ? name : name.lexically_proximate(folder), file.source.text);
  }
  return all;
}

const Source &Loader::addSnippet(std::string name, std::string_view contents) {
  const Source &snippet = snippets.emplace_back(std::move(name), contents);
  owners[&snippet] = main;
  return snippet;
}

} // namespace loop::lang
