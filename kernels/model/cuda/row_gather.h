// Rows of a table in pinned memory, chosen by indices that only the device knows.
#pragma once

#include "model/cuda/step.h"

namespace edgekern::model {

// Sizes are in bytes. A row whose index is out of range becomes zeros.
struct RowGather {
  char* to;
  const char* table;
  size_t rows, row_stride, row_bytes;
  const void* indices;
  size_t index_bytes, count;
  Fault fault;
};

#ifdef __CUDACC__

template <typename Unit>
static __global__ void gather_units(const RowGather gather) {
  const size_t units = gather.row_bytes / sizeof(Unit);
  for (size_t i = blockIdx.x; i < gather.count; i += gridDim.x) {
    const int64_t row = gather.index_bytes == 4 ? static_cast<const int32_t*>(gather.indices)[i]
                                                : static_cast<const int64_t*>(gather.indices)[i];
    const bool is_inside = static_cast<uint64_t>(row) < gather.rows;
    if (!is_inside && threadIdx.x == 0) gather.fault.raise();
    const char* const from = gather.table + (is_inside ? row : 0) * gather.row_stride;
    Unit* const to = reinterpret_cast<Unit*>(gather.to) + i * units;
    for (size_t j = threadIdx.x; j < units; j += blockDim.x) {
      to[j] = is_inside ? reinterpret_cast<const Unit*>(from)[j] : Unit{};
    }
  }
}

static cudaError_t launch_row_gather(const RowGather& gather, cudaStream_t stream) {
  // Enough to keep the bus busy, and few enough to leave room for the steps that run meanwhile.
  constexpr size_t kMostBlocks = 128, kThreads = 128;
  const auto blocks =
      static_cast<unsigned>(gather.count < kMostBlocks ? gather.count : kMostBlocks);
  const uintptr_t bits = reinterpret_cast<uintptr_t>(gather.to) |
                         reinterpret_cast<uintptr_t>(gather.table) | gather.row_stride |
                         gather.row_bytes;
  const auto kernel = bits % 16 == 0  ? gather_units<uint4>
                      : bits % 4 == 0 ? gather_units<uint32_t>
                                      : gather_units<uint8_t>;
  kernel<<<blocks, kThreads, 0, stream>>>(gather);
  return cudaGetLastError();
}

#endif

}  // namespace edgekern::model
