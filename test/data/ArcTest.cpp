#include "runtime/data/ArcAugmentation.h"
#include "runtime/data/ArcVotes.h"

#include <gmock/gmock.h>

#include <cmath>
#include <set>

namespace loop::data {
namespace {

using testing::ElementsAre;

const ArcGrid wide{2, 3, {1, 2, 3, 4, 5, 6}};

ArcTask taskOf(const ArcGrid &grid) { return {"", "", {{grid, grid}}, {{grid, grid}}}; }

TEST(ArcCanvas, EndMarksGoWhereTheyFitButNotInTheCorner) {
  EXPECT_THAT(paint(wide, {}, 0, 4), ElementsAre(3, 4, 5, 1, 6, 7, 8, 1, 1, 1, 1, 0, 0, 0, 0, 0));
  EXPECT_THAT(paint(wide, {}, 0, 3), ElementsAre(3, 4, 5, 6, 7, 8, 1, 1, 1));
  EXPECT_THAT(paint(wide, {1, 0}, -1, 3), ElementsAre(-1, -1, -1, 3, 4, 5, 6, 7, 8));
}

TEST(ArcCanvas, CropTakesTheLargestRectangleOfColours) {
  EXPECT_EQ(crop(paint(wide, {}, 0, 30), 30), wide);
  EXPECT_EQ(toString(crop(std::array{3, 4, 5, 6, 7, 1, 8, 0, 9}, 3)), "12/45");
  EXPECT_EQ(toString(crop(std::array{3, 4, 5, 12}, 2)), "12");
  EXPECT_EQ(toString(crop(std::array{-1, 4, 5, 6}, 2)), "");
}

TEST(ArcAugmentation, SymmetriesHaveTheirPublishedNumbers) {
  std::vector<std::string> grids;
  for (uint8_t symmetry = 0; symmetry < 8; ++symmetry)
    grids.push_back(toString(ArcAugmentation{symmetry}(wide)));
  EXPECT_THAT(grids, ElementsAre("123/456", "36/25/14", "654/321", "41/52/63", "321/654", "456/123",
                                 "14/25/36", "63/52/41"));
}

TEST(ArcAugmentation, IsUndoneAndParsedAndKeepsBlack) {
  for (const ArcAugmentation &augmentation : distinctAugmentations(taskOf(wide), 100)) {
    EXPECT_EQ(augmentation.inverse()(augmentation(wide)), wide);
    EXPECT_EQ(parseAugmentation(toString(augmentation)), augmentation);
    EXPECT_EQ(augmentation.colours[0], 0);
  }
  for (const char *name : {"", "t8|||0123456789", "t1|||0123456788", "t1||/0123456789"})
    EXPECT_EQ(parseAugmentation(name), std::nullopt) << name;
}

TEST(ArcAugmentation, EveryDistinctOneIsFoundOnce) {
  // In the last, a reflection is also a recolouring.
  const std::pair<ArcGrid, size_t> cases[] = {{{1, 1, {0}}, 1},
                                              {{1, 1, {3}}, 9},
                                              {{2, 3, {3, 0, 0, 0, 0, 0}}, 8 * 9},
                                              {{1, 2, {3, 4}}, 2 * 9 * 8}};
  for (const auto &[grid, expected] : cases) {
    const std::vector<ArcAugmentation> all = distinctAugmentations(taskOf(grid), 1000);
    std::set<std::string> grids;
    for (const ArcAugmentation &augmentation : all)
      grids.insert(toString(augmentation(grid)));
    EXPECT_EQ(all.size(), expected);
    EXPECT_EQ(grids.size(), expected);
    EXPECT_EQ(all.front(), ArcAugmentation{});
  }
}

TEST(ArcAugmentation, DependsOnNeitherTheCountNorTheTestOutputs) {
  ArcTask unsolved = taskOf(wide);
  unsolved.tests[0].output.reset();
  std::vector<ArcAugmentation> longer = distinctAugmentations(taskOf(wide), 50);
  longer.resize(20);
  EXPECT_EQ(distinctAugmentations(unsolved, 20), longer);
}

TEST(ArcVotes, RanksByCountThenConfidenceThenText) {
  ArcVotes votes;
  votes.add("1", 0.1);
  votes.add("2", 0.9);
  votes.add("3", 0.95);
  votes.add("1", 0.1);
  votes.add("5", 0);
  votes.add("4", NAN);
  EXPECT_THAT((std::array{votes.rank("1"), votes.rank("3"), votes.rank("2"), votes.rank("4"),
                          votes.rank("5"), votes.rank("6")}),
              ElementsAre(0, 1, 2, 3, 4, std::nullopt));
}

} // namespace
} // namespace loop::data
