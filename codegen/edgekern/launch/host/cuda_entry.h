// The C++ side of a launch from Python on a GPU.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/tile/launch.h"
#include "packet.h"

namespace edgekern::launch {

struct Launch {
  int32_t count[3];
  int32_t gpu;
  cudaStream_t stream;
};

// Gives null on success. It `waits` for a kernel that prints, so that its lines come in order.
template <typename Run>
const Failure* run(const Launch& launch, size_t parameters, bool waits, const Run& body) {
  int before = 0;
  cudaError_t status = cudaGetDevice(&before);
  if (status == cudaSuccess && before != launch.gpu) status = cudaSetDevice(launch.gpu);
  if (status != cudaSuccess) return report(gpu::Failure{}, cudaGetErrorString(status));

  const int32_t* const count = launch.count;
  const gpu::Outcome outcome =
      body(gpu::Launch{{count[0], count[1], count[2]}, launch.stream, extents(launch, parameters)});
  if (waits) {
    auto capture = cudaStreamCaptureStatusNone;
    status = cudaStreamIsCapturing(launch.stream, &capture);
    if (status == cudaSuccess && !capture) status = cudaStreamSynchronize(launch.stream);
  }
  if (before != launch.gpu) cudaSetDevice(before);

  if (!outcome.ok()) return report(outcome.failure, outcome.error);
  return status == cudaSuccess ? nullptr : report(gpu::Failure{}, cudaGetErrorString(status));
}

}  // namespace edgekern::launch
