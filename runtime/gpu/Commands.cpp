#include "runtime/gpu/Commands.h"

#include "runtime/gpu/VendorCalls.h"
#include "runtime/model/Tensors.h"

#include <bit>

namespace loop::runtime {

at::Tensor DeviceFrame::view(const Buffer &buffer) const {
  const at::Tensor arena = buffer.scope == Scope::Parameter
                               ? parameters[buffer.parameter].view(-1).view(at::kByte)
                               : arenas[buffer.scope];
  const int64_t room = buffer.isShared() ? 1 : capacity, copies = buffer.isShared() ? 1 : width;
  return arena.narrow(0, room * buffer.offset, copies * buffer.bytes())
      .view(scalarType(buffer.type))
      .view({copies, buffer.elements()});
}

static std::function<void()> resolveKernel(Device &device, const Kernel &kernel,
                                           const std::vector<at::Tensor> &buffers, int64_t slots) {
  return [&device, &kernel, buffers, slots] {
    // For each buffer: its address, and the bytes from one slot's copy to the next.
    std::vector<uint64_t> values;
    for (const at::Tensor &buffer : buffers) {
      values.push_back(reinterpret_cast<uintptr_t>(buffer.data_ptr()));
      values.push_back(buffer.size(0) == 1 ? 0 : buffer.size(1) * buffer.element_size());
    }
    std::vector<void *> arguments;
    arguments.reserve(values.size());
    for (uint64_t &value : values)
      arguments.push_back(&value);
    device.launch(kernel, slots, arguments.data());
  };
}

static std::function<void()> resolve(Device &device, const Command &command,
                                     const std::vector<at::Tensor> &buffers,
                                     const DeviceFrame &frame, int64_t slots) {
  const at::Tensor &last = buffers.back();
  if (!command.kernel)
    return [words = last.view(at::kInt), bits = std::bit_cast<int32_t>(command.fillBits)] {
      words.fill_(bits);
    };
  if (auto supplied = frame.draws.find(command.draw); supplied != frame.draws.end())
    return [last, numbers = supplied->second.narrow(0, 0, last.size(0))] { last.copy_(numbers); };
  const Kernel &kernel = device.target().kernels[*command.kernel];
  return kernel.call ? resolveVendorCall(device, *kernel.call, buffers, slots)
                     : resolveKernel(device, kernel, buffers, slots);
}

void appendPhase(Work &work, Device &device, const Routine &routine, Phase phase,
                 const DeviceFrame &frame) {
  const int64_t slots =
      phase == Phase::Prepare || phase == Phase::PrepareBackward ? 1 : frame.width;
  for (const Command &command : routine.phases[phase]) {
    std::vector<at::Tensor> buffers;
    buffers.reserve(command.buffers.size());
    for (size_t index : command.buffers)
      buffers.push_back(frame.view(routine.buffers[index]));
    work.push_back({resolve(device, command, buffers, frame, slots), command.kernel});
  }
}

} // namespace loop::runtime
