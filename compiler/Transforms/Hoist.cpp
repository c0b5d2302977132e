// Before:                              After:
//   loop.iterate %z from z0 {            prepare { store transpose(w), %wt }
//   ^bb0(%now):                          admit { store retract(e), %x
//     %u = slerp(%now, retract(e))               store select(fresh, z0, load %z), next %z }
//     yield matmul(%u, transpose(w))     step { %u = slerp(load %z, load %x)
//   }                                           store matmul(%u, load %wt), next %z }
#include "compiler/Dialect/Row/Expr.h"
#include "compiler/Transforms/Passes.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace loop {
#define GEN_PASS_DEF_HOIST
#include "compiler/Transforms/Passes.h.inc"

namespace {

/// A longer chain of cheap ops is no longer cheap.
constexpr unsigned maxRepeated = 8;

class Hoister {
public:
  explicit Hoister(RoutineOp routine) : routine(routine) {}

  void run(SolverOp solver) {
    bool iterates = !solver.getOps<IterateOp>().empty();
    routine.phase(Phase::Prepare);
    if (iterates)
      for (Phase phase : {Phase::Admit, Phase::Step, Phase::Readout})
        routine.phase(phase);
    distribute(*solver.getBody(), iterates ? Phase::Readout : Phase::Prepare);
    solver.erase();
  }

private:
  /// Empties `block` into the phases. Its stores go to `written`.
  void distribute(Block &block, Phase written) {
    Phase here = block.getOps<IterateOp>().empty() ? written : Phase::Admit;
    for (Operation &op : llvm::make_early_inc_range(block)) {
      if (auto iterate = dyn_cast<IterateOp>(op)) {
        takeApart(iterate);
        here = written;
      } else if (isa<row::WithGradientOp>(op)) {
        moveTo(&op, here);
      } else if (!isa<YieldOp>(op)) {
        moveTo(&op, isa<StoreOp>(op) ? written : earliestPhase(&op));
      }
    }
  }

  void takeApart(IterateOp iterate) {
    Location location = iterate.getLoc();
    auto admit = builderFor(Phase::Admit, location), step = builderFor(Phase::Step, location),
         readout = builderFor(Phase::Readout, location);

    // A segment that goes on with an example enters with the state that the last one left.
    Value flag = routine.addBuffer(location, Role::Builtin, Scope::Slot,
                                   RankedTensorType::get({}, admit.getF32Type()), "fresh");
    row::Expr fresh(admit, LoadOp::create(admit, flag));
    for (auto [i, state] : llvm::enumerate(iterate.getStates())) {
      Value initial = availableIn(Phase::Admit, iterate.getInitials()[i]);
      Value carried = fresh.lift(LoadOp::create(admit, state)).surrogate();
      StoreOp::create(admit, select(fresh, initial, carried), routine.nextOf(state));
      iterate.getBody()->getArgument(i).replaceAllUsesWith(LoadOp::create(step, state));
      iterate.getResult(i).replaceAllUsesWith(LoadOp::create(readout, state));
    }

    Operation *yield = iterate.getBody()->getTerminator();
    distribute(*iterate.getBody(), Phase::Step);
    for (auto [state, next] : llvm::zip_equal(iterate.getStates(), yield->getOperands()))
      StoreOp::create(step, availableIn(Phase::Step, next), routine.nextOf(state));
  }

  static Phase phaseOf(Value value) {
    return cast<PhaseOp>(value.getDefiningOp()->getParentOp()).getPhase();
  }

  static Phase earliestPhase(Operation *op) {
    if (auto load = dyn_cast<LoadOp>(op))
      return scopeOf(load.getBuffer()) == Scope::Slot ? Phase::Admit : Phase::Prepare;
    Phase phase = Phase::Prepare;
    for (Value operand : op->getOperands())
      phase = std::max(phase, phaseOf(operand));
    return phase;
  }

  static bool isFreeToRepeat(Value value) {
    Operation *op = value.getDefiningOp();
    if (isa<LoadOp, row::ConstantOp, row::BroadcastOp, row::SurrogateOp>(op))
      return true;
    // A shared value in a buffer of its own has a dense gradient, which goes back through whatever
    // made it once for the whole batch.
    if (phaseOf(value) == Phase::Prepare)
      return false;
    // Scaling a value costs less than keeping, and reading, a second copy of it.
    auto map = dyn_cast<row::MapOp>(op);
    return row::isView(op) ||
           (map && map.getFunction() == row::Function::Mul && !row::shapeOf(value).empty() &&
            llvm::any_of(map.getInputs(), [](Value input) { return row::shapeOf(input).empty(); }));
  }

  void moveTo(Operation *op, Phase phase) {
    // A gradient rule also reads values from outside itself.
    op->walk([&](Operation *reader) {
      for (OpOperand &operand : reader->getOpOperands())
        if (Value value = operand.get(); isa<TensorType>(value.getType()) &&
                                         !op->isAncestor(value.getParentBlock()->getParentOp()))
          operand.set(availableIn(phase, value));
    });
    Block *block = routine.phase(phase);
    op->moveBefore(block, block->end());
  }

  Value availableIn(Phase phase, Value value) {
    if (phaseOf(value) == phase)
      return value;
    if (Value known = available.lookup({phase, value}))
      return known;
    Value result = repeating < maxRepeated && isFreeToRepeat(value) ? repeat(phase, value)
                                                                    : passOn(phase, value);
    return available[{phase, value}] = result;
  }

  Value repeat(Phase phase, Value value) {
    llvm::SaveAndRestore deeper(repeating, repeating + 1);
    Operation *copy = builderFor(phase, value.getLoc()).clone(*value.getDefiningOp());
    moveTo(copy, phase);
    return copy->getResult(0);
  }

  Value passOn(Phase phase, Value value) {
    Value &buffer = buffers[value];
    if (!buffer) {
      buffer = routine.addBuffer(value.getLoc(), Role::Temporary, lastingScope(phaseOf(value)),
                                 value.getType());
      auto producer = builderFor(phaseOf(value), value.getLoc());
      StoreOp::create(producer, value, buffer);
    }
    auto consumer = builderFor(phase, value.getLoc());
    return LoadOp::create(consumer, buffer);
  }

  ImplicitLocOpBuilder builderFor(Phase phase, Location location) {
    return ImplicitLocOpBuilder::atBlockEnd(location, routine.phase(phase));
  }

  RoutineOp routine;
  DenseMap<Value, Value> buffers;
  DenseMap<std::pair<Phase, Value>, Value> available;
  unsigned repeating = 0;
};

struct Hoist : impl::HoistBase<Hoist> {
  void runOnOperation() override {
    for (SolverOp solver : llvm::to_vector(getOperation().getOps<SolverOp>()))
      Hoister(getOperation()).run(solver);
  }
};

} // namespace
} // namespace loop
