// The solver's geometry, and the checks that keep points on their sphere.
#pragma once

#include "lang/Graph.h"

namespace loop::lang {

/// The least norm that a retraction divides by, unless it is given another.
constexpr double retractEpsilon = 1e-8;

struct Geometry {
  enum Kind { Undeclared, Euclidean, Sphere } kind = Undeclared;
  int64_t width = 0; ///< Of a sphere's rows; 0 for any.
  double radius = 1;

  RowType point() const { return {RowType::Point, radius}; }

  /// What `point`, `tangent` or `vector` means here. In Euclidean space each is a vector.
  RowType annotated(const Identifier &annotation) const;

  /// Throws unless `x` has rows of the sphere's width.
  void checkWidth(const Tensor &x, Span span) const;

  /// The error for an `x` that is not of the wanted type, if it is not. `what` names it.
  std::optional<Error> mismatch(const Tensor &x, RowType wanted, Span span,
                                std::string_view what) const;
};

} // namespace loop::lang
