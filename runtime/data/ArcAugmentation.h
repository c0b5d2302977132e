// The symmetries and recolourings under which an ARC task is shown.
#pragma once

#include "runtime/data/Arc.h"

#include <array>

namespace loop::data {

struct ArcAugmentation {
  /// 0 is the identity and 1 to 3 are quarter turns anticlockwise. 4 to 7 are the reflections:
  /// left-right, up-down, transpose and anti-transpose.
  uint8_t symmetry = 0;
  /// What each colour becomes.
  std::array<uint8_t, arcColours> colours = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};

  ArcGrid operator()(const ArcGrid &grid) const;
  ArcAugmentation inverse() const;
  bool operator==(const ArcAugmentation &) const = default;
};

/// As a built set names it: "t4|||0481963275".
std::string toString(const ArcAugmentation &augmentation);
std::optional<ArcAugmentation> parseAugmentation(std::string_view name);

/// A hash of all that a solver may see of a task: its grids, but for the test outputs.
uint64_t hashVisible(const ArcTask &task);

/// The identity and then random augmentations, each of which makes the task look different:
/// `count` in all, or as many as there are. They follow from `hashVisible`, and a longer list
/// starts with the shorter one.
std::vector<ArcAugmentation> distinctAugmentations(const ArcTask &task, int64_t count);

} // namespace loop::data
