// Boards as people write them, and the damage that they suffer.
#pragma once

#include "runtime/data/Sudoku.h"
#include "runtime/data/TextRows.h"

namespace loop::data {

/// How many characters are digits or dots.
size_t countCells(std::string_view text);

/// Reads 81 cells. Otherwise throws BadLine, saying what is wrong with the `role`.
Board parseBoard(std::string_view text, std::string_view role);

/// Whether a word is a board, or is likely to have been one.
bool resemblesBoard(std::string_view word);

/// The words of a line, whatever separates them.
Fields wordsOf(std::string_view line);

/// The cells of a line that holds nothing but cells, alone or in groups of one size; else "".
/// Where each cell has a field of its own, an empty field is a blank and gives a space.
std::string cellsOf(std::string_view line);

/// Whether a line is empty or only rules off a grid.
bool isDecoration(std::string_view line);

/// Whether a line has two different letters, besides any that are cells. One alone may be a blank.
bool hasWords(std::string_view line, std::string_view cellLetters = "");

/// Whether a line is words with nothing that could be the remains of a puzzle.
bool isTitle(std::string_view line);

/// Whether a line starts with #. Throws BadLine if it could as well be a row of data.
bool isComment(std::string_view line);

} // namespace loop::data
