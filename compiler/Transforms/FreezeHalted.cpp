// Before:                      After:
//   step {                       step {
//     store %stop, %converged      %s = load %status
//     store %then, next %z         store select(%s, load %z, %then), next %z
//   }                              store select(%s, %s, select(%stop, 1, 0)), next %status
//                                }
#include "compiler/Dialect/Row/Expr.h"
#include "compiler/Transforms/Passes.h"

using namespace mlir;

namespace loop {
#define GEN_PASS_DEF_FREEZEHALTED
#include "compiler/Transforms/Passes.h.inc"

namespace {

using row::Expr;

class Freezer {
public:
  explicit Freezer(RoutineOp routine)
      : routine(routine), builder(routine.getLoc(), routine.getContext()) {}

  void run() {
    auto updates =
        llvm::filter_to_vector(routine.phase(Phase::Step)->getOps<StoreOp>(), [](StoreOp store) {
          return scopeOf(store.getBuffer()) == Scope::NextState;
        });
    Value statusBuffer = addState("$status"), countBuffer = addState("$iterations");

    builder.setInsertionPointToEnd(routine.phase(Phase::Step));
    Expr status = load(statusBuffer), count = load(countBuffer);
    Expr verdict =
        select(load(scalar(Role::Builtin, Scope::Shared, "halting")), firstHalt(count + 1), 0);
    StoreOp::create(builder, select(status, status, verdict), routine.nextOf(statusBuffer));
    StoreOp::create(builder, select(status, count, count + 1), routine.nextOf(countBuffer));

    for (StoreOp update : updates) {
      builder.setLoc(update.getLoc());
      Expr frozen = select(status, load(declarationOf(update.getBuffer())), update.getValue());
      StoreOp::create(builder, frozen, update.getBuffer());
      update.erase();
    }
  }

private:
  Expr load(Value buffer) { return {builder, LoadOp::create(builder, buffer)}; }

  /// Declared on first use.
  Value scalar(Role role, Scope scope, StringRef name) {
    for (BufferOp buffer : routine.getOps<BufferOp>())
      if (buffer.getRole() == role && buffer.getName() == name)
        return buffer;
    return routine.addBuffer(routine.getLoc(), role, scope,
                             RankedTensorType::get({}, builder.getF32Type()), name);
  }

  /// One that starts at zero.
  Value addState(StringRef name) {
    Value state = scalar(Role::State, Scope::State, name);
    builder.setInsertionPointToEnd(routine.phase(Phase::Admit));
    Expr fresh = load(scalar(Role::Builtin, Scope::Slot, "fresh"));
    StoreOp::create(builder, select(fresh, 0, load(state)), routine.nextOf(state));
    return state;
  }

  /// The status of an example that has now done `count` iterations.
  Expr firstHalt(Expr count) {
    auto halts = llvm::filter_to_vector(
        routine.getOps<BufferOp>(), [](BufferOp buffer) { return buffer.getRole() == Role::Halt; });
    Expr status = select(count < load(scalar(Role::Builtin, Scope::Shared, "cap")), 0, -1);
    for (size_t position = halts.size(); position > 0; --position)
      status = select(status.lift(writerOf(halts[position - 1]).getValue()), position, status);
    return status;
  }

  RoutineOp routine;
  ImplicitLocOpBuilder builder;
};

struct FreezeHalted : impl::FreezeHaltedBase<FreezeHalted> {
  void runOnOperation() override {
    // A training segment always runs to its end.
    auto has = [&](Phase phase) {
      return llvm::any_of(getOperation().getOps<PhaseOp>(),
                          [&](PhaseOp op) { return op.getPhase() == phase; });
    };
    if (has(Phase::Step) && !has(Phase::StepBackward))
      Freezer(getOperation()).run();
  }
};

} // namespace
} // namespace loop
