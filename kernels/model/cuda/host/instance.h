// One instance of a model on a CUDA device: what it holds, and how its host code waits.
#pragma once

#include <algorithm>
#include <new>
#include <vector>

#include "model/cuda/host/calls.h"
#include "model/cuda/host/replays.h"
#include "model/cuda/host/weights.h"

namespace edgekern::model {

// What the compiler has worked out.
struct DevicePlan {
  // Of the caller's arena, and of the pinned one for the steps on the CPU.
  ArenaLayout layout, host_layout;
  DeviceWeights* weights;
  const HandleKind<cublasLtContext>* cublas;
  size_t kernel_states, port_alignment;
  const char *too_small, *misaligned;
};

class CudaInstance {
 public:
  explicit CudaInstance(const DevicePlan& plan) : plan_(plan), states_(plan.kernel_states) {}

  ~CudaInstance() {
    // The device may still read or write all of this.
    if (shared_) cudaStreamSynchronize(gpu_.stream);
    for (const KernelState& state : states_) {
      if (state.object) state.destroy(state.object);
    }
    if (gpu_.cublas) plan_.cublas->destroy(gpu_.cublas);
    plan_.weights->release(weights_);
    if (shared_) cudaFreeHost(shared_);
  }

  Status start(void* arena, size_t bytes, const Resources* lent, const char* where) {
    where_ = where;
    forget_cuda_error();
    EDGEKERN_TRY(read_device());
    EDGEKERN_TRY(
        model::start(memory_, plan_.layout, arena, bytes, nullptr, where, plan_.too_small));
    if (!is_reachable(arena)) {
      return refuse(where, Error::DeviceMismatch,
                    EDGEKERN_MESSAGE("the arena must be device memory"));
    }
    gpu_.stream = static_cast<cudaStream_t>(lent ? lent->stream : nullptr);
    gpu_.scratch = memory_.arena + plan_.layout.shared_scratch;
    gpu_.states = states_.data();
    EDGEKERN_TRY(pin_host_memory(lent));
    EDGEKERN_TRY(plan_.weights->acquire(weights_, device_, gpu_.stream, where));
    cublasLtContext* cublas = nullptr;
    if (const char* message = plan_.cublas ? plan_.cublas->create(&cublas) : nullptr) {
      return refuse(where, Error::DeviceFailure, message);
    }
    gpu_.cublas = cublas;
    return kDone;
  }

  // Each function of the C API begins with this.
  Status enter(const char* where) {
    where_ = where;
    forget_cuda_error();
    int current = 0;
    EDGEKERN_TRY(checked(where, cudaGetDevice(&current)));
    if (current == device_) return kDone;
    return refuse(where, Error::DeviceMismatch,
                  EDGEKERN_MESSAGE("the instance was started on another device than the current"));
  }

  const DeviceStep& gpu() const { return gpu_; }
  const edgekern_instance& host() const { return host_; }
  char* arena() const { return memory_.arena; }
  const char* weights() const { return weights_.data; }

  // A kernel that met a wrong address would ruin the process's whole CUDA context.
  Status check(const void* tensor, const char* name, int32_t position) const {
    if (!tensor || !is_reachable(tensor)) {
      return refuse(name, Error::DeviceMismatch,
                    EDGEKERN_MESSAGE("the address must be in device memory"), position);
    }
    if (reinterpret_cast<uintptr_t>(tensor) % plan_.port_alignment == 0) return kDone;
    return refuse(name, Error::InvalidArgument, plan_.misaligned, position);
  }

  Status wait() {
    EDGEKERN_TRY(checked(where_, cudaStreamSynchronize(gpu_.stream)));
    is_copying_ = false;
    FaultRecord& fault = shared_->fault;
    const char* const message = fault.message;
    if (!message) return kDone;
    fault.message = nullptr;
    return refuse(fault.where, Error::InvalidArgument, message);
  }

  // Queues a copy to or from the host's arena.
  Status cross(void* to, const void* from, size_t bytes) {
    is_copying_ = true;
    return copy_bytes(gpu_.stream, to, from, bytes);
  }

  // Before the CPU reads or writes its arena.
  Status finish_copies() { return is_copying_ ? wait() : kDone; }

  // Sets condition() to whether all the elements are true.
  Status read_condition(const Tensor& flags) {
    condition_ = true;
    for (size_t done = 0, count = flags.nbytes(); condition_ && done < count;) {
      const size_t part = std::min(count - done, sizeof shared_->flags);
      EDGEKERN_TRY(cross(shared_->flags, flags.const_data_ptr<bool>() + done, part));
      EDGEKERN_TRY(wait());
      condition_ = std::find(shared_->flags, shared_->flags + part, false) == shared_->flags + part;
      done += part;
    }
    return kDone;
  }

  bool condition() const { return condition_; }

  template <typename Steps>
  Status replay(size_t number, Replays::Addresses addresses, const Steps& steps) {
    return replays_.run(number, addresses, gpu_, steps);
  }

 private:
  // The start of the pinned memory. The host's arena follows.
  struct Shared {
    FaultRecord fault;
    bool flags[240];
  };

  Status read_device() {
    const auto read = [&](int& value, cudaDeviceAttr attribute) {
      return checked(where_, cudaDeviceGetAttribute(&value, attribute, device_));
    };
    EDGEKERN_TRY(checked(where_, cudaGetDevice(&device_)));
    EDGEKERN_TRY(read(gpu_.multiprocessors, cudaDevAttrMultiProcessorCount));
    return read(reaches_all_memory_, cudaDevAttrPageableMemoryAccess);
  }

  bool is_reachable(const void* address) const {
    if (reaches_all_memory_) return true;
    cudaPointerAttributes attributes{};
    if (cudaPointerGetAttributes(&attributes, address) == cudaSuccess) {
      return attributes.devicePointer == address;
    }
    forget_cuda_error();
    return false;
  }

  Status pin_host_memory(const Resources* lent) {
    const ArenaLayout& layout = plan_.host_layout;
    const size_t threads = lent && lent->parallel_for && lent->threads ? lent->threads : 1;
    const size_t bytes =
        layout.alignment + layout.thread_scratch + threads * layout.bytes_per_thread;
    void *memory = nullptr, *mapped = nullptr;
    EDGEKERN_TRY(
        checked(where_, cudaHostAlloc(&memory, sizeof(Shared) + bytes, cudaHostAllocMapped)));
    shared_ = new (memory) Shared{};
    EDGEKERN_TRY(checked(where_, cudaHostGetDevicePointer(&mapped, memory, 0)));
    gpu_.record = &static_cast<Shared*>(mapped)->fault;
    return model::start(host_, layout, shared_ + 1, bytes, lent, where_, "");
  }

  const DevicePlan& plan_;
  // The function of the C API that is running.
  const char* where_ = "";
  int device_ = 0, reaches_all_memory_ = 0;
  edgekern_instance memory_{}, host_{};
  DeviceStep gpu_{};
  Shared* shared_ = nullptr;
  DeviceWeights::Share weights_;
  std::vector<KernelState> states_;
  Replays replays_;
  bool is_copying_ = false, condition_ = false;
};

}  // namespace edgekern::model

struct edgekern_cuda_instance : edgekern::model::CudaInstance {
  using CudaInstance::CudaInstance;
};

namespace edgekern::model {

inline void destroy(edgekern_cuda_instance*& instance) {
  if (!instance) return;
  delete instance;
  instance = nullptr;
  forget_cuda_error();
}

// After a failure, nothing is held and `instance` is null.
template <typename SetUp>
Status create(edgekern_cuda_instance*& instance, const DevicePlan& plan, void* arena, size_t bytes,
              const Resources* lent, const SetUp& set_up, const char* where) {
  instance = new (std::nothrow) edgekern_cuda_instance(plan);
  if (!instance) {
    return refuse(where, Error::MemoryAllocationFailed, EDGEKERN_MESSAGE("the heap is full"));
  }
  Status status = instance->start(arena, bytes, lent, where);
  if (status.error == EDGEKERN_OK) status = set_up(*instance);
  if (status.error == EDGEKERN_OK) status = instance->wait();
  if (status.error != EDGEKERN_OK) destroy(instance);
  return status;
}

inline Status enter(CudaInstance* instance, const char* where, const char* not_started) {
  return instance ? instance->enter(where) : refuse(where, Error::InvalidArgument, not_started);
}

}  // namespace edgekern::model
