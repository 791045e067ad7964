// Launches a kernel's grid from the host.
#pragma once

#include "cuda/tile/launch.h"
#include "cuda/tile/program.h"

namespace edgekern::gpu {

struct BlockSize {
  unsigned threads;
  int shared_bytes;
};

inline Outcome outcome_of(cudaError_t status, const Failure& failure = {}) {
  if (status == cudaSuccess) return {failure};
  // The caller gets the error, so the next user of CUDA must not.
  cudaGetLastError();
  return {{}, cudaGetErrorString(status)};
}

template <int kExtents, typename... Parameters>
cudaError_t enqueue(const Launch& launch, FailureRecord* record,
                    void (*kernel)(Grid<kExtents>, Parameters...), BlockSize block,
                    Parameters... arguments) {
  constexpr int kSharedWithoutAsking = 48 * 1024;
  constexpr int64_t kLongest = 65535;
  const int32_t* count = launch.count;
  if (count[0] == 0) return cudaSuccess;
  const void* function = reinterpret_cast<const void*>(kernel);
  cudaError_t status = cudaSuccess;
  if (block.shared_bytes > kSharedWithoutAsking) {
    status = cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                  block.shared_bytes);
  }
  Grid<kExtents> grid = {{}, {count[0], count[1], count[2]}, record, {}};
  for (int i = 0; i < kExtents; ++i) grid.extents[i] = launch.extents[i];
  void* pointers[] = {&grid, &arguments...};
  const auto part = [](int64_t left) { return unsigned(left < kLongest ? left : kLongest); };
  for (int64_t z = 0; z < count[2] && status == cudaSuccess; z += kLongest) {
    for (int64_t y = 0; y < count[1] && status == cudaSuccess; y += kLongest) {
      grid.first[1] = static_cast<int32_t>(y), grid.first[2] = static_cast<int32_t>(z);
      status = cudaLaunchKernel(function, dim3(count[0], part(count[1] - y), part(count[2] - z)),
                                dim3(block.threads), pointers, block.shared_bytes,
                                static_cast<cudaStream_t>(launch.stream));
    }
  }
  return status;
}

template <typename Kernel, typename... Parameters>
Outcome run(const Launch& launch, Kernel kernel, BlockSize block, Parameters... arguments) {
  return outcome_of(enqueue(launch, nullptr, kernel, block, arguments...));
}

// For a kernel that can fail. While a graph is being captured, there is nothing to wait for.
template <typename Kernel, typename... Parameters>
Outcome run_and_wait(const Launch& launch, Kernel kernel, BlockSize block,
                     Parameters... arguments) {
  const auto stream = static_cast<cudaStream_t>(launch.stream);
  cudaStreamCaptureStatus capture;
  cudaError_t status = cudaStreamIsCapturing(stream, &capture);
  if (status != cudaSuccess) return outcome_of(status);
  if (capture != cudaStreamCaptureStatusNone) return run(launch, kernel, block, arguments...);

  FailureRecord* record;
  status = cudaMallocAsync(reinterpret_cast<void**>(&record), sizeof *record, stream);
  if (status != cudaSuccess) return outcome_of(status);
  Failure failure = {};
  status = cudaMemsetAsync(record, 0, sizeof *record, stream);
  if (status == cudaSuccess) status = enqueue(launch, record, kernel, block, arguments...);
  if (status == cudaSuccess) {
    status =
        cudaMemcpyAsync(&failure, &record->failure, sizeof failure, cudaMemcpyDeviceToHost, stream);
  }
  cudaFreeAsync(record, stream);
  if (status == cudaSuccess) status = cudaStreamSynchronize(stream);
  return outcome_of(status, failure);
}

}  // namespace edgekern::gpu
