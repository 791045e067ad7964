// For code that calls CUDA: the context's stream, CUDA's errors as ours, and scratch memory.
// No other header of the runtime needs the toolkit.
#pragma once

#include <cuda_runtime_api.h>

#include "context.h"

// Fails the call and returns `result` (leave it empty in a void function) unless `call` succeeds.
#define EDGEKERN_CUDA_CHECK(context, call, result)                 \
  do {                                                             \
    if (!::edgekern::cuda_check((context), (call))) return result; \
  } while (false)

// Not in a namespace `cuda`, which `using namespace edgekern` would confuse with the toolkit's.
namespace edgekern {

inline cudaStream_t cuda_stream(const KernelContext& context) {
  return static_cast<cudaStream_t>(context.stream());
}

// Ok, or DeviceFailure with CUDA's own description, which is constant text.
inline Status cuda_status(cudaError_t error) {
  if (error == cudaSuccess) return {EDGEKERN_OK, "", -1, 0};
  return {EDGEKERN_DEVICE_FAILURE, EDGEKERN_MESSAGE(cudaGetErrorString(error)), -1, 0};
}

// Whether `error` is a success. If not, fails the call.
inline bool cuda_check(KernelContext& context, cudaError_t error) {
  if (error == cudaSuccess) return true;
  context.fail(Error::DeviceFailure, cuda_status(error).message);
  // CUDA also keeps the error for the thread, where it would be taken for the next launch's.
  static_cast<void>(cudaGetLastError());
  return false;
}

// Device memory for the work that a kernel queues while this lives. It is taken and freed in the
// stream's order, so neither waits for the device.
class CudaScratch {
 public:
  CudaScratch() = default;
  CudaScratch(const CudaScratch&) = delete;
  CudaScratch& operator=(const CudaScratch&) = delete;
  ~CudaScratch() { release(); }

  // Gives up what it held before. If CUDA refuses, fails the call and returns null.
  void* allocate(KernelContext& context, size_t bytes) {
    release();
    stream_ = cuda_stream(context);
    // At least one byte, so that null always means failure.
    if (!cuda_check(context, cudaMallocAsync(&data_, bytes ? bytes : 1, stream_))) data_ = nullptr;
    return data_;
  }

 private:
  void release() {
    if (data_) static_cast<void>(cudaFreeAsync(data_, stream_));
    data_ = nullptr;
  }

  void* data_ = nullptr;
  cudaStream_t stream_ = nullptr;
};

}  // namespace edgekern
