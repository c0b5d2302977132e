#include "runtime/task/ArrayBinding.h"

#include "runtime/support/Error.h"
#include "runtime/task/MappedData.h"
#include "runtime/task/Notation.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace loop::runtime {

std::string declaredType(const Array &value) {
  return fmt::format("{}{}", value.type == ElementType::I32 ? "token" : "float", value.shape);
}

ArrayBinding::ArrayBinding(std::string source, data::StoredArray array, Input value)
    : source_(std::move(source)), array_(std::move(array)), value_(std::move(value)) {
  auto refuse = [&](std::string_view cause) {
    fail("{}: array '{}' has the shape {}, and the program takes {} for each example: {}", source_,
         value_.name, array_.shape, declaredType(value_), cause);
  };
  if (array_.shape.empty())
    refuse("it needs a first axis, with a row for each example");
  if (array_.bytes.view.empty())
    refuse("it is empty");
  filled_.assign(array_.shape.begin() + 1, array_.shape.end());
  // A grid may stand for a sequence, a column for a scalar, or the reverse.
  if (std::min(filled_.size(), value_.shape.size()) <= 1 &&
      array_.rowElements() == value_.elements())
    filled_ = value_.shape;
  if (filled_.size() != value_.shape.size())
    refuse(fmt::format("it needs {} axes, the first for examples", value_.shape.size() + 1));
  if (!std::ranges::equal(filled_, value_.shape, std::less_equal()))
    refuse("an axis may be shorter than the program's, but not longer");
}

int64_t ArrayBinding::placeOf(int64_t element) const {
  int64_t place = 0, stride = 1;
  for (size_t axis = filled_.size(); axis > 1; --axis) {
    place += element % filled_[axis - 1] * stride;
    element /= filled_[axis - 1];
    stride *= value_.shape[axis - 1];
  }
  return place + element * stride;
}

void ArrayBinding::check(int64_t index, double number) const {
  auto refuse = [&](const std::string &expected) {
    fail("{}: row {} of array '{}' has the value {}, but the program takes {}", source_, index,
         value_.name, number, expected);
  };
  if (value_.type != ElementType::I32) {
    if (!(std::abs(number) <= FLT_MAX))
      refuse("finite 32-bit floats");
  } else if (value_.limit == 0) {
    if (!isToken(number, INT32_MIN, INT32_MAX))
      refuse("tokens, which are whole numbers of 32 bits");
  } else if (!isToken(number, value_.target ? INT32_MIN : 0, value_.limit)) {
    refuse(fmt::format("tokens, which are whole numbers from 0 to {}", value_.limit - 1));
  }
}

void ArrayBinding::forEach(int64_t index, int64_t length,
                           const std::function<void(int64_t, double)> &visit) const {
  const int64_t elements = array_.rowElements() / width() * length;
  for (int64_t element = 0; element < elements; ++element) {
    const double number = array_.at(index, element);
    check(index, number);
    visit(placeOf(element), number);
  }
}

void ArrayBinding::write(int64_t index, int64_t length, void *to) const {
  auto writeAs = [&]<typename T>(T padding) {
    T *values = static_cast<T *>(to);
    std::fill_n(values, value_.elements(), padding);
    forEach(index, length, [&](int64_t place, double number) { values[place] = T(number); });
  };
  if (value_.type == ElementType::I32)
    writeAs(value_.target ? ignoredLabel : 0);
  else
    writeAs(0.0F);
}

} // namespace loop::runtime
