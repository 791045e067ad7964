// The transport from pinned memory to a device: a second stream, tied to the model's by events.
//
// Neither start nor wait holds the host up. A start forks from the model's stream and a wait joins
// it again, which a CUDA graph can capture.
#pragma once

#include <algorithm>

#include "model/cuda/host/pinned_weights.h"
#include "model/cuda/row_gather.h"

namespace edgekern::model {

// What one instance keeps.
class CopyStream {
 public:
  CopyStream() = default;
  CopyStream(const CopyStream&) = delete;
  CopyStream& operator=(const CopyStream&) = delete;

  ~CopyStream() {
    if (stream_) {
      cudaStreamSynchronize(stream_);
      cudaStreamDestroy(stream_);
    }
    if (forked_) cudaEventDestroy(forked_);
    for (cudaEvent_t event : finished_) {
      if (event) cudaEventDestroy(event);
    }
    if (pinned_) owner_->release();
  }

  Status open(PinnedWeights& weights, Transfers& source, const char* where) {
    owner_ = &weights;
    EDGEKERN_TRY(weights.acquire(pinned_, source, where));
    if (pinned_) EDGEKERN_TRY(checked(where, cudaHostGetDevicePointer(&mapped_, pinned_, 0)));
    EDGEKERN_TRY(make(stream_, cudaStreamCreateWithFlags, cudaStreamNonBlocking, where));
    for (cudaEvent_t& event : finished_) {
      EDGEKERN_TRY(make(event, cudaEventCreateWithFlags, cudaEventDisableTiming, where));
    }
    return make(forked_, cudaEventCreateWithFlags, cudaEventDisableTiming, where);
  }

  // The weights, at the host's address and at the device's.
  const char* pinned() const { return pinned_; }
  const char* mapped() const { return static_cast<const char*>(mapped_); }

  // `queue(stream)` queues the copy. It follows all that `compute` has so far, which may still be
  // using the buffer.
  template <typename Queue>
  Status start(cudaStream_t compute, const Queue& queue) {
    cudaError_t error = cudaEventRecord(forked_, compute);
    if (error == cudaSuccess) error = cudaStreamWaitEvent(stream_, forked_, 0);
    if (error == cudaSuccess) error = queue(stream_);
    if (error == cudaSuccess) error = cudaEventRecord(finished_[started_ % kEvents], stream_);
    started_ += error == cudaSuccess;
    return settled(error);
  }

  // If the copy's event has been used again, a later one stands in.
  Status wait(cudaStream_t compute, size_t pending) {
    const size_t last = started_ - 1 - std::min(pending, kEvents - 1);
    return settled(cudaStreamWaitEvent(compute, finished_[last % kEvents], 0));
  }

 private:
  // A schedule has no more transfers in flight.
  static constexpr size_t kEvents = 32;

  // CUDA does not say what a handle holds after a failure.
  template <typename Handle>
  static Status make(Handle& handle, cudaError_t (*create)(Handle*, unsigned), unsigned flags,
                     const char* where) {
    Handle made;
    EDGEKERN_TRY(checked(where, create(&made, flags)));
    handle = made;
    return kDone;
  }

  // After a failure, no event can be trusted to cover the copies.
  Status settled(cudaError_t error) const {
    if (error == cudaSuccess) return kDone;
    cudaStreamSynchronize(stream_);
    forget_cuda_error();
    return cuda_status(error);
  }

  PinnedWeights* owner_ = nullptr;
  char* pinned_ = nullptr;
  void* mapped_ = nullptr;
  cudaStream_t stream_ = nullptr;
  cudaEvent_t forked_ = nullptr, finished_[kEvents] = {};
  size_t started_ = 0;
};

// The copy stream as a transport, for steps that go to one stream.
class DeviceTransport {
 protected:
  DeviceTransport(CopyStream& copies, const DeviceStep& gpu) : copies_(copies), gpu_(gpu) {}

  static Status start_copy(void* context, void* to, uint64_t offset, size_t bytes) {
    const auto& self = *static_cast<DeviceTransport*>(context);
    const char* const from = self.copies_.pinned() + (offset - sizeof(detail::WeightsLabel));
    return self.copies_.start(self.gpu_.stream, [&](cudaStream_t stream) {
      return cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream);
    });
  }

  static Status wait_for_copies(void* context, size_t pending) {
    const auto& self = *static_cast<DeviceTransport*>(context);
    return self.copies_.wait(self.gpu_.stream, pending);
  }

  CopyStream& copies_;
  const DeviceStep& gpu_;
  const edgekern_transport interface_{start_copy, wait_for_copies, this};
};

// Those of one call, or of one CUDA graph. Only one at a time may have any in flight.
class DeviceTransfers : private DeviceTransport, public Transfers {
 public:
  DeviceTransfers(CopyStream& copies, const DeviceStep& gpu, const char* where)
      : DeviceTransport(copies, gpu), Transfers(&interface_, where) {}

  // start_rows(), for indices on the device. A wrong one is reported by NAME_wait().
  template <typename Index>
  bool gather_rows(cudaError_t (*launch)(const RowGather&, cudaStream_t), Slot& slot, void* to,
                   const StoredRows& rows, const Index* indices, size_t count) {
    const RowGather gather{static_cast<char*>(to),
                           copies_.mapped() + rows.offset,
                           rows.count,
                           rows.stride,
                           rows.bytes,
                           indices,
                           sizeof(Index),
                           count,
                           gpu_.at(where()).fault(kIndexOutOfRange)};
    const auto queue = [&](cudaStream_t stream) { return launch(gather, stream); };
    const bool has_started = !count || counts(copies_.start(gpu_.stream, queue));
    slot = latest();
    return has_started;
  }
};

}  // namespace edgekern::model
