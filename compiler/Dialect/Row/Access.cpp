#include "compiler/Dialect/Row/Access.h"

using namespace mlir;

namespace loop::row {

using Axis = Access::Axis;

static Axis wholeAxis(int64_t size, int64_t stride) { return {size, stride, 0, size}; }

static void applyWindow(Access &access, WindowOp op) {
  Axis &axis = access.axes[op.getAxis()];
  access.offset += op.getOffset() * axis.stride;
  axis.size = shapeOf(op)[op.getAxis()];
  axis.begin = std::clamp<int64_t>(axis.begin - op.getOffset(), 0, axis.size);
  axis.end = std::clamp(axis.end - op.getOffset(), axis.begin, axis.size);
}

/// From the last axis, merges old axes that are contiguous and splits the new ones off them.
static bool applyReshape(Access &access, ShapeRef shape) {
  SmallVector<Axis, 4> old;
  llvm::copy_if(access.axes, std::back_inserter(old),
                [](const Axis &axis) { return axis.size != 1 || axis.isBounded(); });
  access.axes.assign(shape.size(), wholeAxis(1, 1));

  for (auto [axis, size] : llvm::reverse(llvm::zip_equal(access.axes, shape))) {
    if (size == 1)
      continue;
    Axis inner = old.pop_back_val();
    if (inner.size == size) {
      axis = inner;
      continue;
    }
    if (inner.isBounded())
      return false;
    while (inner.size % size != 0) {
      Axis outer = old.pop_back_val();
      if (outer.isBounded() || outer.stride != inner.stride * inner.size)
        return false;
      inner.size *= outer.size;
    }
    axis = wholeAxis(size, inner.stride);
    if (inner.size != size)
      old.push_back(wholeAxis(inner.size / size, inner.stride * size));
  }
  // An axis of one may yet be padded, and its stride then says how the rows are aligned.
  for (int64_t axis = std::ssize(shape) - 2; axis >= 0; --axis)
    if (const Axis &inner = access.axes[axis + 1]; shape[axis] == 1)
      access.axes[axis].stride = inner.size * inner.stride;
  return old.empty();
}

Access Access::dense(Value root) {
  Access access{root, 0, {}};
  int64_t stride = countOf(shapeOf(root));
  for (int64_t size : shapeOf(root))
    access.axes.push_back(wholeAxis(size, stride /= size));
  return access;
}

std::optional<Access> Access::of(Value value) {
  SmallVector<Operation *> views;
  for (; isView(value.getDefiningOp()); value = views.back()->getOperand(0))
    views.push_back(value.getDefiningOp());

  Access access = dense(value);
  for (Operation *view : llvm::reverse(views)) {
    if (auto window = dyn_cast<WindowOp>(view)) {
      applyWindow(access, window);
    } else if (auto transpose = dyn_cast<TransposeOp>(view)) {
      access.axes = llvm::map_to_vector<4>(transpose.getPermutation(),
                                           [&](int64_t axis) { return access.axes[axis]; });
    } else if (isa<ReshapeOp>(view) && !applyReshape(access, shapeOf(view->getResult(0)))) {
      return std::nullopt;
    }
  }
  return access;
}

Access Access::over(ShapeRef domain) const {
  Access result = *this;
  auto &all = result.axes;
  while (all.size() <= domain.size())
    all.insert(all.begin(), wholeAxis(1, 0));
  // Extra leading axes have size 1. All that they can say is that the whole value is padding.
  for (; all.size() > domain.size() + 1; all.erase(all.begin()))
    if (all.front().isBounded())
      all.back().end = all.back().begin;
  for (auto [axis, size] : llvm::zip(all, domain))
    if (axis.size != size)
      axis = {size, 0, 0, axis.isBounded() ? 0 : size};
  return result;
}

bool Access::isBounded() const {
  return llvm::any_of(axes, [](const Axis &axis) { return axis.isBounded(); });
}

bool Access::hasContiguousRows() const {
  return axes.empty() || axes.back().size == 1 || axes.back().stride == 1;
}

} // namespace loop::row
