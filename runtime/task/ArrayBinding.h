// A stored array as the source of one of a program's values: checked, converted and padded.
#pragma once

#include "runtime/data/StoredArray.h"
#include "runtime/plan/Plan.h"

namespace loop::runtime {

class ArrayBinding {
public:
  /// `value` is what the program takes for one example. Refuses an array of a shape that does not
  /// fit it. `source` names the data in messages.
  ArrayBinding(std::string source, data::StoredArray array, Input value);

  const Input &value() const { return value_; }
  /// How much of the value's first axis the array fills; 1 for a scalar.
  int64_t width() const { return filled_.empty() ? 1 : filled_[0]; }

  /// Calls `visit` with each of an example's numbers and its place in the value, up to `length` on
  /// the first axis. Refuses a number that the value cannot hold.
  void forEach(int64_t index, int64_t length,
               const std::function<void(int64_t place, double number)> &visit) const;

  /// Writes all of the value, with padding where `forEach` has nothing.
  void write(int64_t index, int64_t length, void *to) const;

private:
  int64_t placeOf(int64_t element) const;
  void check(int64_t index, double number) const;

  std::string source_;
  data::StoredArray array_;
  Input value_;
  Shape filled_; ///< The corner of the value that a row of the array covers.
};

/// As a program declares it, such as token[81].
std::string declaredType(const Array &value);

} // namespace loop::runtime
