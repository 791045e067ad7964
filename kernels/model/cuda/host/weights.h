// A model's constants in device memory: one copy on each device, for as long as an instance uses
// it.
#pragma once

#include <mutex>

#include "model/cuda/host/calls.h"

namespace edgekern::model {

class DeviceWeights {
 public:
  // One instance's hold on a copy.
  struct Share {
    int device = 0;
    char* data = nullptr;
    Share* next = nullptr;
  };

  // Constant initialisation: a model has no static constructor.
  constexpr DeviceWeights(const char* image, size_t bytes) : image_(image), bytes_(bytes) {}

  // `device` is the current one. Once this succeeds, work on any stream may read the data.
  Status acquire(Share& share, int device, cudaStream_t stream, const char* where) {
    if (!bytes_) return kDone;
    const std::lock_guard<std::mutex> lock(mutex_);
    char* data = find(device);
    if (!data) EDGEKERN_TRY(checked(where, upload(data, stream)));
    share = {device, data, shares_};
    shares_ = &share;
    return kDone;
  }

  void release(Share& share) {
    if (!share.data) return;
    const std::lock_guard<std::mutex> lock(mutex_);
    Share** link = &shares_;
    while (*link != &share) link = &(*link)->next;
    *link = share.next;
    if (!find(share.device)) cudaFree(share.data);
    share = {};
  }

 private:
  char* find(int device) const {
    for (const Share* share = shares_; share; share = share->next) {
      if (share->device == device) return share->data;
    }
    return nullptr;
  }

  cudaError_t upload(char*& data, cudaStream_t stream) const {
    void* memory = nullptr;
    cudaError_t error = cudaMalloc(&memory, bytes_);
    if (error != cudaSuccess) return error;
    error = cudaMemcpyAsync(memory, image_, bytes_, cudaMemcpyHostToDevice, stream);
    if (error == cudaSuccess) error = cudaStreamSynchronize(stream);
    if (error != cudaSuccess) cudaFree(memory);
    data = static_cast<char*>(memory);
    return error;
  }

  const char* image_;
  size_t bytes_;
  std::mutex mutex_;
  Share* shares_ = nullptr;
};

}  // namespace edgekern::model
