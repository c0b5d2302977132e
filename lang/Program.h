// What the front end hands to the compiler: one solver, with every function and module inlined and
// every shape and geometry checked.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace loop::lang {

using Shape = std::vector<int64_t>;

/// Indexes `Routine::nodes`.
using NodeId = int;

/// Truth values are floats, 0 or 1.
enum class Element { Float, Token };

struct Position {
  std::string file;
  unsigned line = 0, column = 0;
};

/// Operands and results are floats unless a comment says otherwise.
enum class Op {
  // Leaves. `name` says which.
  Parameter,
  Option,
  Input,   ///< An input or a target: floats or tokens.
  Builtin, ///< `step`, `steps` or `stratum`, scalars; `shared_key` or `example_key`, two tokens.
  State,   ///< A state as an iteration finds it.
  Final,   ///< A state as the loop leaves it.

  Constant,  ///< `numbers` in row-major order, or one number for every element.
  Uniform,   ///< (key, counter): the draw called `name`, in (0, 1). The counter is a scalar.
  Normal,    ///< Likewise, standard normal.
  ToFloat,   ///< (tokens)
  Map,       ///< Applies `name` to operands that broadcast as in NumPy. One operand: neg, abs, exp,
             ///< expm1, log, log1p, sqrt, rsqrt, sin, cos, acos, tanh, erf, sigmoid, floor. Two:
             ///< add, sub, mul, div, max, min, atan2, lt, le, eq, ne. Three: select.
  Reduce,    ///< (x): `name` is sum or max. The result's shape broadcasts to that of x.
  Dot,       ///< (a, b) of one shape: the inner product along the last axis, which becomes 1.
  Broadcast, ///< (x), as in NumPy.
  Reshape,   ///< (x): floats or tokens.
  Transpose, ///< (x): axis i of the result is axis `integers[i]` of x. Floats or tokens.
  Window,    ///< (x): with `integers` = {axis, offset}, result[i] = x[i + offset] along that axis,
             ///< and zero outside x. It slices, pads and shifts. Floats or tokens.
  Gather,    ///< (table [n, w], tokens [...]) gives [..., w].
  Matmul,    ///< ([m, k], [k, n])
  Attention, ///< (q [t, heads, h], k and v [s, heads, h]), with scores times `numbers[0]`.
             ///< A mask [s, t] follows if `integers[0]` is 1, and then a uniform draw [heads, s, t]
             ///< if the dropout rate `numbers[1]` is above 0.

  // Gradients. Each result has the shape of the first operand.
  Surrogate,    ///< (value) stops the gradient; (value, twin), of one shape, sends it to the twin.
                ///< Its `name` is "truncation" if a `repeat` made it.
  Watch,        ///< (x): the same value, as the point at which a function is differentiated.
  Vjp,          ///< (watched x, y, g): the gradient of x if g is that of y.
  Cotangent,    ///< (value): its gradient. Only the third operand of a WithGradient depends on one.
  WithGradient, ///< (value, its cotangent, g): the same value, which passes g on as its gradient.

  // The unit sphere, along the last axis. Rows have one shape; a scalar is a tensor that broadcasts
  // to that shape with a last axis of 1.
  Retract,   ///< (x): x / max(|x|, `numbers[0]`).
  Slerp,     ///< (from, to, scalar)
  ExpMap,    ///< (point, tangent)
  LogMap,    ///< (from, to)
  Transport, ///< (from, to, tangent)
  Project,   ///< (point, vector)
  Angle,     ///< (a, b) gives a last axis of 1.
  Versine,   ///< Likewise.
};

/// The iteration is made of the nodes written inside it, whether or not they change there.
enum class Place { BeforeLoop, InLoop, AfterLoop };

struct Node {
  Op op = Op::Constant;
  std::vector<NodeId> operands; ///< Earlier nodes. None after the loop is one from inside it.
  Shape shape;
  Element element = Element::Float;
  std::string name;
  std::vector<double> numbers;
  std::vector<int64_t> integers;
  Place place = Place::BeforeLoop;
  Position position;
};

/// A float tensor carried from one iteration to the next.
struct State {
  std::string name;
  NodeId initial; ///< From before the loop.
  NodeId next;    ///< From before or inside it, with the same shape.
};

enum class OutputKind { Parameter, Setting, Halt, Readout, Metric, Loss, Record };

/// Halts are scalars from before or inside the loop, in order of precedence. Records are floats
/// from anywhere, and the rest are floats from outside it.
struct Output {
  OutputKind kind;
  std::string name;
  NodeId value;
};

/// A dataflow graph for one example. It may hold nodes that no output needs.
struct Routine {
  std::vector<Node> nodes;
  std::vector<State> states;
  std::vector<Output> outputs;
};

struct Parameter {
  std::string name;
  Shape shape;
  bool unit = false;     ///< The optimiser step renormalises its rows.
  bool trainable = true; ///< False for a buffer.
  int optimizer = -1;    ///< Indexes `Program::optimizers`; -1 if it is not trained.
  /// For a table under sign descent, the one input that it is ever looked up by. Its gradient
  /// is then kept as each example's rows, however many rows the table has.
  std::string indexedBy = {};
};

struct Option {
  std::string name;
  double value = 0;
};

struct Input {
  std::string name;
  Shape shape;
  Element element = Element::Float;
  bool target = false;     ///< Given in training only.
  bool onlyScored = false; ///< Whether just the loss and the metrics read it.
  int64_t limit = 0;       ///< Rows of the smallest table that these tokens index; 0 if none.
};

/// docs/library-format.md says what each routine is for, and lists the settings.
struct Program {
  std::string solver;
  std::vector<std::pair<std::string, std::string>> sizes;   ///< Values as source would write them.
  std::vector<std::pair<std::string, std::string>> sources; ///< Each file's name and text.
  std::vector<Parameter> parameters;
  std::vector<Option> options;
  std::vector<Input> inputs;
  std::vector<std::string> optimizers;
  /// For analyses: the names that the loop's labelled steps bind, and what kind of loop it is.
  std::map<std::string, std::string> anatomy;

  Routine
      initialize;   ///< Outputs each parameter's first value. It reads no parameter and no option.
  Routine settings; ///< Outputs each setting, from options, `step` and `steps`.
  Routine solve;
  Routine trace; ///< The same, with a record of each named value.
  std::optional<Routine> train;
};

} // namespace loop::lang
