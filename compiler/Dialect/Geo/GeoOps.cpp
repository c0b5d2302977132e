#include "compiler/Dialect/Geo/GeoOps.h"

#include "compiler/Dialect/Row/Shape.h"

using namespace mlir;

#include "compiler/Dialect/Geo/GeoDialect.cpp.inc"
#define GET_OP_CLASSES
#include "compiler/Dialect/Geo/GeoOps.cpp.inc"

namespace loop::geo {

void GeoDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "compiler/Dialect/Geo/GeoOps.cpp.inc"
      >();
}

Type measureType(Type rows) {
  auto shaped = cast<ShapedType>(rows);
  return shaped.clone(row::withWidth(shaped.getShape(), 1));
}

Location markGeodesic(Location location) {
  return NameLoc::get(StringAttr::get(location.getContext(), "geodesic"), location);
}

bool isGeodesic(Location location) {
  auto name = location->findInstanceOf<NameLoc>();
  return name && name.getName() == "geodesic";
}

LogicalResult SlerpOp::verify() {
  if (!row::broadcastsTo(row::shapeOf(getFraction()), row::withWidth(row::shapeOf(getFrom()), 1)))
    return emitOpError("expects at most one fraction for each row");
  return success();
}

} // namespace loop::geo
