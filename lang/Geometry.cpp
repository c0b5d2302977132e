#include "lang/Geometry.h"

namespace loop::lang {

RowType Geometry::annotated(const Identifier &annotation) const {
  const auto &[name, span] = annotation;
  if (name.empty() || name == "vector")
    return {};
  if (name != "point" && name != "tangent")
    throw Error(span, "unknown geometry type '{}'", name)
        .offer(name, {"point", "tangent", "vector"});
  if (kind == Euclidean)
    return {};
  return name == "point" ? point() : RowType{RowType::Tangent};
}

void Geometry::checkWidth(const Tensor &x, Span span) const {
  if (x.shape.empty())
    throw Error(span, "expected rows of a sphere, but this is a scalar");
  if (width != 0 && x.width() != width)
    throw Error(span, "the sphere has rows of width {}, but this has shape {}", width,
                spell(x.shape))
        .help("normalize(...) and slerp(...) work on the unit sphere of any width");
}

std::optional<Error> Geometry::mismatch(const Tensor &x, RowType wanted, Span span,
                                        std::string_view what) const {
  if (wanted.kind == RowType::Vector || x.rows == wanted)
    return std::nullopt;
  if (wanted.kind == RowType::Tangent)
    return Error(span, "{} must be tangent to the sphere, but this may not be", what)
        .help("make it so with project(point, ...), or take a direction with log_map(from, to)");
  bool ambient = width != 0; // Only a solver's own sphere has a width.
  std::string repair = ambient ? "bring it back with retract(...), or move along the sphere with "
                                 "toward(...) or exp_map(...)"
                               : "bring it back with normalize(...)";
  if (x.rows.kind == RowType::Point)
    return Error(span, "{} must lie on the sphere of radius {}, but this has radius {}", what,
                 wanted.radius, x.rows.radius)
        .help(repair);
  return Error(span, "{} must lie on the sphere, but this may not", what).help(repair);
}

} // namespace loop::lang
