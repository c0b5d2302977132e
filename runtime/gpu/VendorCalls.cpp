#include "runtime/gpu/VendorCalls.h"

#include "runtime/gpu/Attention.h"

#include <ATen/ops/bmm.h>
#include <ATen/ops/mm.h>

namespace loop::runtime {
namespace {

/// With a leading axis for the slots, whose stride is 0 if the buffer is shared.
at::Tensor viewOperand(const VendorCall::Operand &operand, const at::Tensor &buffer,
                       int64_t slots) {
  Shape shape = operand.shape, strides = operand.strides;
  shape.insert(shape.begin(), slots);
  strides.insert(strides.begin(), buffer.size(0) == slots ? buffer.size(1) : 0);
  return buffer.as_strided(shape, strides, buffer.storage_offset() + operand.offset);
}

/// Writes or adds each slot's value to its buffer, or adds their sum to a shared one.
void deliver(const at::Tensor &value, const at::Tensor &buffer, bool accumulate) {
  const at::Tensor summed =
      buffer.size(0) == value.size(0) ? value : value.sum(0, true, at::kFloat);
  if (accumulate)
    buffer.view(summed.sizes()).add_(summed);
  else
    buffer.view(summed.sizes()).copy_(summed);
}

/// Of two matrices or two stacks.
void multiply(Device &device, at::Tensor result, const at::Tensor &left, const at::Tensor &right,
              bool accumulate) {
  const bool stacked = result.dim() == 3;
  if (result.scalar_type() != left.scalar_type())
    device.addWideProduct(accumulate ? result : result.zero_(), left, right);
  else if (accumulate)
    stacked ? result.baddbmm_(left, right) : result.addmm_(left, right);
  else
    stacked ? at::bmm_out(result, left, right) : at::mm_out(result, left, right);
}

/// Wherever it can, this makes one large product of the slots' small ones.
void matmul(Device &device, const at::Tensor &left, const at::Tensor &right,
            const at::Tensor &result, bool accumulate) {
  const int64_t slots = left.size(0), rows = left.size(1), columns = right.size(2);
  if (result.size(0) == 1)
    multiply(device, result.view({rows, columns}), left.mT().flatten(0, 1).t(), right.flatten(0, 1),
             accumulate);
  else if (right.stride(0) == 0)
    multiply(device, result.view({slots * rows, columns}), left.flatten(0, 1), right[0],
             accumulate);
  else
    multiply(device, result.view({slots, rows, columns}), left, right, accumulate);
}

} // namespace

double temporaryBytes(const VendorCall &call) {
  return call.operation == Operation::Matmul ? 0 : attentionBytes(call);
}

std::function<void()> resolveVendorCall(Device &device, const VendorCall &call,
                                        const std::vector<at::Tensor> &buffers, int64_t slots) {
  std::vector<at::Tensor> operands;
  operands.reserve(call.operands.size());
  for (const VendorCall::Operand &operand : call.operands)
    operands.push_back(viewOperand(operand, buffers.at(operand.buffer), slots));
  if (call.operation == Operation::Matmul)
    return [&device, &call, operands, result = buffers.back()] {
      matmul(device, operands[0], operands[1], result, call.accumulate);
    };
  return [&device, &call, operands, buffers] {
    const std::vector<at::Tensor> results = runAttention(device, call, operands);
    auto buffer = buffers.end() - std::ssize(results);
    for (const at::Tensor &result : results)
      deliver(result, *buffer++, call.accumulate);
  };
}

} // namespace loop::runtime
