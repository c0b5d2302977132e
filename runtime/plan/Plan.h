// The plan of a compiled library. docs/library-format.md gives its meaning.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace loop::runtime {

enum class Scope : uint8_t {
  Parameter,
  Shared,
  Slot,
  State,
  NextState,
  Tape,
  Scratch,
  SharedScratch,
  SlotGradient,
  StateGradient,
  NextStateGradient,
  SharedGradient,
};

enum class Role : uint8_t {
  Parameter,
  Option,
  Input,
  Builtin,
  State,
  Halt,
  Readout,
  Metric,
  Loss,
  Setting,
  Record,
  ReadoutGradient,
  LossGradient,
  InputGradient,
  ParameterGradient,
  Temporary,
};

enum class Phase : uint8_t {
  Prepare,
  Admit,
  Step,
  Readout,
  PrepareBackward,
  AdmitBackward,
  StepBackward,
  ReadoutBackward,
};

enum class ElementType : uint8_t { F32, I32, BF16 };
/// Which routine examples go through. Replay is inference with a backward pass, and Trace with
/// records.
enum class Mode : uint8_t { Solve, Train, Replay, Trace };
enum class Precision : uint8_t { F32, BF16 };
enum class Operation : uint8_t { Matmul, Attention, AttentionBackward };
enum class OptimizerKind : uint8_t { AdamW, AdamAtan2, Muon, SignDescent };

/// An array with an entry for each enumerator up to `last`.
template <auto last, typename T>
struct EnumArray {
  std::array<T, static_cast<size_t>(last) + 1> entries{};

  T &operator[](decltype(last) key) { return entries[static_cast<size_t>(key)]; }
  const T &operator[](decltype(last) key) const { return entries[static_cast<size_t>(key)]; }
};

template <typename T>
using PerScope = EnumArray<Scope::SharedGradient, T>;
template <typename T>
using PerPhase = EnumArray<Phase::ReadoutBackward, T>;

using Shape = std::vector<int64_t>;

/// A named, dense, row-major array.
struct Array {
  std::string name;
  Shape shape;
  ElementType type = ElementType::F32;

  int64_t elements() const;
  int64_t bytes() const { return elements() * (type == ElementType::BF16 ? 2 : 4); }
};

struct Parameter : Array {
  bool unit = false;
  std::optional<size_t> optimizer; ///< An index into the plan's optimisers; none if untrained.
  /// If not empty, the input that picks this table's rows. Their gradient is then that of the input
  /// NAME[], and the table has none.
  std::string indexedBy = {};
  bool trainable = true; ///< False for a buffer.
};

struct Input : Array {
  bool target = false;
  int64_t limit = 0;       ///< Tokens lie in [0, limit), unless it is 0.
  bool onlyScored = false; ///< Whether just the loss and the metrics read it.
};

struct Buffer : Array {
  Role role = Role::Temporary;
  Scope scope = Scope::Scratch;
  int64_t offset = 0;
  size_t parameter = 0; ///< In the parameter scope, an index into the plan's parameters.

  /// Whether there is one for the model, and not one for each example.
  bool isShared() const;
};

/// A kernel of a GPU target that a vendor library runs.
struct VendorCall {
  /// A view, in elements, of one of the command's buffers.
  struct Operand {
    size_t buffer = 0;
    int64_t offset = 0;
    Shape shape, strides;
  };

  Operation operation = Operation::Matmul;
  std::vector<Operand> operands;
  bool accumulate = false;
  double scale = 1, dropout = 0;
};

struct Kernel {
  std::string name;
  std::string kind;
  int64_t bytes = 0;
  std::vector<std::string> sources;
  int64_t tiles = 0, workspace = 0; ///< On a CPU.
  int64_t blocks = 0, threads = 0;  ///< On a GPU, unless it has a call.
  std::optional<VendorCall> call;
  size_t outputs = 1;    ///< How many of its last buffers it writes.
  bool infinite = false; ///< Whether it holds an infinite constant.
};

struct Command {
  std::optional<size_t> kernel; ///< With none, the command fills its one buffer.
  std::vector<size_t> buffers;
  uint32_t fillBits = 0;
  std::string draw;   ///< If not empty, the command only writes this draw to its last buffer.
  std::string source; ///< Its file and line, in a trace.
};

struct Routine {
  PerScope<int64_t> arenaBytes;
  std::vector<Buffer> buffers;
  PerPhase<std::vector<Command>> phases;

  /// The buffer with this role and name, or null.
  const Buffer *find(Role role, std::string_view name) const;
  std::vector<Buffer> withRole(Role role) const;
  /// In order of precedence. They live as long as the routine.
  std::vector<const Buffer *> halts() const;
  /// The shape of each random draw, by name.
  std::map<std::string, Shape> draws() const;
};

/// The code for one kind of device.
struct Target {
  std::vector<Kernel> kernels;
  Routine solve;
  std::optional<Routine> train, replay, trace;

  /// One that it has.
  const Routine &routine(Mode mode) const;
};

/// As a target, the CPU's. Its buffers also describe the values that go to and come from a GPU.
struct Plan : Target {
  std::string solver;
  std::string program; ///< A hash of what the solver computes, which another `compiler` may change.
  std::string compiler;                                     ///< Its version.
  std::vector<std::pair<std::string, std::string>> sources; ///< Each file's name and text.
  std::map<std::string, std::string> sizes, anatomy;
  std::string cpu;
  std::string matmul = "f32"; ///< Of products with weights, in inference on a CPU.
  bool fused = true;
  std::vector<Parameter> parameters;
  std::map<std::string, double> options; ///< With their defaults.
  std::vector<Input> inputs;
  std::vector<OptimizerKind> optimizers;
  Routine initialize, settings;
  std::map<Precision, Target> gpuTargets;

  /// The `train` routine, or an error that says the solver has none.
  const Routine &training() const;
  std::optional<OptimizerKind> optimizerOf(const Parameter &parameter) const;
};

/// Parses a plan, and checks that every index and offset in it is in range.
Plan parsePlan(std::string_view json);

std::string_view toString(ElementType type);
std::string_view toString(OptimizerKind kind);
std::string_view toString(Precision precision);

/// The item called `name`, or null.
template <typename Items>
auto findNamed(Items &items, std::string_view name) -> decltype(items.data()) {
  for (auto &item : items)
    if (item.name == name)
      return &item;
  return nullptr;
}

template <typename Items>
std::vector<std::string> namesOf(const Items &items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto &item : items)
    names.push_back(item.name);
  return names;
}

} // namespace loop::runtime
