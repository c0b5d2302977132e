#include "lang/SyntaxError.h"

#include <algorithm>
#include <cctype>
#include <map>

namespace loop::lang {
namespace {

bool isWord(std::string_view token) {
  return !token.empty() && (std::isalpha(static_cast<unsigned char>(token[0])) || token[0] == '_');
}

bool contains(const Names &names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

std::string describeExpected(const Names &expected) {
  if (contains(expected, "'solver'"))
    return "'import', 'let', 'fn', 'module' or 'solver'";
  if (contains(expected, "'let'"))
    return "a statement or '}'";
  if (contains(expected, "INTEGER"))
    return "an expression";
  if (contains(expected, "NAME"))
    return "a name";
  if (contains(expected, "EOF"))
    return "nothing more";
  return inWords(expected, "or");
}

/// The words among the grammar's spellings, without their quotes.
Names keywordsIn(const Names &expected) {
  Names words;
  for (const std::string &spelling : expected)
    if (spelling.starts_with('\'') && isWord(spelling.substr(1)))
      words.push_back(spelling.substr(1, spelling.size() - 2));
  return words;
}

/// Notes the innermost open bracket, if its partner is among what was expected.
void noteOpenBracket(Error &error, const std::vector<Span> &tokens, const Names &expected) {
  constexpr std::string_view openers = "([{", closers = ")]}";
  std::vector<Span> open;
  for (size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (openers.find(tokens[i].text()[0]) != openers.npos)
      open.push_back(tokens[i]);
    else if (closers.find(tokens[i].text()[0]) != closers.npos && !open.empty())
      open.pop_back();
  }
  if (open.empty() || (open.back().text() == "{" && !tokens.back().text().empty()))
    return;
  if (contains(expected, text("'{}'", closers[openers.find(open.back().text()[0])])))
    error.note(open.back(), text("this '{}' is still open", open.back().text()));
}

const std::map<std::string_view, std::string> habitsFromElsewhere = {
    {";", "statements need no separator"},
    {"//", "comments begin with '#'"},
    {"^", "write a power as 'a ** b'"},
    {"@", "write a matrix product as 'matmul(a, b)'"},
    {"&", "write 'and'"},
    {"|", "write 'or'"},
    {"!", "write 'not'"},
    {"'", "strings take double quotes"},
    {"for", "write [ITEM for NAME in LIST], fold(f, init, list) or repeat N { ... }"},
    {"else", "write a choice as 'if CONDITION then A else B'"},
    {"?", "write a choice as 'if CONDITION then A else B'"},
    {"def", "write a function as 'fn NAME(...) = VALUE', or 'fn NAME(...) { ... }'"},
    {"while", "write 'iterate at most N { ... }', with 'halt converged if CONDITION' in it"},
    {"class", "write 'module NAME(...) { ... }'"},
    {"from", "write 'import FILE', which brings in all of its names"},
    {"as", "an import has no prefix: use its names as they are"},
    {"\\", "a statement goes on over lines with no mark"},
    {"\"", R"(close the string on its line; the only escapes are \" and \\)"},
};

} // namespace

Error explainSyntaxError(const std::vector<Span> &tokens, const Names &expected, bool undecided) {
  Span found = tokens.back();
  std::string_view token = found.text();
  if (undecided) {
    Span word = tokens[tokens.size() - 2];
    Names keywords = keywordsIn(expected);
    if (contains(keywords, word.text()))
      return Error(word, "this '{}' statement is incomplete", word.text())
          .note(found, "it cannot go on with this")
          .help(word.text() == "halt" ? "write 'halt converged if CONDITION'" : "");
    Error error(word, "a statement cannot begin with '{}' like this", word.text());
    if (auto habit = habitsFromElsewhere.find(word.text()); habit != habitsFromElsewhere.end())
      return error.help(habit->second);
    if (token.find_first_of("+-*/") == 0 && found.source->text[found.end] == '=')
      return error.help(text("write '{0} = {0} {1} ...'", word.text(), token));
    return error.help("bind a value with 'let NAME = ...', or assign a state with 'NAME = ...'")
        .suggest(word.text(), keywords);
  }

  std::string description = text("'{}'", token);
  if (token.empty()) {
    description = "the end of the text";
    if (tokens.size() > 1)
      found.begin = found.end = tokens[tokens.size() - 2].end;
  } else if (!std::isprint(static_cast<unsigned char>(token[0]))) {
    return Error(found, "outside comments and strings, only printable ASCII is allowed")
        .help("retype it: pasted quotes, dashes and spaces may only look like ASCII");
  }
  Error error(found, "expected {}, but found {}", describeExpected(expected), description);
  noteOpenBracket(error, tokens, expected);
  if (auto habit = habitsFromElsewhere.find(token); habit != habitsFromElsewhere.end())
    return error.help(habit->second);
  std::string_view previous = tokens.size() > 1 ? tokens[tokens.size() - 2].text() : "";
  if (previous == "import" && token.starts_with('"'))
    return error.help("write 'import NAME' for NAME.loop");
  if (previous == ".")
    return error.help("'.' needs a member's name after it, or in a number a digit, as in 1.0");
  if (token == "(" && tokens.size() > 2 && tokens[tokens.size() - 3].text() == "over")
    return error.help("name the grid first, so that a variant can replace it: 'let grid = ...'");
  if (token == ":" && contains(expected, "'{'"))
    return error.help("a block goes between '{' and '}'");
  if (token == "{" && contains(expected, "'let'"))
    return error.help("there is no 'if' block: put 'if CONDITION' after each statement");
  if (isWord(token) && contains(expected, "NAME") && !contains(expected, "INTEGER"))
    return error.help(text("'{}' is a reserved word", token));
  return error.suggest(token, keywordsIn(expected));
}

} // namespace loop::lang
