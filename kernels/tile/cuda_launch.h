// What compiled launchers call for tensors on CUDA. Host code, which needs no nvcc.
#pragma once

#include "cuda/tile/launch.h"
#include "edgekern/cuda.h"
#include "tile/launch.h"

namespace edgekern::gpu {

// Queues run(launch) on the context's stream. Fails the call and returns false if that goes wrong.
template <typename Run>
bool launch_on_stream(KernelContext& context, const tile::Kernel& kernel, const int32_t (&grid)[3],
                      const Run& run) {
  const Outcome outcome = run(Launch{{grid[0], grid[1], grid[2]}, context.stream()});
  if (outcome.error) {
    context.fail(Error::DeviceFailure, EDGEKERN_MESSAGE(outcome.error));
  } else if (outcome.failure.fault) {
    tile::refuse(context, kernel.faults[outcome.failure.fault - 1]);
  }
  return context.ok();
}

// Holds the copies of up to `Count` inputs that overlap an output.
template <int Count>
class Copies {
 public:
  explicit Copies(KernelContext& context) : context_(context) {}

  // As tile::keep_apart(), in device memory.
  bool keep_apart(Tensor& input, const Tensor& output) {
    if (!tile::overlap(input, output)) return true;
    edgekern_tensor copy = input.raw();
    copy.data = memory_[used_++].allocate(context_, input.nbytes());
    if (!copy.data) return false;
    EDGEKERN_CUDA_CHECK(context_,
                        cudaMemcpyAsync(copy.data, input.const_data_ptr(), input.nbytes(),
                                        cudaMemcpyDeviceToDevice, cuda_stream(context_)),
                        false);
    input = Tensor(copy);
    return true;
  }

 private:
  KernelContext& context_;
  CudaScratch memory_[Count];
  int used_ = 0;
};

}  // namespace edgekern::gpu
