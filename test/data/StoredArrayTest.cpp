// What NumPy cannot be made to write. test_arrays.py has the files that it can.
#include "runtime/data/Npy.h"

#include <cmath>
#include <gmock/gmock.h>

namespace loop::data {
namespace {

using namespace std::string_literals;

StoredArray parse(const std::string &file) {
  const auto owner = std::make_shared<std::string>(file);
  return parseNpy({*owner, owner}, "a.npy");
}

std::string npy(const std::string &descr, const std::string &shape, const std::string &data) {
  const std::string header =
      "{'descr': '" + descr + "', 'fortran_order': False, 'shape': " + shape + ", }\n";
  return std::string(npyMagic) + "\1\0"s + static_cast<char>(header.size()) + '\0' + header + data;
}

void expectRefusal(const std::string &file, const std::string &cause) {
  EXPECT_THAT([&] { parse(file); },
              testing::ThrowsMessage<std::runtime_error>(
                  testing::AllOf(testing::StartsWith("a.npy: "), testing::HasSubstr(cause))));
}

TEST(StoredArray, DecodesTheEdgesOfHalfPrecision) {
  const StoredArray halves = parse(npy(">f2", "(5,)", "\x00\x01\x7B\xFF\xC0\x00\xFC\x00\x7E\x00"s));
  EXPECT_EQ(halves.at(0), 0x1p-24);
  EXPECT_EQ(halves.at(1), 65504);
  EXPECT_EQ(halves.at(2), -2);
  EXPECT_EQ(halves.at(3), -INFINITY);
  EXPECT_TRUE(std::isnan(halves.at(4)));
}

TEST(Npy, RefusesEveryTruncation) {
  const std::string file = npy("<i2", "(2L, 1L)", "abcd");
  EXPECT_EQ(parse(file).rows(), 2);
  for (size_t size = 0; size < file.size(); ++size)
    expectRefusal(file.substr(0, size), "it ");
}

TEST(Npy, RefusesAbsurdHeaders) {
  expectRefusal(npy("<i8", "(4611686018427387904, 4)", ""), "impossible shape");
  expectRefusal(npy("<i8", "(0, 4611686018427387904, 4)", ""), "impossible shape");
  expectRefusal(npy("<i8", "(-1,)", ""), "impossible shape");
  expectRefusal(npy("<i8", "(99999999999999999999,)", ""), "impossible size");
  expectRefusal(npy("<", "(1,)", "ab"), "its type is");
}

} // namespace
} // namespace loop::data
