// What a compiled model lends to each of its CUDA kernels.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <new>

#include "edgekern/error.h"

struct cublasLtContext;

// In a function that fails by returning a message.
#define EDGEKERN_TRY_CUDA(call)                                       \
  do {                                                                \
    if (const cudaError_t failed_ = (call); failed_ != cudaSuccess) { \
      return cudaGetErrorString(failed_);                             \
    }                                                                 \
  } while (false)

#define EDGEKERN_TRY_CUBLAS(call)                                                  \
  do {                                                                             \
    if (const cublasStatus_t failed_ = (call); failed_ != CUBLAS_STATUS_SUCCESS) { \
      return cublasLtGetStatusString(failed_);                                     \
    }                                                                              \
  } while (false)

namespace edgekern::model {

// Host memory that the device can write. Its texts are the host's, and the device never reads them.
struct FaultRecord {
  const char* volatile where;
  const char* volatile message;
};

// A kernel's argument, with which it reports bad data. It must then go on without a stray access.
struct Fault {
  FaultRecord* record;
  const char* where;
  const char* message;

#ifdef __CUDACC__
  // The first step to raise one is the one reported.
  __device__ void raise() const {
    if (record->message) return;
    record->where = where;
    record->message = message;
  }
#endif
};

// What a kernel's set-up made.
struct KernelState {
  void* object;
  void (*destroy)(void* object);
};

struct DeviceStep {
  cudaStream_t stream;
  // Aligned to 256 bytes, and at least as large as the kernel's source asks for.
  char* scratch;
  // Null unless some kernel's source asks for it.
  cublasLtContext* cublas;
  // Of the device at hand.
  int multiprocessors;

  FaultRecord* record;
  const char* where;
  KernelState* states;

  Fault fault(const char* message) const { return {record, where, message}; }

  DeviceStep at(const char* place) const {
    DeviceStep step = *this;
    step.where = place;
    return step;
  }

  template <typename State>
  bool make_state(size_t index) const {
    states[index] = {new (std::nothrow) State(),
                     [](void* object) { delete static_cast<State*>(object); }};
    return states[index].object != nullptr;
  }

  template <typename State>
  State& state(size_t index) const {
    return *static_cast<State*>(states[index].object);
  }
};

}  // namespace edgekern::model
