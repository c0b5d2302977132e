// A library written by hand, so that the runtime's tests need no compiler. Its program is
//
//   anchor = x + table[token];   z starts at random;   z <- anchor + gain * weight z
//   readout y = z;   loss |z - goal|^2 / 2
#include "abi/library.h"

#include <nlohmann/json.hpp>

#include <cmath>

namespace {

using Json = nlohmann::json;

/// A kernel's buffers, for a structured binding.
template <size_t Count>
std::array<float *, Count> unpack(void *const *buffers) {
  std::array<float *, Count> pointers;
  for (size_t index = 0; index < Count; ++index)
    pointers[index] = static_cast<float *>(buffers[index]);
  return pointers;
}

int32_t integer(const float *buffer) { return std::bit_cast<int32_t>(*buffer); }

void initialize(void *const *buffers, void *, int64_t, int64_t) {
  auto [weight] = unpack<1>(buffers);
  std::ranges::copy(std::array{0.6f, 0.8f, -1.0f, 0.0f}, weight);
}

void copyScalar(void *const *buffers, void *, int64_t, int64_t) {
  auto [from, to] = unpack<2>(buffers);
  *to = *from;
}

void linearDecay(void *const *buffers, void *, int64_t, int64_t) {
  auto [step, steps, factor] = unpack<3>(buffers);
  *factor = (*steps - *step + 1) / *steps;
}

void prepare(void *const *buffers, void *, int64_t begin, int64_t end) {
  auto [gain, weight, scaled] = unpack<3>(buffers);
  for (int64_t i = 2 * begin; i < 2 * end; ++i)
    scaled[i] = *gain * weight[i];
}

void draw(void *const *buffers, void *, int64_t, int64_t) {
  auto [key, noise] = unpack<2>(buffers);
  for (int i = 0; i < 2; ++i)
    noise[i] = static_cast<float>(integer(key + i)) * 0x1p-32f + 0.5f;
}

void admit(void *const *buffers, void *, int64_t, int64_t) {
  auto [fresh, x, token, table, noise, z, anchor, next] = unpack<8>(buffers);
  for (int i = 0; i < 2; ++i) {
    anchor[i] = x[i] + table[2 * integer(token) + i];
    // As a blend, this would carry a NaN over from the slot's last example.
    next[i] = *fresh * noise[i] + (1 - *fresh) * z[i];
  }
}

void step(void *const *buffers, void *, int64_t begin, int64_t end) {
  auto [scaled, anchor, z, saved, next] = unpack<5>(buffers);
  for (int64_t i = begin; i < end; ++i) {
    saved[i] = z[i];
    next[i] = anchor[i] + scaled[2 * i] * z[0] + scaled[2 * i + 1] * z[1];
  }
}

void halt(void *const *buffers, void *, int64_t, int64_t) {
  auto [tolerance, z, next, residual, nonFinite, converged] = unpack<6>(buffers);
  *residual = std::abs(next[0] - z[0]) + std::abs(next[1] - z[1]);
  *nonFinite = !std::isfinite(*residual);
  *converged = !(*residual >= *tolerance);
}

void readout(void *const *buffers, void *, int64_t, int64_t) {
  auto [z, scale, y] = unpack<3>(buffers);
  for (int i = 0; i < 2; ++i)
    y[i] = *scale * z[i];
}

void loss(void *const *buffers, void *, int64_t, int64_t) {
  auto [z, goal, loss] = unpack<3>(buffers);
  *loss = ((z[0] - goal[0]) * (z[0] - goal[0]) + (z[1] - goal[1]) * (z[1] - goal[1])) / 2;
}

void readoutBackward(void *const *buffers, void *, int64_t, int64_t) {
  auto [z, goal, scale, dy, dLoss, dz] = unpack<6>(buffers);
  for (int i = 0; i < 2; ++i)
    dz[i] = *scale * dy[i] + *dLoss * (z[i] - goal[i]);
}

void stepBackward(void *const *buffers, void *, int64_t, int64_t) {
  auto [scaled, saved, dNext, dz, dAnchor, dScaled] = unpack<6>(buffers);
  for (int i = 0; i < 2; ++i) {
    dz[i] = scaled[i] * dNext[0] + scaled[2 + i] * dNext[1];
    dAnchor[i] += dNext[i];
    for (int j = 0; j < 2; ++j)
      dScaled[2 * i + j] += dNext[i] * saved[j];
  }
}

void admitBackward(void *const *buffers, void *, int64_t, int64_t) {
  auto [token, dAnchor, dTable] = unpack<3>(buffers);
  for (int i = 0; i < 2; ++i)
    dTable[2 * integer(token) + i] += dAnchor[i];
}

void prepareBackward(void *const *buffers, void *, int64_t, int64_t) {
  auto [gain, weight, dScaled, dGain, dWeight] = unpack<5>(buffers);
  for (int i = 0; i < 4; ++i) {
    dWeight[i] = *gain * dScaled[i];
    *dGain += weight[i] * dScaled[i];
  }
}

std::vector<LoopCpuKernel> kernels;
Json kernelEntries;

/// Builds a routine. Each buffer has a cache line of its own.
struct Routine {
  Json json = {{"arenas", Json::object()}, {"buffers", Json::array()}};

  int buffer(const char *role, const std::string &scope, const std::string &name,
             const std::vector<int> &shape = {}, const char *type = "f32") {
    int offset = json["arenas"].value(scope, 0);
    if (scope != "parameter" && !scope.starts_with("next_"))
      json["arenas"][scope] = offset + LOOP_ALIGNMENT;
    json["buffers"].push_back({{"name", name},
                               {"role", role},
                               {"scope", scope},
                               {"offset", offset},
                               {"shape", shape},
                               {"type", type}});
    return static_cast<int>(json["buffers"].size()) - 1;
  }

  /// A kernel of several tiles claims to be large, so that threads share it.
  Json &call(const char *phase, LoopCpuKernel kernel, const std::vector<int> &buffers,
             int tiles = 1) {
    kernels.push_back(kernel);
    kernelEntries.push_back({{"name", phase},
                             {"kind", "row"},
                             {"tiles", tiles},
                             {"workspace", 0},
                             {"bytes", 1 << 20},
                             {"sources", Json::array()}});
    return json["phases"][phase].emplace_back(
        Json{{"kernel", kernels.size() - 1}, {"buffers", buffers}});
  }

  void fill(int buffer, float value) {
    json["phases"]["prepare"].push_back(
        {{"fill", buffer}, {"value", std::bit_cast<uint32_t>(value)}});
  }
};

Json initializeRoutine() {
  Routine r;
  r.call("prepare", initialize, {r.buffer("parameter", "parameter", "weight", {2, 2})});
  r.call("prepare", copyScalar,
         {r.buffer("option", "shared", "first_gain"), r.buffer("parameter", "parameter", "gain")});
  r.fill(r.buffer("parameter", "parameter", "table", {3, 2}), 0.25f);
  r.fill(r.buffer("parameter", "parameter", "unused", {2}), 1);
  return r.json;
}

Json settingsRoutine() {
  Routine r;
  auto setting = [&](const std::string &name) { return r.buffer("setting", "shared", name); };
  r.call("prepare", copyScalar, {r.buffer("option", "shared", "cap"), setting("cap")});
  r.call("prepare", linearDecay,
         {r.buffer("builtin", "shared", "step"), r.buffer("builtin", "shared", "steps"),
          setting("schedule")});
  const std::map<std::string, float> constants = {{"batch", 4},
                                                  {"steps", 10},
                                                  {"segment_length", 3},
                                                  {"max_segments", 2},
                                                  {"ema", 0.75f},
                                                  {"optimizer.0.lr", 0.125f},
                                                  {"optimizer.0.decay", 0.5f},
                                                  {"optimizer.0.momentum", 0.5f},
                                                  {"optimizer.1.lr", 0.0625f},
                                                  {"optimizer.1.decay", 0.5f},
                                                  {"optimizer.1.beta1", 0.5f},
                                                  {"optimizer.1.beta2", 0.75f},
                                                  {"optimizer.1.epsilon", 1e-8f},
                                                  {"optimizer.2.lr", 0.125f},
                                                  {"optimizer.2.decay", 0.5f}};
  for (const auto &[name, value] : constants)
    r.fill(setting(name), value);
  return r.json;
}

Json loopRoutine(bool training) {
  Routine r;
  int weight = r.buffer("parameter", "parameter", "weight", {2, 2});
  int gain = r.buffer("parameter", "parameter", "gain");
  int scale = r.buffer("option", "shared", "scale");
  int scaled = r.buffer("temporary", "shared", "scaled", {2, 2});
  int token = r.buffer("input", "slot", "token", {}, "i32");
  int anchor = r.buffer("temporary", "slot", "anchor", {2});
  int noise = r.buffer("temporary", "scratch", "noise", {2});
  int z = r.buffer("state", "state", "z", {2});
  int next = r.buffer("temporary", "next_state", "next", {2});
  int saved = r.buffer("temporary", training ? "tape" : "scratch", "saved", {2});
  r.call("prepare", prepare, {gain, weight, scaled}, 2);
  r.call("admit", draw, {r.buffer("builtin", "slot", "example_key", {2}, "i32"), noise})["draw"] =
      "start";
  r.call("admit", admit,
         {r.buffer("builtin", "slot", "fresh"), r.buffer("input", "slot", "x", {2}), token,
          r.buffer("parameter", "parameter", "table", {3, 2}), noise, z, anchor, next});
  r.call("step", step, {scaled, anchor, z, saved, next}, 2);
  r.call("step", halt,
         {r.buffer("option", "shared", "tolerance"), z, next,
          r.buffer("metric", "slot", "residual"), r.buffer("halt", "slot", "non-finite"),
          r.buffer("halt", "slot", "converged")});
  r.call("readout", readout, {z, scale, r.buffer("readout", "slot", "y", {2})});
  if (!training)
    return r.json;

  int goal = r.buffer("input", "slot", "goal", {2});
  int dz = r.buffer("temporary", "state_gradient", "dz", {2});
  int dNext = r.buffer("temporary", "next_state_gradient", "dNext", {2});
  int dAnchor = r.buffer("input_gradient", "slot_gradient", "x", {2});
  int dScaled = r.buffer("temporary", "shared_gradient", "dScaled", {2, 2});
  r.call("readout", loss, {z, goal, r.buffer("loss", "slot", "loss")});
  r.call("readout_backward", readoutBackward,
         {z, goal, scale, r.buffer("readout_gradient", "slot_gradient", "y", {2}),
          r.buffer("loss_gradient", "slot_gradient", "loss"), dz});
  r.call("step_backward", stepBackward, {scaled, saved, dNext, dz, dAnchor, dScaled});
  r.call("admit_backward", admitBackward,
         {token, dAnchor, r.buffer("parameter_gradient", "shared_gradient", "table", {3, 2})});
  r.call("prepare_backward", prepareBackward,
         {gain, weight, dScaled, r.buffer("parameter_gradient", "shared_gradient", "gain"),
          r.buffer("parameter_gradient", "shared_gradient", "weight", {2, 2})});
  return r.json;
}

std::string makePlan() {
  Json plan = Json::parse(R"({
    "solver": "toy", "program": "0", "compiler": "1",
    "sizes": {"d": "2"}, "cpu": "x86-64", "fused": true,
    "optimizers": ["muon", "adamw", "sign_descent"],
    "parameters": [{"name": "weight", "shape": [2, 2], "unit": true, "optimizer": 0},
                   {"name": "gain", "shape": [], "unit": false, "optimizer": 1},
                   {"name": "table", "shape": [3, 2], "unit": false, "optimizer": 2},
                   {"name": "unused", "shape": [2], "unit": false, "optimizer": 1}],
    "options": [{"name": "tolerance", "default": 1e-3}, {"name": "cap", "default": 100},
                {"name": "scale", "default": 1}, {"name": "first_gain", "default": 0.5}],
    "inputs": [{"name": "x", "shape": [2], "type": "f32", "target": false, "limit": 0},
               {"name": "token", "shape": [], "type": "i32", "target": false, "limit": 3},
               {"name": "goal", "shape": [2], "type": "f32", "target": true, "limit": 0}]})");
  plan["targets"]["cpu"]["routines"] = {{"initialize", initializeRoutine()},
                                        {"settings", settingsRoutine()},
                                        {"solve", loopRoutine(false)},
                                        {"train", loopRoutine(true)}};
  plan["targets"]["cpu"]["kernels"] = kernelEntries;
  return plan.dump();
}

const std::string plan = makePlan();

} // namespace

extern "C" const LoopLibrary loop_library = {LOOP_LIBRARY_FORMAT, plan.c_str(), kernels.data(), "",
                                             ""};
