// The plan of a compiled library, for the CPU target. docs/library-format.md gives its meaning.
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

enum class ElementType : uint8_t { F32, I32 };
enum class OptimizerKind : uint8_t { AdamW, Muon, SignDescent };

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
constexpr int64_t elementBytes = 4;

/// A named, dense, row-major array.
struct Array {
  std::string name;
  Shape shape;
  ElementType type = ElementType::F32;

  int64_t elements() const;
  int64_t bytes() const { return elements() * elementBytes; }
};

struct Parameter : Array {
  bool unit = false;
  std::optional<size_t> optimizer; ///< An index into the plan's optimisers; none if untrained.
};

struct Input : Array {
  bool target = false;
  int64_t limit = 0; ///< Tokens lie in [0, limit), unless it is 0.
};

struct Buffer : Array {
  Role role = Role::Temporary;
  Scope scope = Scope::Scratch;
  int64_t offset = 0;
  size_t parameter = 0; ///< In the parameter scope, an index into the plan's parameters.
};

struct Kernel {
  std::string name;
  std::string kind;
  int64_t tiles = 0;
  int64_t workspace = 0;
  int64_t bytes = 0;
  std::vector<std::string> sources;
};

struct Command {
  std::optional<size_t> kernel; ///< With none, the command fills its one buffer.
  std::vector<size_t> buffers;
  uint32_t fillBits = 0;
  std::string draw; ///< If not empty, the command only writes this draw to its last buffer.
};

struct Routine {
  PerScope<int64_t> arenaBytes;
  std::vector<Buffer> buffers;
  PerPhase<std::vector<Command>> phases;

  /// The buffer with this role and name, or null.
  const Buffer *find(Role role, std::string_view name) const;
  std::vector<Buffer> withRole(Role role) const;
  /// The shape of each random draw, by name.
  std::map<std::string, Shape> draws() const;
};

struct Plan {
  std::string solver;
  std::map<std::string, std::string> sizes;
  std::string cpu;
  bool fused = true;
  std::vector<Parameter> parameters;
  std::map<std::string, double> options; ///< With their defaults.
  std::vector<Input> inputs;
  std::vector<OptimizerKind> optimizers;
  std::vector<Kernel> kernels;
  Routine initialize, settings, solve;
  std::optional<Routine> train;

  /// The `train` routine, or an error that says the solver has none.
  const Routine &training() const;
  std::optional<OptimizerKind> optimizerOf(const Parameter &parameter) const;
};

/// Parses a plan, and checks that every index and offset in it is in range.
Plan parsePlan(std::string_view json);

std::string_view toString(ElementType type);
std::string_view toString(OptimizerKind kind);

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
