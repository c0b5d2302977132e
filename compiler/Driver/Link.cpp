#include "compiler/Driver/Link.h"

#include "abi/checksum.h"
#include "abi/library.h"

#include "lld/Common/Driver.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

LLD_HAS_DRIVER(elf)

using namespace llvm;

namespace loop {

/// The object that defines the library's one symbol.
static std::string compileHeader(const LibraryContents &contents, const Machine &cpu) {
  LLVMContext context;
  Module module("library", context);
  auto define = [&](Constant *value, StringRef name = "") {
    return new GlobalVariable(
        module, value->getType(), /*isConstant=*/true,
        name.empty() ? GlobalValue::PrivateLinkage : GlobalValue::ExternalLinkage, value, name);
  };

  // The linker gives a symbol the narrowest visibility that any object asks for.
  SmallVector<Constant *> kernels;
  for (const std::string &name : contents.kernelNames) {
    Function *kernel = Function::Create(FunctionType::get(Type::getVoidTy(context), false),
                                        GlobalValue::ExternalLinkage, name, module);
    kernel->setVisibility(GlobalValue::HiddenVisibility);
    kernels.push_back(kernel);
  }
  auto *tableType = ArrayType::get(PointerType::get(context, 0), kernels.size());
  define(
      ConstantStruct::getAnon({ConstantInt::get(Type::getInt64Ty(context), LOOP_LIBRARY_FORMAT),
                               define(ConstantDataArray::getString(context, contents.plan)),
                               define(ConstantArray::get(tableType, kernels)),
                               define(ConstantDataArray::getString(context, contents.ptx)),
                               define(ConstantDataArray::getString(context, contents.narrowPtx))}),
      LOOP_LIBRARY_SYMBOL);
  return cpu.compile(module, Machine::Output::Object);
}

Error writeFile(StringRef path, StringRef bytes) {
  return writeToOutput(path, [&](raw_ostream &out) {
    out << bytes;
    return Error::success();
  });
}

Error writeLibrary(const LibraryContents &contents, const Machine &cpu, StringRef path) {
  SmallString<128> folder;
  if (std::error_code error = sys::fs::createUniqueDirectory("loopc", folder))
    return createStringError("cannot make a temporary folder: " + error.message());
  auto cleanUp = make_scope_exit([&] { std::ignore = sys::fs::remove_directories(folder); });

  std::string linked = (folder + "/library.so").str();
  std::vector<std::string> arguments = {"ld.lld", "-shared", "-z", "defs", "-o", linked};
  std::vector<std::string> objects = contents.objects;
  objects.push_back(compileHeader(contents, cpu));
  for (auto [i, object] : enumerate(objects))
    if (Error error =
            writeFile(arguments.emplace_back((folder + "/" + Twine(i) + ".o").str()), object))
      return error;

  auto pointers = map_to_vector(arguments, [](const std::string &text) { return text.c_str(); });
  if (lld::lldMain(pointers, errs(), errs(), {{lld::Gnu, &lld::elf::link}}).retCode != 0)
    return createStringError("linking failed");
  auto library = MemoryBuffer::getFile(linked);
  if (!library)
    return createFileError(linked, library.getError());
  const StringRef object = (*library)->getBuffer();
  return writeFile(path, object.str() + abi::sealOf(object));
}

} // namespace loop
