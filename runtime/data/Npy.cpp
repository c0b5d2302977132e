#include "runtime/data/Npy.h"

#include "runtime/data/TextRows.h"
#include "runtime/support/Error.h"

#include <algorithm>
#include <charconv>
#include <cstring>

namespace loop::data {
namespace {

using runtime::fail;

/// The header is a Python dict, such as {'descr': '<i4', 'fortran_order': False, 'shape': (3,), }.
/// Gives its text from the value of `key` on.
std::string_view valueOf(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  const size_t value = header.find_first_not_of(": ", colon);
  if (value == header.npos)
    fail("its header has no '{}'", key);
  return header.substr(value);
}

std::vector<int64_t> parseShape(std::string_view value) {
  std::vector<int64_t> shape;
  // Python 2 ends a long with L.
  for (std::string_view word : splitWords(value.substr(0, value.find(')')), "(, L")) {
    const auto [end, error] = std::from_chars(word.begin(), word.end(), shape.emplace_back());
    if (error != std::errc() || end != word.end())
      fail("its shape has the impossible size {:?}", word.substr(0, 24));
  }
  return shape;
}

/// `descr` is a byte order and a code, such as <i4.
const NumberType &findType(std::string_view descr) {
  if (descr.starts_with("|O"))
    fail("it holds pickled Python objects; pad ragged rows to one length, and save numbers");
  if (descr.size() > 1)
    if (auto type = std::ranges::find(numberTypes(), descr.substr(1), &NumberType::numpyCode);
        type != numberTypes().end())
      return *type;
  fail("its type is {:?}; expected booleans, integers or floats of up to 64 bits",
       descr.substr(0, 24));
}

StoredArray parse(const SharedBytes &file) {
  constexpr size_t lengthOffset = npyMagic.size() + 2; // After two bytes of version.
  uint32_t length = 0;
  if (!file.view.starts_with(npyMagic) || file.view.size() < lengthOffset + sizeof length)
    fail("it is not a .npy file");
  const size_t lengthBytes = file.view[npyMagic.size()] == 1 ? sizeof(uint16_t) : sizeof length;
  std::memcpy(&length, &file.view[lengthOffset], lengthBytes);
  const SharedBytes rest = file.slice(lengthOffset + lengthBytes);
  if (length > rest.view.size())
    fail("it is cut short in its header");
  const std::string_view header = rest.view.substr(0, length);

  std::string_view descr = valueOf(header, "descr");
  if (descr.starts_with('['))
    fail("it is a structured array; save each field as an array of its own");
  descr = descr.substr(1, descr.find(descr[0], 1) - 1);
  StoredArray array{findType(descr), parseShape(valueOf(header, "shape")), rest.slice(length),
                    descr.starts_with('>'), valueOf(header, "fortran_order").starts_with("True")};
  array.checkSize();
  return array;
}

} // namespace

StoredArray parseNpy(const SharedBytes &file, const std::string &name) {
  try {
    return parse(file);
  } catch (const std::runtime_error &error) {
    fail("{}: {}", name, error.what());
  }
}

} // namespace loop::data
