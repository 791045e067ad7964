// Replays runs of launches as CUDA graphs.
//
// A graph holds the addresses of the caller's tensors, so each set of addresses gets its own. The
// first call with a set only launches: that loads the kernels, which a capture must not do, and a
// caller whose addresses never come again pays for no capture. The second call captures.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <vector>

#include "model/cuda/host/calls.h"

namespace edgekern::model {

class Replays {
 public:
  using Addresses = std::initializer_list<const void*>;

  Replays() = default;
  Replays(const Replays&) = delete;
  Replays& operator=(const Replays&) = delete;

  ~Replays() {
    for (const std::vector<Recording>& run : runs_) {
      for (const Recording& recording : run) recording.destroy();
    }
    if (recorder_) cudaStreamDestroy(recorder_);
  }

  // `steps(gpu)` queues the run's work on `gpu.stream`, and gives a status.
  template <typename Steps>
  Status run(size_t number, Addresses addresses, const DeviceStep& gpu, const Steps& steps) {
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    EDGEKERN_TRY(checked(kWhere, cudaStreamIsCapturing(gpu.stream, &capture)));
    // The caller is making a graph of its own, into which the launches go.
    if (capture != cudaStreamCaptureStatusNone) return steps(gpu);
    Recording* const recording = find_or_note(number, addresses);
    if (!recording) return steps(gpu);
    if (!recording->graph) {
      DeviceStep recorded = gpu;
      EDGEKERN_TRY(begin_capture(recorded.stream));
      EDGEKERN_TRY(end_capture(steps(recorded), recording->graph));
    }
    return checked(kWhere, cudaGraphLaunch(recording->graph, gpu.stream));
  }

 private:
  static constexpr const char* kWhere = EDGEKERN_MESSAGE("a CUDA graph");
  // For each run. Callers that take turns with a few buffers keep them all.
  static constexpr size_t kMostRecordings = 8;

  struct Recording {
    std::vector<const void*> addresses;
    cudaGraphExec_t graph;

    // CUDA frees one that is running when it ends.
    void destroy() const {
      if (graph) cudaGraphExecDestroy(graph);
    }
  };

  // Null for addresses that are new. The recording that was used last comes first.
  Recording* find_or_note(size_t number, Addresses addresses) {
    if (number >= runs_.size()) runs_.resize(number + 1);
    std::vector<Recording>& run = runs_[number];
    for (auto found = run.begin(); found != run.end(); ++found) {
      if (std::equal(addresses.begin(), addresses.end(), found->addresses.begin())) {
        std::rotate(run.begin(), found, found + 1);
        return &run.front();
      }
    }
    if (run.size() == kMostRecordings) {
      run.back().destroy();
      run.pop_back();
    }
    run.insert(run.begin(), {addresses, nullptr});
    return nullptr;
  }

  // On a stream of our own, since the default stream cannot be captured.
  Status begin_capture(cudaStream_t& stream) {
    if (!recorder_) {
      EDGEKERN_TRY(checked(kWhere, cudaStreamCreateWithFlags(&recorder_, cudaStreamNonBlocking)));
    }
    stream = recorder_;
    return checked(kWhere, cudaStreamBeginCapture(recorder_, cudaStreamCaptureModeThreadLocal));
  }

  Status end_capture(const Status& queued, cudaGraphExec_t& result) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t ready = nullptr;
    cudaError_t error = cudaStreamEndCapture(recorder_, &graph);
    if (error == cudaSuccess && queued.error == EDGEKERN_OK) {
      error = cudaGraphInstantiateWithFlags(&ready, graph, 0);
    }
    if (graph) cudaGraphDestroy(graph);
    if (error == cudaSuccess) result = ready;
    if (queued.error == EDGEKERN_OK) return checked(kWhere, error);
    forget_cuda_error();
    return queued;
  }

  std::vector<std::vector<Recording>> runs_;
  cudaStream_t recorder_ = nullptr;
};

}  // namespace edgekern::model
