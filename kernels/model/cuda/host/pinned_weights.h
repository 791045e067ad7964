// All of a streamed model's weights, in pinned memory: one copy, for as long as an instance uses
// it.
#pragma once

#include <mutex>

#include "model/cuda/host/calls.h"
#include "model/transfers.h"

namespace edgekern::model {

class PinnedWeights {
 public:
  // Constant initialisation: a model has no static constructor.
  constexpr explicit PinnedWeights(const StoredWeights& stored) : stored_(stored) {}

  // Only the first instance reads them, but each one's source must have the right ones.
  Status acquire(char*& data, Transfers& source, const char* where) {
    if (!stored_.bytes) return kDone;
    alignas(EDGEKERN_TRANSPORT_ALIGNMENT) char room[EDGEKERN_TRANSPORT_ALIGNMENT];
    if (!source.check(stored_, room)) return source.failure();
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!users_) EDGEKERN_TRY(load(source, where));
    ++users_;
    data = static_cast<char*>(memory_);
    return kDone;
  }

  void release() {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (--users_ == 0) cudaFreeHost(memory_);
  }

 private:
  Status load(Transfers& source, const char* where) {
    const auto bytes = static_cast<size_t>(stored_.bytes);
    constexpr unsigned kFlags = cudaHostAllocPortable | cudaHostAllocMapped;
    EDGEKERN_TRY(checked(where, cudaHostAlloc(&memory_, bytes, kFlags)));
    if (source.fetch(memory_, 0, bytes)) return kDone;
    cudaFreeHost(memory_);
    return source.failure();
  }

  const StoredWeights stored_;
  std::mutex mutex_;
  void* memory_ = nullptr;
  size_t users_ = 0;
};

}  // namespace edgekern::model
