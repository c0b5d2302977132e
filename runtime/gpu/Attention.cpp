// The fused kernels' own dropout would draw other numbers than a CPU does, and others again when a
// backward pass redoes the forward one. So a dropped weight is hidden as a masked one is, and a
// second call makes good what that does to the softmax's denominator.
#include "runtime/gpu/Attention.h"

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/zeros_like.h>

namespace loop::runtime {
namespace {

int64_t paddingFor(int64_t width) { return -width & (attentionAlignment - 1); }

/// From [slots, tokens, heads, width] to [slots, heads, tokens, padded width], copying only what
/// the fused kernels cannot read.
at::Tensor byHead(at::Tensor operand, bool dense = false) {
  if (const int64_t padding = paddingFor(operand.size(3)))
    operand = at::constant_pad_nd(operand, {0, padding});
  auto isAligned = [](int64_t elements) { return elements % attentionAlignment == 0; };
  bool readable = operand.stride(3) == 1 && isAligned(operand.storage_offset()) &&
                  (!dense || operand.is_contiguous());
  for (int64_t stride : operand.strides().slice(0, 3))
    readable &= stride > 0 && isAligned(stride);
  return (readable ? operand : operand.clone(at::MemoryFormat::Contiguous)).transpose(1, 2);
}

/// The operands that come before the mask and the noise.
size_t mainOperands(const VendorCall &call) {
  return call.operation == Operation::Attention ? 3 : 6;
}

bool drops(const VendorCall &call) { return call.dropout > 0; }
bool isMasked(const VendorCall &call) {
  return call.operands.size() > mainOperands(call) + (drops(call) ? 1 : 0);
}

class FusedCalls {
public:
  FusedCalls(Device &device, const VendorCall &call, std::span<const at::Tensor> operands)
      : device_(device), gain_(1 / (1 - call.dropout)),
        visible_{byHead(operands[0]), byHead(operands[1]), byHead(operands[2]), call.scale} {
    at::Tensor masked;
    if (isMasked(call)) {
      const at::Tensor &mask = operands[mainOperands(call)];
      masked = (mask.stride(0) == 0 ? mask.narrow(0, 0, 1) : mask).eq(0).unsqueeze(1);
      visible_.bias = biasThatHides(masked);
    }
    if (drops(call)) {
      const at::Tensor dropped = operands.back().lt(call.dropout);
      kept_ = visible_;
      kept_->bias = biasThatHides(masked.defined() ? dropped.logical_or_(masked) : dropped);
    }
  }

  Attended forward() const {
    Attended all = device_.attend(visible_);
    if (!kept_)
      return all;
    const Attended kept = device_.attend(*kept_);
    // A query that keeps no key has zeros for its output, and any number for its log.
    const at::Tensor share = kept.logSum.sub(all.logSum).clamp_max_(0).exp_();
    return {kept.output.mul_(share.mul_(gain_).unsqueeze(-1)), all.logSum};
  }

  /// A score's gradient is its weight times the difference of two inner products with the output's
  /// gradient: the value's, if the weight was kept, and the output's. Each call gives one of them.
  AttentionGradients backward(const Attended &attended, const at::Tensor &gradient) const {
    if (!kept_)
      return device_.attendBackward(visible_, attended, gradient);
    const auto [query, key, value] = device_.attendBackward(
        *kept_, {at::zeros_like(attended.output), attended.logSum}, gradient);
    Attention noValues = visible_;
    noValues.value = at::zeros_like(visible_.value);
    const AttentionGradients rest = device_.attendBackward(noValues, attended, gradient);
    return {rest[0].add_(query, gain_), rest[1].add_(key, gain_), value.mul_(gain_)};
  }

private:
  /// `hidden` broadcasts to [slots, heads, keys, queries].
  at::Tensor biasThatHides(const at::Tensor &hidden) const {
    const int64_t keys = hidden.size(2), queries = hidden.size(3);
    const at::Tensor &query = visible_.query;
    return query.new_zeros({hidden.size(0), hidden.size(1), queries, keys + paddingFor(keys)})
        .narrow(3, 0, keys)
        .masked_fill_(hidden.mT(), -std::numeric_limits<double>::infinity())
        .expand({query.size(0), query.size(1), queries, keys});
  }

  Device &device_;
  double gain_;
  Attention visible_;
  std::optional<Attention> kept_; ///< Only with dropout.
};

} // namespace

std::vector<at::Tensor> runAttention(Device &device, const VendorCall &call,
                                     std::span<const at::Tensor> operands) {
  auto byToken = [width = operands[0].size(3)](const at::Tensor &result) {
    return result.transpose(1, 2).narrow(3, 0, width);
  };
  const FusedCalls calls(device, call, operands);
  if (call.operation == Operation::Attention) {
    const Attended attended = calls.forward();
    return {byToken(attended.output), attended.logSum};
  }
  const auto [query, key, value] =
      calls.backward({byHead(operands[3], /*dense=*/true), operands[4].contiguous()},
                     byHead(operands[5], /*dense=*/true));
  return {byToken(query), byToken(key), byToken(value)};
}

double attentionBytes(const VendorCall &call) {
  const Shape &query = call.operands[0].shape, &key = call.operands[1].shape;
  const int64_t heads = query[1], width = query[2] + paddingFor(query[2]);
  // Copies, results and workspaces of the operands' size; and a bias and a flag for each weight.
  const double tensors = drops(call) ? 16 : 8, biases = isMasked(call) + drops(call) * heads;
  return tensors * sizeof(float) * std::max(query[0], key[0]) * heads * width +
         biases * (sizeof(float) + 1) * query[0] * (key[0] + paddingFor(key[0]));
}

} // namespace loop::runtime
