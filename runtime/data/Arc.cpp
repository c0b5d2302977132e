#include "runtime/data/Arc.h"

#include <algorithm>

namespace loop::data {

std::string toString(const ArcGrid &grid) {
  std::string text;
  for (int row = 0; row < grid.rows; ++row) {
    if (row > 0)
      text += '/';
    for (int column = 0; column < grid.columns; ++column)
      text += static_cast<char>('0' + grid.at(row, column));
  }
  return text;
}

std::vector<int32_t> paint(const ArcGrid &grid, ArcOffset offset, int32_t padding, int side) {
  std::vector<int32_t> canvas(side * side, padding);
  auto start = [&](int row) { return canvas.begin() + (offset.row + row) * side + offset.column; };
  for (int row = 0; row < grid.rows; ++row) {
    for (int column = 0; column < grid.columns; ++column)
      start(row)[column] = arcFirstColour + grid.at(row, column);
    if (offset.column + grid.columns < side)
      start(row)[grid.columns] = arcEndMark;
  }
  if (offset.row + grid.rows < side)
    std::fill_n(start(grid.rows), grid.columns, arcEndMark);
  return canvas;
}

ArcGrid crop(std::span<const int32_t> canvas, int side) {
  auto isColour = [](int32_t token) { return token >= arcFirstColour && token < arcVocabulary; };
  ArcGrid grid;
  for (int rows = 1, columns = side; rows <= side; ++rows) {
    const auto last = canvas.subspan((rows - 1) * side, columns);
    columns = static_cast<int>(std::ranges::find_if_not(last, isColour) - last.begin());
    if (rows * columns > grid.rows * grid.columns) {
      grid.rows = rows;
      grid.columns = columns;
    }
  }
  for (int row = 0; row < grid.rows; ++row)
    for (int32_t token : canvas.subspan(row * side, grid.columns))
      grid.cells.push_back(token - arcFirstColour);
  return grid;
}

} // namespace loop::data
