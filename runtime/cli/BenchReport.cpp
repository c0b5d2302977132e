#include "runtime/cli/BenchReport.h"

#include "runtime/exec/Threads.h"
#include "runtime/support/Error.h"

#include <nlohmann/json.hpp>

#include <filesystem>
#include <numeric>

namespace loop::cli {
using namespace runtime;
namespace {

using Json = nlohmann::ordered_json;

/// "other" is the time outside kernels: the optimiser, the runtime and waiting for threads.
constexpr const char *kinds[] = {"geodesic", "row", "matmul", "attention", "draw", "other"};
constexpr size_t kernelsShown = 8, sourcesShown = 4;

struct Measure {
  const char *title, *key;
  std::optional<Timing> LibraryTimings::*timing;
};
constexpr Measure measures[] = {{"iteration", "iteration", &LibraryTimings::iteration},
                                {"training step", "train_step", &LibraryTimings::trainStep}};

std::map<std::string, double> millisecondsByKind(const Timing &timing) {
  std::map<std::string, double> byKind;
  for (const char *kind : kinds)
    byKind[kind] = 0;
  double outside = timing.milliseconds;
  for (size_t index = 0; index < timing.kernels->size(); ++index) {
    byKind[(*timing.kernels)[index].kind] += timing.kernelMilliseconds[index];
    outside -= timing.kernelMilliseconds[index];
  }
  byKind["other"] = std::max(outside, 0.0);
  return byKind;
}

/// Without the kernels that did not run.
Json millisecondsByKernel(const Timing &timing) {
  Json byName = Json::object();
  for (size_t index = 0; index < timing.kernels->size(); ++index)
    if (timing.kernelMilliseconds[index] > 0)
      byName[(*timing.kernels)[index].name] = timing.kernelMilliseconds[index];
  return byName;
}

/// A time for each library, with its ratio to the first's.
void printRow(const std::string &label, const std::vector<double> &milliseconds, size_t width) {
  std::string line = fmt::format("{:<28}", label);
  for (size_t index = 0; index < milliseconds.size(); ++index) {
    std::string cell = fmt::format("{:.3f} ms", milliseconds[index]);
    if (index > 0)
      cell += milliseconds[0] > 0 ? fmt::format(" {:6.2f}x", milliseconds[index] / milliseconds[0])
                                  : std::string(8, ' ');
    line += fmt::format("{:>{}}", cell, width);
  }
  fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
}

void printComparison(std::span<const LibraryTimings> libraries, const Measure &measure) {
  std::vector<std::string> paths;
  std::vector<int64_t> batches;
  std::vector<double> totals;
  std::map<std::string, std::vector<double>> byKind;
  size_t width = 24;
  for (const LibraryTimings &library : libraries) {
    const std::optional<Timing> &timing = library.*measure.timing;
    if (!timing)
      continue;
    paths.push_back(library.path);
    width = std::max(width, library.path.size() + 2);
    batches.push_back(timing->batch);
    totals.push_back(timing->milliseconds);
    for (const auto &[kind, milliseconds] : millisecondsByKind(*timing))
      byKind[kind].push_back(milliseconds);
  }
  if (paths.empty())
    return;
  fmt::print("\n{:<28}{:>{}}\n", "", fmt::join(paths, ""), width);
  if (std::ranges::count(batches, batches[0]) == std::ssize(batches))
    batches.resize(1);
  printRow(fmt::format("{}, batch {}", measure.title, fmt::join(batches, "/")), totals, width);
  for (const char *kind : kinds)
    printRow(fmt::format("  {}", kind), byKind[kind], width);
}

void printSlowestKernels(const LibraryTimings &library, const Measure &measure) {
  const std::optional<Timing> &timing = library.*measure.timing;
  if (!timing)
    return;
  const std::vector<double> &milliseconds = timing->kernelMilliseconds;
  std::vector<size_t> order(milliseconds.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](size_t index) { return milliseconds[index] == 0; });
  std::ranges::sort(order, std::greater(), [&](size_t index) { return milliseconds[index]; });
  order.resize(std::min(order.size(), kernelsShown));

  fmt::print("\nslowest kernels in the {} of {}\n", measure.title, library.path);
  for (size_t index : order) {
    const Kernel &kernel = (*timing->kernels)[index];
    std::string sources;
    for (size_t shown = 0; shown < std::min(kernel.sources.size(), sourcesShown); ++shown)
      sources += " " + std::filesystem::path(kernel.sources[shown]).filename().string();
    fmt::print("  {:9.3f} ms {:5.1f}%  {:<9}  {:<16}{}{}\n", milliseconds[index],
               100 * milliseconds[index] / timing->milliseconds, kernel.kind, kernel.name, sources,
               kernel.sources.size() > sourcesShown ? " ..." : "");
  }
}

} // namespace

void printTimingTables(std::span<const LibraryTimings> libraries) {
  const Model &model = *libraries.front().model;
  fmt::print("Median times on {} in {}; threads: {}\n", model.deviceName(),
             toString(model.precision()), threadCount());
  for (const Measure &measure : measures)
    printComparison(libraries, measure);
  for (const LibraryTimings &library : libraries)
    for (const Measure &measure : measures)
      printSlowestKernels(library, measure);
}

void printTimingJson(std::span<const LibraryTimings> libraries) {
  for (const LibraryTimings &library : libraries) {
    Json line = {{"library", library.path},
                 {"fused", library.model->plan().fused},
                 {"device", library.model->deviceName()},
                 {"precision", toString(library.model->precision())},
                 {"threads", threadCount()}};
    for (const Measure &measure : measures) {
      const std::optional<Timing> &timing = library.*measure.timing;
      const std::string key = measure.key;
      line[key + "_ms"] = timing ? Json(timing->milliseconds) : Json();
      line[key + "_batch"] = timing ? Json(timing->batch) : Json();
      line[key + "_kinds_ms"] = timing ? Json(millisecondsByKind(*timing)) : Json();
      line[key + "_kernels_ms"] = timing ? millisecondsByKernel(*timing) : Json();
    }
    fmt::print("{}\n", line.dump(-1, ' ', false, Json::error_handler_t::replace));
  }
}

} // namespace loop::cli
