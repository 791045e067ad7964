// How a model's host code calls CUDA and its own kernels. Each failure is logged where it is found.
#pragma once

#include "edgekern/cuda.h"
#include "model/cuda/step.h"
#include "model/run.h"

// Returns the status of a call that fails.
#define EDGEKERN_TRY(...)                                                              \
  do {                                                                                 \
    if (const edgekern_status status_ = (__VA_ARGS__); status_.error != EDGEKERN_OK) { \
      return status_;                                                                  \
    }                                                                                  \
  } while (false)

namespace edgekern::model {

// CUDA also keeps an error for the thread, where it would be taken for the next launch's.
inline void forget_cuda_error() { static_cast<void>(cudaGetLastError()); }

inline Status checked(const char* where, cudaError_t error) {
  if (error == cudaSuccess) return kDone;
  forget_cuda_error();
  const bool is_full = error == cudaErrorMemoryAllocation;
  return refuse(where, is_full ? Error::MemoryAllocationFailed : Error::DeviceFailure,
                cuda_status(error).message);
}

// Calls a kernel's set_up() or run().
template <typename... Parameters, typename... Operands>
Status launch(const DeviceStep& step, const char* where,
              const char* (*function)(const DeviceStep&, Parameters...), Operands... operands) {
  const char* const message = function(step.at(where), operands...);
  const cudaError_t error = cudaGetLastError();
  return message ? refuse(where, Error::DeviceFailure, message) : checked(where, error);
}

inline Status copy_bytes(cudaStream_t stream, void* to, const void* from, size_t bytes) {
  if (!bytes) return kDone;
  return checked(EDGEKERN_MESSAGE("a copy"),
                 cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
}

inline Status clear_bytes(cudaStream_t stream, void* to, size_t bytes) {
  if (!bytes) return kDone;
  return checked(EDGEKERN_MESSAGE("clearing a buffer"), cudaMemsetAsync(to, 0, bytes, stream));
}

// A library's handle, of which each instance has its own.
template <typename Handle>
struct HandleKind {
  // Fails by returning a message.
  const char* (*create)(Handle** handle);
  void (*destroy)(Handle* handle);
};

}  // namespace edgekern::model
