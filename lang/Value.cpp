#include "lang/Value.h"

#include "lang/Builtins.h"
#include "lang/Limits.h"

#include <algorithm>
#include <cmath>

namespace loop::lang {

List::List(std::vector<Value> items, Span span) : total(std::ssize(items)) {
  for (const Value &item : items) {
    if (auto *inner = item.get<List>()) {
      total += inner->total;
      depth = std::max(depth, inner->depth + 1);
      tensorWithin |= inner->tensorWithin;
    }
    tensorWithin |= item.get<Tensor>() != nullptr;
  }
  if (total > limits::listItems)
    throw Error(span, "this list has more than {} items", limits::listItems);
  if (depth > limits::nesting)
    throw Error(span, "lists are nested more than {} deep", limits::nesting);
  shared = std::make_shared<const std::vector<Value>>(std::move(items));
}

std::optional<double> Value::asNumber() const {
  if (auto *truth = get<bool>())
    return *truth;
  if (auto *integer = get<int64_t>())
    return static_cast<double>(*integer);
  if (auto *real = get<double>())
    return *real;
  return std::nullopt;
}

bool Value::isStatic() const {
  if (auto *list = get<List>())
    return std::ranges::all_of(list->items(), &Value::isStatic);
  return !get<Tensor>() && !get<Instance>();
}

Error Operand::mismatch(std::string_view expected) const {
  return Error(span, "expected {}, but this is {}", expected, describe(value));
}

bool Operand::truth() const {
  if (auto *truth = value.get<bool>())
    return *truth;
  if (value.get<Tensor>())
    throw Error(span, "this condition must be known at compile time, but it is a tensor")
        .help("choose at run time with where(condition, a, b)");
  throw mismatch("true or false");
}

int64_t Operand::integer() const {
  if (auto *integer = value.get<int64_t>())
    return *integer;
  Error error = mismatch("an integer");
  if (value.get<double>())
    error.help("'/' always gives a float: divide with '//', or use round(...)");
  if (value.get<Tensor>())
    error.help("it must be known at compile time, as a solver's sizes are and its options are not");
  throw error;
}

int64_t Operand::integerAtLeast(int64_t least) const {
  if (integer() < least)
    throw Error(span, "this must be at least {}, but it is {}", least, integer());
  return integer();
}

double Operand::number() const {
  if (auto number = value.asNumber())
    return *number;
  throw mismatch("a number known at compile time");
}

const std::string &Operand::string() const {
  if (auto *string = value.get<std::string>())
    return *string;
  throw mismatch("a string");
}

const Tensor &Operand::tensor() const {
  if (auto *tensor = value.get<Tensor>())
    return *tensor;
  throw mismatch("a tensor");
}

std::vector<Operand> Operand::items() const {
  auto *list = value.get<List>();
  if (!list)
    throw mismatch("a list");
  std::vector<Operand> result;
  result.reserve(list->items().size());
  for (const Value &item : list->items())
    result.push_back({item, span});
  return result;
}

Shape Operand::integers() const {
  Shape result;
  for (const Operand &item : items())
    result.push_back(item.integer());
  return result;
}

int64_t Operand::axisOf(const Tensor &x) const {
  int64_t axis = integer();
  if (axis < -x.rank() || axis >= x.rank())
    throw Error(span, "a tensor of shape {} has no axis {}", spell(x.shape), axis);
  return axis < 0 ? axis + x.rank() : axis;
}

std::string spell(const Shape &shape) {
  Names sizes;
  for (int64_t size : shape)
    sizes.push_back(std::to_string(size));
  return "[" + join(sizes) + "]";
}

std::string spell(const Value &value) {
  if (auto *truth = value.get<bool>())
    return *truth ? "true" : "false";
  if (auto *integer = value.get<int64_t>())
    return std::to_string(*integer);
  if (auto *real = value.get<double>()) {
    if (std::isinf(*real))
      return *real > 0 ? "infinity" : "-infinity";
    std::string digits = text("{}", *real);
    return digits.find_first_of(".e") == digits.npos ? digits + ".0" : digits;
  }
  if (auto *string = value.get<std::string>()) {
    std::string escaped;
    for (char c : *string)
      escaped.append(c == '"' || c == '\\', '\\').push_back(c);
    return '"' + escaped + '"';
  }
  if (auto *list = value.get<List>()) {
    Names items;
    for (const Value &item : list->items())
      items.push_back(spell(item));
    return "[" + join(items) + "]";
  }
  if (auto *closure = value.get<Closure>())
    return closure->definition->name.text;
  return std::get<const Builtin *>(value)->name;
}

std::string describe(const Value &value) {
  if (auto *tensor = value.get<Tensor>())
    return text("{} of shape {}", tensor->element == Element::Token ? "tokens" : "a tensor",
                spell(tensor->shape));
  if (auto *list = value.get<List>())
    return text("a list of length {}", list->items().size());
  if (auto *instance = value.get<Instance>())
    return text("an instance of '{}'", instance->module->name.text);
  if (value.get<bool>())
    return spell(value);
  if (value.get<int64_t>())
    return "the integer " + spell(value);
  if (value.get<double>())
    return "the float " + spell(value);
  if (value.get<std::string>())
    return "the string " + spell(value);
  auto *closure = value.get<Closure>();
  bool isModule = closure && closure->definition->kind == StmtKind::Module;
  return text("the {} '{}'", isModule ? "module" : "function", spell(value));
}

} // namespace loop::lang
