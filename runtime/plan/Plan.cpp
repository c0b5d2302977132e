#include "runtime/plan/Plan.h"

#include "abi/library.h"
#include "runtime/support/Error.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <numeric>
#include <span>

namespace loop::runtime {
namespace {

using Json = nlohmann::json;

// Each list is in the order of its enumeration.
constexpr std::string_view scopeNames[] = {"parameter",
                                           "shared",
                                           "slot",
                                           "state",
                                           "next_state",
                                           "tape",
                                           "scratch",
                                           "shared_scratch",
                                           "slot_gradient",
                                           "state_gradient",
                                           "next_state_gradient",
                                           "shared_gradient"};
constexpr std::string_view roleNames[] = {
    "parameter", "option",           "input",         "builtin",        "state",
    "halt",      "readout",          "metric",        "loss",           "setting",
    "record",    "readout_gradient", "loss_gradient", "input_gradient", "parameter_gradient",
    "temporary"};
constexpr std::string_view phaseNames[] = {
    "prepare",          "admit",          "step",          "readout",
    "prepare_backward", "admit_backward", "step_backward", "readout_backward"};
constexpr std::string_view typeNames[] = {"f32", "i32", "bf16"};
constexpr std::string_view operationNames[] = {"matmul", "attention", "attention_backward"};
constexpr std::string_view optimizerNames[] = {"adamw", "adam_atan2", "muon", "sign_descent"};

template <typename Enum>
Enum parseEnum(std::span<const std::string_view> names, const std::string &name) {
  auto found = std::ranges::find(names, name);
  if (found == names.end())
    fail("'{}' is not one of {}", name, fmt::join(names, ", "));
  return static_cast<Enum>(found - names.begin());
}

size_t parseIndex(const Json &json, size_t count, std::string_view what) {
  auto index = json.get<size_t>();
  if (index >= count)
    fail("there is no {} {}", what, json.dump());
  return index;
}

Array parseArray(const Json &json) {
  Array array{json.at("name"), json.at("shape"),
              parseEnum<ElementType>(typeNames, json.value("type", "f32"))};
  if (std::ranges::any_of(array.shape, [](int64_t size) { return size < 0; }))
    fail("'{}' has the shape {}", array.name, array.shape);
  return array;
}

Buffer parseBuffer(const Json &json, const Routine &routine, const Plan &plan) {
  Buffer buffer{parseArray(json), parseEnum<Role>(roleNames, json.at("role")),
                parseEnum<Scope>(scopeNames, json.at("scope")), json.value("offset", int64_t{0})};
  int64_t available = routine.arenaBytes[buffer.scope];
  if (buffer.role == Role::Parameter || buffer.role == Role::ParameterGradient) {
    const Parameter *parameter = findNamed(plan.parameters, buffer.name);
    if (!parameter || parameter->elements() != buffer.elements())
      fail("buffer '{}' matches no parameter", buffer.name);
    buffer.parameter = parameter - plan.parameters.data();
    if (buffer.scope == Scope::Parameter)
      available = parameter->bytes();
  }
  if (buffer.offset < 0 || buffer.offset % LOOP_ALIGNMENT != 0 ||
      buffer.bytes() > available - buffer.offset)
    fail("buffer '{}' is misaligned or outside its arena", buffer.name);
  return buffer;
}

Kernel parseKernel(const Json &json) {
  Kernel kernel{json.at("name"),
                json.at("kind"),
                json.at("bytes"),
                json.at("sources"),
                json.value("tiles", int64_t{0}),
                json.value("workspace", int64_t{0}),
                json.value("blocks", int64_t{0}),
                json.value("threads", int64_t{0}),
                std::nullopt,
                json.value("outputs", size_t{1}),
                json.value("infinite", false)};
  if (!json.contains("call"))
    return kernel;
  const Json &call = json.at("call");
  kernel.call = {parseEnum<Operation>(operationNames, call.at("operation")),
                 {},
                 call.value("accumulate", false),
                 call.value("scale", 1.0),
                 call.value("dropout", 0.0)};
  for (const Json &operand : call.at("operands"))
    kernel.call->operands.push_back(
        {operand.at("buffer"), operand.at("offset"), operand.at("shape"), operand.at("strides")});
  return kernel;
}

Command parseCommand(const Json &json, const Routine &routine, const Target &target) {
  Command command;
  if (json.contains("fill")) {
    command.buffers = {parseIndex(json.at("fill"), routine.buffers.size(), "buffer")};
    command.fillBits = json.at("value");
    return command;
  }
  command.kernel = parseIndex(json.at("kernel"), target.kernels.size(), "kernel");
  for (const Json &buffer : json.at("buffers"))
    command.buffers.push_back(parseIndex(buffer, routine.buffers.size(), "buffer"));
  command.draw = json.value("draw", "");
  command.source = json.value("source", "");
  if (command.buffers.empty())
    fail("kernel {} is given no buffers", *command.kernel);
  return command;
}

Routine parseRoutine(const Json &json, const Target &target, const Plan &plan) {
  Routine routine;
  for (const auto &[scope, bytes] : json.at("arenas").items())
    routine.arenaBytes[parseEnum<Scope>(scopeNames, scope)] = bytes;
  routine.arenaBytes[Scope::NextState] = routine.arenaBytes[Scope::State];
  routine.arenaBytes[Scope::NextStateGradient] = routine.arenaBytes[Scope::StateGradient];
  for (const Json &buffer : json.at("buffers"))
    routine.buffers.push_back(parseBuffer(buffer, routine, plan));
  for (const auto &[phase, commands] : json.at("phases").items())
    for (const Json &command : commands)
      routine.phases[parseEnum<Phase>(phaseNames, phase)].push_back(
          parseCommand(command, routine, target));
  return routine;
}

void parseTarget(const Json &json, const Plan &plan, Target &target) {
  for (const Json &entry : json.at("kernels"))
    target.kernels.push_back(parseKernel(entry));
  const Json &routines = json.at("routines");
  target.solve = parseRoutine(routines.at("solve"), target, plan);
  for (auto [name, routine] :
       {std::pair("train", &target.train), {"replay", &target.replay}, {"trace", &target.trace}})
    if (routines.contains(name))
      *routine = parseRoutine(routines.at(name), target, plan);
}

void parseTables(const Json &json, Plan &plan) {
  for (const Json &name : json.at("optimizers"))
    plan.optimizers.push_back(parseEnum<OptimizerKind>(optimizerNames, name));
  for (const Json &entry : json.at("parameters")) {
    Parameter parameter{parseArray(entry), entry.at("unit"), std::nullopt,
                        entry.value("indexed_by", ""),
                        entry.value("trainable", entry.at("optimizer") != -1)};
    if (entry.at("optimizer") != -1)
      parameter.optimizer = parseIndex(entry.at("optimizer"), plan.optimizers.size(), "optimiser");
    plan.parameters.push_back(parameter);
  }
  for (const Json &entry : json.at("options"))
    plan.options[entry.at("name")] = entry.at("default");
  for (const Json &entry : json.at("inputs"))
    plan.inputs.push_back({parseArray(entry), entry.at("target"), entry.at("limit"),
                           entry.value("only_scored", false)});
}

} // namespace

Plan parsePlan(std::string_view text) {
  const Json json = Json::parse(text);
  Plan plan;
  plan.solver = json.at("solver");
  plan.program = json.at("program");
  plan.compiler = json.at("compiler");
  for (const Json &source : json.value("sources", Json::array()))
    plan.sources.emplace_back(source.at("name"), source.at("text"));
  plan.sizes = json.at("sizes");
  plan.anatomy = json.value("anatomy", plan.anatomy);
  plan.cpu = json.at("cpu");
  plan.matmul = json.value("matmul", plan.matmul);
  plan.fused = json.at("fused");
  parseTables(json, plan);

  const Json &targets = json.at("targets"), &routines = targets.at("cpu").at("routines");
  parseTarget(targets.at("cpu"), plan, plan);
  plan.initialize = parseRoutine(routines.at("initialize"), plan, plan);
  plan.settings = parseRoutine(routines.at("settings"), plan, plan);
  for (auto [name, precision] : {std::pair("cuda", Precision::F32), {"cuda_bf16", Precision::BF16}})
    if (targets.contains(name))
      parseTarget(targets.at(name), plan, plan.gpuTargets[precision]);
  return plan;
}

int64_t Array::elements() const {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

bool Buffer::isShared() const {
  return scope == Scope::Parameter || scope == Scope::Shared || scope == Scope::SharedScratch ||
         scope == Scope::SharedGradient;
}

const Buffer *Routine::find(Role role, std::string_view name) const {
  auto found = std::ranges::find_if(
      buffers, [&](const Buffer &buffer) { return buffer.role == role && buffer.name == name; });
  return found == buffers.end() ? nullptr : &*found;
}

std::vector<const Buffer *> Routine::halts() const {
  std::vector<const Buffer *> halts;
  for (const Buffer &buffer : buffers)
    if (buffer.role == Role::Halt)
      halts.push_back(&buffer);
  return halts;
}

std::vector<Buffer> Routine::withRole(Role role) const {
  std::vector<Buffer> matches;
  std::ranges::copy_if(buffers, std::back_inserter(matches),
                       [&](const Buffer &buffer) { return buffer.role == role; });
  return matches;
}

std::map<std::string, Shape> Routine::draws() const {
  std::map<std::string, Shape> shapes;
  for (const auto &commands : phases.entries)
    for (const Command &command : commands)
      if (!command.draw.empty())
        shapes[command.draw] = buffers[command.buffers.back()].shape;
  return shapes;
}

const Routine &Target::routine(Mode mode) const {
  return mode == Mode::Solve ? solve
                             : (mode == Mode::Train    ? train
                                : mode == Mode::Replay ? replay
                                                       : trace)
                                   .value();
}

const Routine &Plan::training() const {
  if (!train)
    fail("solver '{}' has no train block", solver);
  return *train;
}

std::optional<OptimizerKind> Plan::optimizerOf(const Parameter &parameter) const {
  return parameter.optimizer ? std::optional(optimizers[*parameter.optimizer]) : std::nullopt;
}

std::string_view toString(ElementType type) { return typeNames[static_cast<size_t>(type)]; }
std::string_view toString(OptimizerKind kind) { return optimizerNames[static_cast<size_t>(kind)]; }
std::string_view toString(Precision precision) {
  return precision == Precision::F32 ? "f32" : "bf16";
}

} // namespace loop::runtime
