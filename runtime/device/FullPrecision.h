// Keeps a caller's PyTorch settings from rounding the runtime's products.
#pragma once

#include <ATen/Context.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

namespace loop::runtime {

/// While it lives, this thread uses neither TF32 nor autocast.
class FullPrecision {
  at::NoTF32Guard noTf32_;
  c10::impl::ExcludeDispatchKeyGuard noAutocast_{c10::autocast_dispatch_keyset};
};

} // namespace loop::runtime
