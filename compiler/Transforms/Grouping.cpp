// Contracts edges of the dataflow graph, greedily, while keeping the groups in topological order.
#include "compiler/Transforms/Grouping.h"

#include "compiler/Dialect/Row/RowOps.h"

#include "llvm/ADT/IntEqClasses.h"

using namespace mlir;

namespace loop {
namespace {

/// LLVM's time grows as the square of a kernel's length.
constexpr unsigned maxOps = 512;

/// Why this operand has to come from memory; empty if it could stay in registers.
StringRef barrierAt(OpOperand &operand) {
  Operation *reader = operand.getOwner(), *writer = row::rootOf(operand.get()).getDefiningOp();
  if (row::isContraction(writer) || row::isContraction(reader))
    return "matmul and attention are kernels of their own";
  if (isa<row::DrawOp>(writer) || isa<row::DrawOp>(reader))
    return "a draw is a kernel of its own, so that a test can supply it";
  if (row::combinerAcrossRows(writer->getResult(0)))
    return "it needs a reduction over all rows";
  if (row::isView(operand.get().getDefiningOp()) || row::isAddressed(operand))
    return "it reads a value in another order than it is made";
  if (row::domainOf(writer) != row::domainOf(reader))
    return "it runs over other rows than a value that it reads";
  return {};
}

struct Edge {
  unsigned from, to;
  int64_t bytes;
  StringRef barrier;
};

class Grouper {
public:
  explicit Grouper(Block &phase) {
    DenseMap<Operation *, unsigned> numbers;
    for (Operation &op : phase) {
      if (!row::isRowWork(&op) && !row::isContraction(&op))
        continue;
      unsigned number = numbers[&op] = ops.size();
      ops.push_back(&op);
      order.push_back(number);
      nodes.push_back({number, 1, {}});
      for (OpOperand &operand : op.getOpOperands()) {
        auto writer = numbers.find(row::rootOf(operand.get()).getDefiningOp());
        if (writer == numbers.end())
          continue;
        edges.push_back({writer->second, number, row::bytesOf(operand.get()), barrierAt(operand)});
        nodes[writer->second].out.push_back(edges.back());
      }
    }
    classes.grow(ops.size());
  }

  void joinAll() {
    llvm::stable_sort(edges, [](const Edge &a, const Edge &b) { return a.bytes > b.bytes; });
    for (const Edge &edge : edges)
      if (edge.barrier.empty() && leader(edge.from) != leader(edge.to))
        join(leader(edge.from), leader(edge.to));
  }

  std::vector<Group> groups(StringRef otherwise) const {
    std::vector<Group> result(order.size());
    for (auto [number, op] : llvm::enumerate(ops))
      result[nodes[leader(number)].position].ops.push_back(op);
    for (const Edge &edge : edges) {
      if (leader(edge.from) == leader(edge.to) || !row::isRowWork(ops[edge.to]))
        continue;
      const Node &from = nodes[leader(edge.from)], &to = nodes[leader(edge.to)];
      result[to.position].blocked.insert(!edge.barrier.empty() ? edge.barrier
                                         : from.size + to.size > maxOps
                                             ? "the kernel would be too long"
                                             : otherwise);
    }
    llvm::erase_if(result, [](const Group &group) { return group.ops.empty(); });
    return result;
  }

private:
  /// Up to date for the leader of each group.
  struct Node {
    unsigned position, size;
    SmallVector<Edge, 2> out;
  };

  /// Stands in `order` where a group has left, so that later positions stay as they are.
  unsigned gap() const { return ops.size(); }
  unsigned leader(unsigned number) const { return classes.findLeader(number); }

  /// Joins two groups and all on paths between them, unless one of those paths has a barrier.
  void join(unsigned first, unsigned last) {
    if (nodes[first].size + nodes[last].size > maxOps)
      return;
    auto stretch = llvm::make_range(order.begin() + nodes[first].position,
                                    order.begin() + nodes[last].position + 1);
    DenseMap<unsigned, bool> behindBarrier = {{first, false}};
    for (unsigned group : stretch)
      if (behindBarrier.contains(group))
        for (const Edge &edge : nodes[group].out) {
          bool barred = behindBarrier.lookup(group) || !edge.barrier.empty();
          behindBarrier[leader(edge.to)] |= barred;
        }
    if (behindBarrier.lookup(last))
      return;

    llvm::SetVector<unsigned> between;
    for (unsigned group : llvm::reverse(stretch)) {
      auto leadsOn = [&](const Edge &edge) { return between.contains(leader(edge.to)); };
      if (group == last ||
          (behindBarrier.contains(group) && llvm::any_of(nodes[group].out, leadsOn)))
        between.insert(group);
    }
    unsigned joined = merge(between.getArrayRef());

    // What does not follow from `first` goes before the joined group, and the rest after it.
    SmallVector<unsigned> before, after = {joined};
    for (unsigned group : stretch)
      if (group != gap() && !between.contains(group))
        (behindBarrier.contains(group) ? after : before).push_back(group);
    before.append(after);
    auto start = std::copy_backward(before.begin(), before.end(), stretch.end());
    std::fill(stretch.begin(), start, gap());
    for (auto group = start; group != stretch.end(); ++group)
      nodes[*group].position = group - order.begin();
  }

  unsigned merge(ArrayRef<unsigned> groups) {
    SmallVector<Edge, 2> out;
    unsigned joined = groups.front(), size = 0;
    for (unsigned group : groups) {
      joined = classes.join(joined, group);
      size += nodes[group].size;
      out.append(std::exchange(nodes[group].out, {}));
    }
    llvm::erase_if(out, [&](const Edge &edge) { return leader(edge.to) == joined; });
    nodes[joined].out = std::move(out);
    nodes[joined].size = size;
    return joined;
  }

  std::vector<Operation *> ops;
  std::vector<Node> nodes;
  std::vector<Edge> edges;
  std::vector<unsigned> order;
  llvm::IntEqClasses classes;
};

} // namespace

std::vector<Group> groupOps(Block &phase, bool join) {
  Grouper grouper(phase);
  if (join)
    grouper.joinAll();
  return grouper.groups(join ? "another kernel has to run in between" : "fusion is off");
}

} // namespace loop
