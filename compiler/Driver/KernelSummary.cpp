#include "compiler/Driver/KernelSummary.h"

#include <set>

using namespace mlir;

namespace loop {

/// How much of `value` its readers see.
static int64_t bytesRead(Value value) {
  int64_t bytes = 0;
  for (OpOperand &use : value.getUses()) {
    Operation *reader = use.getOwner();
    bytes += isa<row::WidenOp>(reader)    ? bytesRead(reader->getResult(0)) / 2
             : row::isView(reader)        ? bytesRead(reader->getResult(0))
             : isa<row::GatherOp>(reader) ? row::bytesOf(reader->getResult(0))
                                          : row::bytesOf(value);
  }
  return std::min(bytes, row::bytesOf(value));
}

int64_t bytesMoved(row::KernelOp kernel) {
  int64_t bytes = 0;
  for (Value input : kernel.getBody()->getArguments())
    bytes += bytesRead(input);
  for (auto [output, accumulates] : llvm::zip_equal(kernel.getOutputs(), kernel.getAccumulates())) {
    auto scatter = output.getDefiningOp<row::ScatterOp>();
    bytes += row::bytesOf(scatter ? scatter.getRows() : output) * (accumulates ? 2 : 1);
  }
  return bytes;
}

bool hasInfiniteConstant(row::KernelOp kernel) {
  return llvm::any_of(kernel.getOps<row::ConstantOp>(), [](row::ConstantOp constant) {
    return llvm::any_of(constant.getValue().getValues<APFloat>(),
                        std::mem_fn(&APFloat::isInfinity));
  });
}

std::vector<std::string> sourceLines(row::KernelOp kernel) {
  std::set<std::pair<StringRef, unsigned>> lines;
  for (Operation &op : *kernel.getBody())
    if (auto place = op.getLoc()->findInstanceOf<FileLineColLoc>();
        place && place.getLine() > 0 && (row::isRowWork(&op) || row::isContraction(&op)))
      lines.emplace(place.getFilename(), place.getLine());
  std::vector<std::string> names;
  for (auto [file, line] : lines)
    names.push_back((file + ":" + Twine(line)).str());
  return names;
}

} // namespace loop
