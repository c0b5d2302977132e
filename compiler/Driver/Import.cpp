#include "compiler/Driver/Import.h"

#include "compiler/Dialect/Geo/GeoOps.h"
#include "compiler/Dialect/Loop/LoopOps.h"
#include "compiler/Dialect/Row/Expr.h"

#include "llvm/ADT/StringSet.h"

#include <map>

using namespace mlir;

namespace loop {
namespace {

using lang::Node;
using lang::Place;

constexpr unsigned maxViews = 32;

std::pair<Role, Scope> homeOf(lang::OutputKind kind) {
  switch (kind) {
  case lang::OutputKind::Parameter:
    return {Role::Parameter, Scope::Parameter};
  case lang::OutputKind::Setting:
    return {Role::Setting, Scope::Shared};
  case lang::OutputKind::Halt:
    return {Role::Halt, Scope::Slot};
  case lang::OutputKind::Readout:
    return {Role::Readout, Scope::Slot};
  case lang::OutputKind::Metric:
    return {Role::Metric, Scope::Slot};
  case lang::OutputKind::Loss:
    return {Role::Loss, Scope::Slot};
  case lang::OutputKind::Record:
    return {Role::Record, Scope::Slot};
  }
  llvm_unreachable("unknown output");
}

class Importer {
public:
  Importer(const lang::Program &program, const lang::Routine &source, RoutineOp routine)
      : source(source), routine(routine), builder(routine.getLoc(), routine.getContext()),
        values(source.nodes.size()) {
    for (const lang::Parameter &parameter : program.parameters)
      if (parameter.trainable)
        (parameter.indexedBy.empty() ? trained : trainedByRow).insert(parameter.name);
    for (const lang::Input &input : program.inputs)
      if (input.target)
        targets.insert(input.name);
  }

  void run(bool iterates) {
    builder.setInsertionPointToEnd(&routine.getRegion().emplaceBlock());
    builder.setInsertionPointToEnd(&SolverOp::create(builder).getRegion().emplaceBlock());
    importNodes(Place::BeforeLoop);
    if (iterates)
      importLoop();
    importNodes(Place::AfterLoop);
    storeOutputs(/*inLoop=*/false);
  }

private:
  void importLoop() {
    SmallVector<Value> buffers, initials;
    for (const lang::State &state : source.states) {
      Value initial = initials.emplace_back(values[state.initial]);
      buffers.push_back(routine.addBuffer(initial.getLoc(), Role::State, Scope::State,
                                          initial.getType(), state.name));
    }
    auto iterate = IterateOp::create(builder, ValueRange(initials).getTypes(), buffers, initials);
    Block &body = iterate.getRegion().emplaceBlock();
    for (auto [state, final] : llvm::zip_equal(source.states, iterate.getFinals())) {
      currents[state.name] = body.addArgument(final.getType(), final.getLoc());
      finals[state.name] = final;
    }

    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToEnd(&body);
    importNodes(Place::InLoop);
    storeOutputs(/*inLoop=*/true);
    YieldOp::create(builder, llvm::map_to_vector(source.states, [&](const lang::State &state) {
                      return values[state.next];
                    }));
  }

  void storeOutputs(bool inLoop) {
    for (const lang::Output &output : source.outputs) {
      auto [role, scope] = homeOf(output.kind);
      if ((role == Role::Halt || source.nodes[output.value].place == Place::InLoop) != inLoop)
        continue;
      Value value = values[output.value];
      builder.setLoc(value.getLoc());
      StoreOp::create(builder, value,
                      routine.addBuffer(value.getLoc(), role, scope, value.getType(), output.name));
    }
  }

  void importNodes(Place place) {
    for (auto [node, value] : llvm::zip_equal(source.nodes, values)) {
      if (node.place != place)
        continue;
      builder.setLoc(FileLineColLoc::get(builder.getContext(), node.position.file,
                                         node.position.line, node.position.column));
      OpBuilder::InsertionGuard guard(builder);
      if (Block *rule = ruleFor(node))
        builder.setInsertionPointToEnd(rule);
      value = limitViews(importNode(node));
    }
  }

  /// A gradient rule holds what depends on its argument, and any other rule that it makes.
  Block *ruleFor(const Node &node) const {
    if (node.op == lang::Op::WithGradient)
      return rules.size() > 1 ? rules.end()[-2].get() : nullptr;
    for (const auto &rule : llvm::reverse(rules))
      for (lang::NodeId operand : node.operands)
        if (Value(values[operand]).getParentBlock() == rule.get())
          return rule.get();
    return nullptr;
  }

  Value closeRule(Value value, Value gradient) {
    auto op = row::WithGradientOp::create(builder, value.getType(), value, marks++);
    op.getRule().push_back(rules.pop_back_val().release());
    builder.setInsertionPointToEnd(op.getBody());
    row::YieldOp::create(builder, gradient);
    return op;
  }

  /// Rows that are trained one by one send their gradient to an input that is never read.
  Value gather(const Node &node, ValueRange in) {
    row::Expr rows(builder, row::GatherOp::create(builder, typeOf(node), in[0], in[1]));
    const Node &table = source.nodes[node.operands[0]];
    if (table.op != lang::Op::Parameter || !trainedByRow.contains(table.name) ||
        !routine.getDifferentiable())
      return rows;
    Node twin = node;
    twin.name = table.name + "[]";
    return rows.surrogate(load(twin, Role::Input, Scope::Slot));
  }

  Value attention(const Node &node, ValueRange in) {
    auto number = [&](size_t index) { return builder.getF32FloatAttr(node.numbers[index]); };
    bool masked = node.integers[0] != 0, drops = node.numbers[1] > 0;
    return row::AttentionOp::create(
               builder, typeOf(node), typeOf(node).clone({node.shape[1], node.shape[0]}), in[0],
               in[1], in[2], masked ? in[3] : Value(), drops ? in.back() : Value(), number(0),
               drops ? number(1) : FloatAttr())
        .getResult();
  }

  /// Passes follow chains of views to their root, so a copy cuts any that grows absurdly long.
  Value limitViews(Value value) {
    Operation *op = value.getDefiningOp();
    if (!row::isView(op) && !isa_and_present<row::SurrogateOp>(op))
      return value;
    unsigned depth = viewDepths.lookup(op->getOperand(0)) + 1;
    viewDepths[value] = depth;
    return depth < maxViews ? value : row::CopyOp::create(builder, value.getType(), value);
  }

  RankedTensorType typeOf(const Node &node) {
    bool tokens = node.element == lang::Element::Token;
    return RankedTensorType::get(node.shape,
                                 tokens ? Type(builder.getI32Type()) : builder.getF32Type());
  }

  row::Expr load(const Node &node, Role role, Scope scope) {
    Value &buffer = sources[{role, node.name}];
    if (!buffer)
      buffer = routine.addBuffer(builder.getLoc(), role, scope, typeOf(node), node.name);
    return {builder, LoadOp::create(builder, buffer)};
  }

  Value constant(const Node &node) {
    if (llvm::all_equal(node.numbers) || node.numbers.size() == 1)
      return row::Expr::constant(builder, node.numbers.front()).broadcast(node.shape);
    SmallVector<float> numbers(node.numbers.begin(), node.numbers.end());
    return row::ConstantOp::create(builder, typeOf(node),
                                   DenseElementsAttr::get(typeOf(node), ArrayRef(numbers)));
  }

  Value importNode(const Node &node) {
    using lang::Op;
    auto in = llvm::map_to_vector(node.operands, [&](lang::NodeId id) { return values[id]; });
    Type type = typeOf(node);
    auto first = [&] { return row::Expr(builder, in.front()); };

    switch (node.op) {
    case Op::Parameter: {
      row::Expr value = load(node, Role::Parameter, Scope::Parameter);
      return trained.contains(node.name) ? value : value.surrogate();
    }
    case Op::Option:
      return load(node, Role::Option, Scope::Shared);
    case Op::Input: {
      row::Expr value = load(node, Role::Input, Scope::Slot);
      bool isData = targets.contains(node.name) && node.element == lang::Element::Float;
      return isData ? value.surrogate() : value;
    }
    case Op::Builtin:
      return load(node, Role::Builtin,
                  node.name == "example_key" || node.name == "stratum" ? Scope::Slot
                                                                       : Scope::Shared);
    case Op::State:
      return currents.at(node.name);
    case Op::Final:
      return finals.at(node.name);
    case Op::Constant:
      return constant(node);
    case Op::Uniform:
      return row::DrawOp::create(builder, type, row::Distribution::Uniform, node.name, in[0],
                                 in[1]);
    case Op::Normal:
      return row::DrawOp::create(builder, type, row::Distribution::Normal, node.name, in[0], in[1]);
    case Op::ToFloat:
      return row::ToFloatOp::create(builder, type, in[0]);
    case Op::Map:
      return first().apply(*row::symbolizeFunction(node.name), in);
    case Op::Reduce:
      return first().reduce(*row::symbolizeReduction(node.name), node.shape);
    case Op::Dot:
      return first().dot(in[1]);
    case Op::Broadcast:
      return first().broadcast(node.shape);
    case Op::Reshape:
      return first().reshape(node.shape);
    case Op::Transpose:
      return first().transpose(node.integers);
    case Op::Window:
      return first().window(node.integers[0], node.integers[1], node.shape[node.integers[0]]);
    case Op::Gather:
      return gather(node, in);
    case Op::Matmul:
      return first().matmul(in[1]);
    case Op::Attention:
      return attention(node, in);
    case Op::Surrogate:
      return first().surrogate(in.size() == 2 ? in[1] : Value());
    case Op::Watch:
      return row::WatchOp::create(builder, type, in[0], marks++);
    case Op::Vjp:
      return row::VjpOp::create(builder, type, in[0], in[1], in[2]);
    case Op::Cotangent:
      return rules.emplace_back(std::make_unique<Block>())->addArgument(type, builder.getLoc());
    case Op::WithGradient:
      return closeRule(in[0], in[2]);
    case Op::Retract:
      return geo::RetractOp::create(builder, type, in[0], APFloat(node.numbers[0]));
    case Op::Slerp:
      return geo::SlerpOp::create(builder, type, in);
    case Op::ExpMap:
      return geo::ExpOp::create(builder, type, in);
    case Op::LogMap:
      return geo::LogOp::create(builder, type, in);
    case Op::Transport:
      return geo::TransportOp::create(builder, type, in);
    case Op::Project:
      return geo::ProjectOp::create(builder, type, in);
    case Op::Angle:
      return geo::AngleOp::create(builder, type, in);
    case Op::Versine:
      return geo::VersineOp::create(builder, type, in);
    }
    llvm_unreachable("unknown node");
  }

  const lang::Routine &source;
  RoutineOp routine;
  ImplicitLocOpBuilder builder;
  std::vector<Value> values;
  SmallVector<std::unique_ptr<Block>> rules; ///< Those that are open, innermost last.
  uint64_t marks = 1;
  DenseMap<Value, unsigned> viewDepths;
  llvm::StringSet<> trained, trainedByRow, targets;
  llvm::StringMap<Value> currents, finals;
  std::map<std::pair<Role, std::string>, Value> sources;
};

} // namespace

OwningOpRef<ModuleOp> importProgram(const lang::Program &program, MLIRContext &context) {
  context.loadDialect<LoopDialect, geo::GeoDialect, row::RowDialect>();
  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(&context));
  auto builder = ImplicitLocOpBuilder::atBlockEnd(module->getLoc(), module->getBody());
  auto add = [&](StringRef name, const lang::Routine &routine, bool iterates) {
    Importer(program, routine,
             RoutineOp::create(builder, name, name == "train" || name == "replay", name == "trace"))
        .run(iterates);
  };
  add("initialize", program.initialize, false);
  add("settings", program.settings, false);
  add("solve", program.solve, true);
  add("trace", program.trace, true);
  add("replay", program.solve, true);
  if (program.train)
    add("train", *program.train, true);
  return module;
}

} // namespace loop
