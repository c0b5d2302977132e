#include "compiler/Codegen/RowSchedule.h"

using namespace mlir;

namespace loop::codegen {

using row::widthOf;

bool isLeaf(Value value) {
  Operation *op = value.getDefiningOp();
  return !row::isRowWork(op) || isa<row::GatherOp, row::DrawOp>(op);
}

std::optional<row::Reduction> combinerAlongRow(Value value) {
  Operation *op = value.getDefiningOp();
  if (!isa_and_present<row::DotOp, row::ReduceOp>(op) ||
      widthOf(op->getOperand(0)) == widthOf(value))
    return std::nullopt;
  auto reduce = dyn_cast<row::ReduceOp>(op);
  return reduce ? reduce.getKind() : row::Reduction::Sum;
}

SmallVector<Value, 3> inputsInRow(Value value) {
  SmallVector<Value, 3> inputs;
  if (!isLeaf(value))
    for (OpOperand &operand : value.getDefiningOp()->getOpOperands())
      if (!row::isAddressed(operand))
        inputs.push_back(operand.get());
  return inputs;
}

/// Gives `sweep` the wide values behind `pending` that no earlier sweep has.
static void claim(Sweep &sweep, SmallVector<Value> pending, DenseMap<Value, Sweep *> &owners,
                  llvm::SetVector<Value> &kept) {
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    if (widthOf(value) == 1 || isLeaf(value))
      continue;
    auto [owner, isNew] = owners.try_emplace(value, &sweep);
    if (isNew) {
      sweep.computed.push_back(value);
      pending.append(inputsInRow(value));
    } else if (owner->second != &sweep) {
      kept.insert(value);
    }
  }
  llvm::sort(sweep.computed, [](Value a, Value b) {
    return a.getDefiningOp()->isBeforeInBlock(b.getDefiningOp());
  });
}

RowSchedule::RowSchedule(row::KernelOp kernel) : stages(1) {
  auto sweepAt = [&](unsigned stage, int64_t width) -> Sweep & {
    auto &sweeps = stages[stage].sweeps;
    auto *found = llvm::find_if(sweeps, [&](const Sweep &sweep) { return sweep.width == width; });
    return found != sweeps.end() ? *found : sweeps.emplace_back(Sweep{width, {}, {}, {}});
  };

  DenseMap<Value, unsigned> readyAt;
  for (Operation &op : *kernel.getBody()) {
    if (!row::isRowWork(&op))
      continue;
    domain.assign(row::domainOf(&op).begin(), row::domainOf(&op).end());
    Value value = op.getResult(0);
    unsigned stage = 0;
    for (Value input : inputsInRow(value))
      stage = std::max(stage, readyAt.lookup(input));
    if (combinerAlongRow(value)) {
      sweepAt(stage++, widthOf(op.getOperand(0))).reductions.push_back(value);
      stages.resize(std::max<size_t>(stages.size(), stage + 1));
    } else if (widthOf(value) == 1 && !isLeaf(value)) {
      stages[stage].scalars.push_back(value);
    }
    readyAt[value] = stage;
  }

  OperandRange outputs = kernel.getOutputs();
  for (auto [position, output] : llvm::enumerate(outputs))
    (widthOf(output) == 1 ? scalarOutputs : sweepAt(readyAt[output], widthOf(output)).outputs)
        .push_back(position);

  DenseMap<Value, Sweep *> owners;
  for (Stage &stage : stages)
    for (Sweep &sweep : stage.sweeps) {
      auto needed = llvm::map_to_vector<6>(sweep.outputs, [&](unsigned i) { return outputs[i]; });
      for (Value reduction : sweep.reductions)
        needed.append(inputsInRow(reduction));
      claim(sweep, needed, owners, kept);
    }
}

} // namespace loop::codegen
