#include "lang/Diagnostic.h"

#include <algorithm>
#include <cctype>
#include <ostream>

namespace loop::lang {
namespace {

constexpr size_t maxCallersShown = 3;
constexpr size_t maxContextShown = 120; ///< Bytes of a line, on each side of the caret.

/// Counts insertions, deletions, replacements and swaps of neighbours, and not changes of case.
size_t editDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1), previous(b.size() + 1), row(b.size() + 1);
  for (size_t i = 0; i <= a.size(); ++i) {
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      if (i == 0) {
        row[j] = j;
        continue;
      }
      bool differ = std::tolower(static_cast<unsigned char>(a[i - 1])) !=
                    std::tolower(static_cast<unsigned char>(b[j - 1]));
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + differ});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], older[j - 2] + 1);
    }
    older.swap(previous);
    previous.swap(row);
  }
  return previous.back();
}

void printExcerpt(std::ostream &out, Span span, unsigned line) {
  const std::string &all = span.source->text;
  size_t lineStart = span.source->lineStarts[line - 1];
  size_t first = span.begin - std::min(span.begin - lineStart, maxContextShown);
  size_t last =
      std::min({all.find_first_of("\r\n", span.begin), all.size(), span.begin + maxContextShown});
  while (first < span.begin && !beginsCharacter(all[first]))
    ++first;
  while (last > span.begin && !beginsCharacter(all[last]))
    --last;
  std::string shown, marks;
  for (size_t i = first; i < last; ++i) {
    shown += std::iscntrl(static_cast<unsigned char>(all[i])) ? ' ' : all[i];
    if (i < span.begin && beginsCharacter(all[i]))
      marks += ' ';
  }
  marks += '^';
  for (size_t i = span.begin + 1; i < std::min(span.end, last); ++i)
    if (beginsCharacter(all[i]))
      marks += '~';
  out << text("{:5} | {}\n      | {}\n", line, shown, marks);
}

void printRemark(std::ostream &out, Span span, std::string_view severity,
                 std::string_view message) {
  if (!span.source) {
    out << severity << ": " << message << '\n';
    return;
  }
  Position at = span.position();
  out << text("{}:{}:{}: {}: {}\n", at.file, at.line, at.column, severity, message);
  printExcerpt(out, span, at.line);
}

} // namespace

std::string formatText(std::string_view pattern, std::format_args arguments) {
  return std::vformat(pattern, arguments);
}

std::string join(const Names &parts, std::string_view separator) {
  std::string joined;
  for (const std::string &part : parts)
    joined.append(&part == parts.data() ? "" : separator).append(part);
  return joined;
}

std::string inWords(Names parts, std::string_view conjunction) {
  if (parts.size() < 2)
    return join(parts);
  std::string last = parts.back();
  parts.pop_back();
  return text("{} {} {}", join(parts), conjunction, last);
}

std::optional<std::string> nearest(std::string_view misspelt, const Names &candidates) {
  std::optional<std::string> meant;
  if (misspelt.size() > maxContextShown)
    return meant;
  size_t best = std::min(misspelt.size(), (misspelt.size() + 1) / 3 + 1);
  for (const std::string &candidate : candidates) {
    if (candidate == misspelt || candidate.size() >= misspelt.size() + best)
      continue;
    if (size_t distance = editDistance(misspelt, candidate); distance < best) {
      best = distance;
      meant = candidate;
    }
  }
  return meant;
}

Error &Error::note(Span span, std::string message) {
  notes.push_back({span, std::move(message)});
  return *this;
}

Error &Error::help(std::string advice) {
  repair = std::move(advice);
  return *this;
}

Error &Error::suggest(std::string_view misspelt, const Names &candidates) {
  auto meant = nearest(misspelt, candidates);
  return meant ? help(text("did you mean '{}'?", *meant)) : *this;
}

Error &Error::offer(std::string_view misspelt, const Names &choices) {
  if (!choices.empty())
    help("choose from " + inWords(choices, "and"));
  return suggest(misspelt, choices);
}

void Error::reachedFrom(Span span, std::string how) { trace.push_back({span, std::move(how)}); }

Error &Error::blameCaller() {
  callerIsToBlame = true;
  return *this;
}

Error &Error::fatal() {
  endsRun = true;
  return *this;
}

std::vector<Error::Remark>::const_iterator Error::lead() const {
  auto isUsers = [](const Remark &step) { return step.span.isUsers(); };
  auto step = std::find_if(trace.begin() + callerIsToBlame, trace.end(), isUsers);
  return step == trace.end() ? trace.begin() : step;
}

std::string Error::identity() const {
  Position at = lead()->span.position();
  return text("{}:{}:{}: {}", at.file, at.line, at.column, cause);
}

void Error::print(std::ostream &out, Severity severity) const {
  bool fails = severity == Severity::Error;
  auto lead = this->lead();
  printRemark(out, lead->span, fails ? "error" : "warning", cause);
  if (lead != trace.begin())
    printRemark(out, trace.front().span, "note", fails ? "it fails here" : "it comes from here");
  size_t shown = 0;
  for (auto step = trace.begin() + 1; step != trace.end() && shown < maxCallersShown; ++step) {
    bool recurs =
        step->span.source == step[-1].span.source && step->span.begin == step[-1].span.begin;
    if (step != lead && !recurs) {
      printRemark(out, step->span, "note", step->message);
      ++shown;
    }
  }
  for (const Remark &remark : notes)
    printRemark(out, remark.span, "note", remark.message);
  if (!repair.empty())
    out << "help: " << repair << '\n';
}

} // namespace loop::lang
