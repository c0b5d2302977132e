#include "compiler/Codegen/KernelFunction.h"

#include "abi/library.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace loop::codegen {

ModuleOp addCodeModule(ModuleOp module) {
  auto code = ModuleOp::create(module.getLoc(), codeModuleName);
  module.push_back(code);
  return code;
}

void setLaunch(row::KernelOp kernel, ArrayRef<std::pair<StringRef, int64_t>> entries) {
  Builder builder(kernel);
  NamedAttrList launch;
  for (auto [name, value] : entries)
    launch.set(name, builder.getI64IntegerAttr(value));
  kernel->setAttr(launchAttrName, launch.getDictionary(kernel.getContext()));
}

Block *addFunction(ModuleOp code, row::KernelOp kernel, TypeRange arguments) {
  auto builder =
      ImplicitLocOpBuilder::atBlockEnd(UnknownLoc::get(code.getContext()), code.getBody());
  auto type = LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(code.getContext()),
                                          llvm::to_vector(arguments));
  auto function = LLVM::LLVMFuncOp::create(builder, kernel.getSymName(), type);
  function.setNoUnwind(true);
  Block *entry = function.addEntryBlock(builder);
  builder.setInsertionPointToEnd(entry);
  LLVM::ReturnOp::create(builder, ValueRange());
  return entry;
}

Value addGlobal(Emitter &e, const Twine &name, int64_t count, DenseElementsAttr contents,
                unsigned addressSpace) {
  ImplicitLocOpBuilder outside(e.getLoc(), e.function());
  if (contents)
    contents = contents.reshape(contents.getType().clone(count));
  auto global =
      LLVM::GlobalOp::create(outside, LLVM::LLVMArrayType::get(e.getF32Type(), count),
                             /*isConstant=*/static_cast<bool>(contents), LLVM::Linkage::Internal,
                             name.str(), contents, LOOP_ALIGNMENT, addressSpace);
  return LLVM::AddressOfOp::create(e, global);
}

KernelMemory::KernelMemory(Emitter &e, row::KernelOp kernel, function_ref<Value(unsigned)> buffer,
                           unsigned tableAddressSpace) {
  for (BlockArgument argument : kernel.getBody()->getArguments())
    inputs[argument] = buffer(argument.getArgNumber());
  for (unsigned position : llvm::seq<unsigned>(inputs.size(), bufferCount(kernel)))
    outputs.push_back(buffer(position));

  // A scalar is an immediate, except where something takes its address.
  auto isAddressed = [](OpOperand &use) {
    return row::isView(use.getOwner()) || row::isAddressed(use);
  };
  for (auto [i, table] : llvm::enumerate(kernel.getOps<row::ConstantOp>()))
    if (!row::scalarConstant(table) || llvm::any_of(table->getUses(), isAddressed))
      inputs[table] =
          addGlobal(e, kernel.getSymName() + "_table_" + Twine(i), table.getValue().size(),
                    cast<DenseElementsAttr>(table.getValue()), tableAddressSpace);
}

} // namespace loop::codegen
