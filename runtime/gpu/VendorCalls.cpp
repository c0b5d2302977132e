#include "runtime/gpu/VendorCalls.h"

#include <ATen/ops/bmm.h>
#include <ATen/ops/mm.h>

#include <span>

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

/// The operands of attention that come before its mask and its noise.
size_t mainOperands(const VendorCall &call) {
  return call.operation == Operation::Attention ? 3 : 6;
}

bool suitsFusedAttention(const VendorCall &call) {
  const int64_t width = call.operands[0].shape[2];
  return call.operands.size() == mainOperands(call) && width % 8 == 0 && width <= 128;
}

/// From [slots, tokens, heads, width] to [slots, heads, tokens, width], copying only a view whose
/// rows the fused kernels cannot read.
at::Tensor byHead(const at::Tensor &operand) {
  auto isAligned = [&](int64_t elements) { return elements * operand.element_size() % 16 == 0; };
  bool readable = operand.stride(3) == 1 && isAligned(operand.storage_offset());
  for (int64_t stride : operand.strides().slice(0, 3))
    readable &= stride > 0 && isAligned(stride);
  return (readable ? operand : operand.clone(at::MemoryFormat::Contiguous)).transpose(1, 2);
}

/// Attention as matmuls and a softmax, in f32.
class PlainAttention {
public:
  /// `extras` are the mask, if there is one, and then the noise, if there is dropout.
  PlainAttention(const Attention &in, std::span<const at::Tensor> extras, double dropout)
      : query_(in.query.to(at::kFloat)), key_(in.key.to(at::kFloat)),
        value_(in.value.to(at::kFloat)), scale_(in.scale) {
    const at::Tensor scores = query_.matmul(key_.mT()).mul_(scale_);
    if (dropout > 0)
      factors_ = extras.back().mT().ge(dropout).to(at::kFloat).div_(1 - dropout);
    const bool masked = extras.size() > (dropout > 0 ? 1U : 0U);
    const at::Tensor hidden = masked ? extras.front().mT().eq(0).unsqueeze(1) : at::Tensor();
    if (masked)
      scores.masked_fill_(hidden, -1e38);
    logSum_ = scores.logsumexp(-1);
    weights_ = masked ? scores.softmax(-1).masked_fill_(hidden, 0) : scores.softmax(-1);
  }

  Attended forward() const { return {kept(weights_).matmul(value_), logSum_}; }

  AttentionGradients backward(const at::Tensor &outputGradient) const {
    const at::Tensor gradient = outputGradient.to(at::kFloat);
    const at::Tensor weighted = kept(gradient.matmul(value_.mT())).mul_(weights_);
    const at::Tensor ofScores = weighted.addcmul(weights_, weighted.sum(-1, true), -1).mul_(scale_);
    return {ofScores.matmul(key_), ofScores.mT().matmul(query_),
            kept(weights_).mT().matmul(gradient)};
  }

private:
  at::Tensor kept(const at::Tensor &weights) const {
    return factors_.defined() ? weights.mul(factors_) : weights;
  }

  at::Tensor query_, key_, value_, weights_, logSum_, factors_;
  double scale_;
};

void attention(Device &device, const VendorCall &call, const std::vector<at::Tensor> &operands,
               const std::vector<at::Tensor> &buffers) {
  const Attention in{byHead(operands[0]), byHead(operands[1]), byHead(operands[2]), call.scale};
  const auto extras = std::span(operands).subspan(mainOperands(call));
  const bool fused = suitsFusedAttention(call);
  auto plain = [&] { return PlainAttention(in, extras, call.dropout); };
  if (call.operation == Operation::Attention) {
    const Attended attended = fused ? device.attend(in) : plain().forward();
    deliver(attended.output.transpose(1, 2), buffers.end()[-2], call.accumulate);
    deliver(attended.logSum, buffers.back(), call.accumulate);
    return;
  }
  const Attended attended{byHead(operands[3].contiguous()), operands[4].contiguous()};
  const at::Tensor outputGradient = byHead(operands[5].contiguous());
  const AttentionGradients gradients = fused ? device.attendBackward(in, attended, outputGradient)
                                             : plain().backward(outputGradient);
  auto result = buffers.end() - gradients.size();
  for (const at::Tensor &gradient : gradients)
    deliver(gradient.transpose(1, 2), *result++, call.accumulate);
}

} // namespace

double temporaryBytes(const VendorCall &call) {
  // Neither kind of attention has more than this many tensors of its largest shape at once.
  constexpr double tensors = 8;
  if (call.operation == Operation::Matmul)
    return 0;
  const Shape &query = call.operands[0].shape, &key = call.operands[1].shape;
  const int64_t columns = suitsFusedAttention(call) ? query[2] : std::max(query[2], key[0]);
  return tensors * sizeof(float) * std::max(query[0], key[0]) * query[1] * columns;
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
  return [&device, &call, operands, buffers] { attention(device, call, operands, buffers); };
}

} // namespace loop::runtime
