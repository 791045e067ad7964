// Chooses the threads that kernels with our signature use inside ExecuTorch's runtime.
#pragma once

#include "c_api.h"

namespace edgekern {
namespace detail {

inline const edgekern_resources* threads_in_executorch = nullptr;

}  // namespace detail

// Lends the `parallel_for`, `pool` and `threads` of `resources`, which must outlive their use.
// Null, as at the start, means ExecuTorch's own pool, or one thread if it was built without one.
// Call this while no method runs.
inline void use_threads_in_executorch(const edgekern_resources* resources) {
  detail::threads_in_executorch = resources;
}

}  // namespace edgekern
