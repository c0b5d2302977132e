#include "compiler/Driver/Plan.h"

#include "abi/library.h"
#include "compiler/Codegen/KernelFunction.h"
#include "compiler/Dialect/Loop/LoopOps.h"
#include "compiler/Dialect/Row/Access.h"
#include "compiler/Driver/KernelSummary.h"
#include "compiler/Transforms/KernelKind.h"

#include "llvm/Support/ScopedPrinter.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using llvm::json::Array;
using llvm::json::Object;

namespace loop {
namespace {

/// A file's name need not be UTF-8.
std::string text(StringRef bytes) {
  return llvm::json::isUTF8(bytes) ? bytes.str() : llvm::json::fixUTF8(bytes);
}

/// For a vendor library. The results are dense, in the buffers that follow the arguments.
Object describeCall(row::KernelOp kernel, Operation *op) {
  Array operands;
  for (Value operand : op->getOperands()) {
    row::Access access = *row::Access::of(operand);
    operands.push_back(Object{
        {"buffer", cast<BlockArgument>(access.root).getArgNumber()},
        {"offset", access.offset},
        {"shape", Array(row::shapeOf(operand))},
        {"strides", Array(llvm::map_range(access.axes, [](auto &axis) { return axis.stride; }))}});
  }
  Object call{{"operation", op->getName().stripDialect()},
              {"operands", std::move(operands)},
              {"accumulate", kernel.getAccumulates().front()}};
  for (StringRef name : {"scale", "dropout"})
    if (auto number = dyn_cast_if_present<FloatAttr>(op->getAttr(name)))
      call[name] = number.getValueAsDouble();
  return call;
}

Object describeKernel(row::KernelOp kernel) {
  Object result{{"name", kernel.getSymName()},
                {"kind", kernelKind(*kernel.getBody())},
                {"bytes", bytesMoved(kernel)},
                {"outputs", kernel.getOutputs().size()},
                {"sources", Array(llvm::map_to_vector(sourceLines(kernel), text))}};
  if (hasInfiniteConstant(kernel))
    result["infinite"] = true;
  if (auto launch = kernel->getAttrOfType<DictionaryAttr>(codegen::launchAttrName))
    for (NamedAttribute entry : launch)
      result[entry.getName().getValue()] = cast<IntegerAttr>(entry.getValue()).getInt();
  else
    result["call"] = describeCall(kernel, kernel.getContraction());
  return result;
}

Object describeBuffer(Value buffer) {
  BufferOp declaration = declarationOf(buffer);
  return Object{
      {"name", declaration.getName()},
      {"role", stringifyRole(buffer == declaration ? declaration.getRole() : Role::Temporary)},
      {"scope", stringifyScope(scopeOf(buffer))},
      {"offset", declaration.getOffset().value_or(0)},
      {"shape", Array(row::shapeOf(buffer))},
      {"type", llvm::to_string(row::typeOf(buffer).getElementType())}};
}

Object describeArenas(RoutineOp routine) {
  llvm::MapVector<Scope, uint64_t> ends;
  for (BufferOp buffer : routine.getOps<BufferOp>())
    if (std::optional<uint64_t> offset = buffer.getOffset())
      ends[buffer.getScope()] = std::max(ends[buffer.getScope()], *offset + row::bytesOf(buffer));
  Object arenas;
  for (auto [scope, end] : ends)
    arenas[stringifyScope(scope)] = llvm::alignTo(end, LOOP_ALIGNMENT);
  return arenas;
}

using KernelIndex = llvm::StringMap<std::pair<size_t, row::KernelOp>>;

Object describeCommand(Operation &command, const DenseMap<Value, size_t> &buffers,
                       const KernelIndex &kernels) {
  if (auto fill = dyn_cast<FillOp>(command))
    return Object{{"fill", buffers.at(fill.getBuffer())},
                  {"value", fill.getValue().bitcastToAPInt().getZExtValue()}};
  auto [index, kernel] = kernels.at(cast<LaunchOp>(command).getKernel());
  Object result{{"kernel", index},
                {"buffers", Array(llvm::map_range(command.getOperands(), [&](Value buffer) {
                   return buffers.at(buffer);
                 }))}};
  // Equal kernels are one, so only a launch knows its own line.
  auto place = command.getLoc()->findInstanceOf<FileLineColLoc>();
  if (place && command.getParentOfType<RoutineOp>().getUnfused())
    result["source"] = text((place.getFilename().getValue() + ":" + Twine(place.getLine())).str());
  for (auto draw : kernel.getOps<row::DrawOp>())
    result["draw"] = draw.getSite();
  return result;
}

Object describeRoutine(RoutineOp routine, const KernelIndex &kernels) {
  Array buffers;
  DenseMap<Value, size_t> indices;
  for (Operation &op : *routine.getBody())
    for (Value buffer : op.getResults()) {
      indices[buffer] = buffers.size();
      buffers.push_back(describeBuffer(buffer));
    }
  Object phases;
  for (PhaseOp phase : routine.getOps<PhaseOp>()) {
    Array commands;
    for (Operation &command : *phase.getBody())
      commands.push_back(describeCommand(command, indices, kernels));
    phases[stringifyPhase(phase.getPhase())] = std::move(commands);
  }
  return Object{{"arenas", describeArenas(routine)},
                {"buffers", std::move(buffers)},
                {"phases", std::move(phases)}};
}

} // namespace

Object describeTarget(ModuleOp module) {
  Array kernels;
  KernelIndex index;
  for (auto kernel : module.getOps<row::KernelOp>()) {
    index[kernel.getSymName()] = {kernels.size(), kernel};
    kernels.push_back(describeKernel(kernel));
  }
  Object routines;
  for (RoutineOp routine : module.getOps<RoutineOp>())
    routines[routine.getSymName()] = describeRoutine(routine, index);
  return Object{{"kernels", std::move(kernels)}, {"routines", std::move(routines)}};
}

Object describeProgram(const lang::Program &program, ModuleOp imported) {
  Object sizes;
  for (const auto &[name, value] : program.sizes)
    sizes[name] = text(value);
  Array sources, parameters, options, inputs;
  for (const auto &[name, contents] : program.sources)
    sources.push_back(Object{{"name", text(name)}, {"text", text(contents)}});
  for (const lang::Parameter &parameter : program.parameters)
    parameters.push_back(Object{{"name", parameter.name},
                                {"shape", parameter.shape},
                                {"unit", parameter.unit},
                                {"trainable", parameter.trainable},
                                {"optimizer", parameter.optimizer},
                                {"indexed_by", parameter.indexedBy}});
  for (const lang::Option &option : program.options)
    options.push_back(Object{{"name", option.name}, {"default", option.value}});
  for (const lang::Input &input : program.inputs)
    inputs.push_back(Object{{"name", input.name},
                            {"shape", input.shape},
                            {"type", input.element == lang::Element::Token ? "i32" : "f32"},
                            {"target", input.target},
                            {"only_scored", input.onlyScored},
                            {"limit", input.limit}});
  Object anatomy;
  for (const auto &[part, name] : program.anatomy)
    anatomy[part] = name;
  std::string computation;
  llvm::raw_string_ostream hashed(computation);
  // The trace differs from `solve` only by names that the source is free to change.
  for (RoutineOp routine : imported.getOps<RoutineOp>())
    if (!routine.getUnfused())
      routine.print(hashed, OpPrintingFlags().useLocalScope());
  hashed << llvm::json::Value(Array(parameters)) << llvm::json::Value(program.optimizers);
  return Object{{"solver", program.solver},
                {"program", llvm::utohexstr(llvm::xxh3_64bits(computation), true, 16)},
                {"sources", std::move(sources)},
                {"anatomy", std::move(anatomy)},
                {"sizes", std::move(sizes)},
                {"parameters", std::move(parameters)},
                {"options", std::move(options)},
                {"inputs", std::move(inputs)},
                {"optimizers", program.optimizers}};
}

} // namespace loop
