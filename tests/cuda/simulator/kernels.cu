// Kernels that work, and the same kernels with a fault when `faulty` is set.
#include <cuda_pipeline.h>

#include <cassert>
#include <cstdio>

#define KERNEL extern "C" __global__ void

KERNEL copy(const int* from, int* to, int stride) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  to[i] = from[i * stride];
}

KERNEL wide_load(int* data, int faulty) {
  data[0] = *reinterpret_cast<long long*>(data + 2 + faulty) >> 1;
}

KERNEL past_the_end(int* data, int faulty) { data[threadIdx.x + faulty] = 1; }

KERNEL past_shared(int* data, int faulty) {
  __shared__ int tile[64];
  tile[threadIdx.x + faulty] = 1;
  __syncthreads();
  data[threadIdx.x] = tile[63 - threadIdx.x];
}

KERNEL read_after_write(int* data, int faulty) {
  __shared__ int tile[64];
  tile[threadIdx.x] = data[threadIdx.x];
  if (faulty)
    __syncwarp();
  else
    __syncthreads();
  data[threadIdx.x] = tile[63 - threadIdx.x];
}

KERNEL write_after_read(int* data, int faulty) {
  __shared__ int total;
  for (int round = 0; round < 2; ++round) {
    if (threadIdx.x == 63) total = round;
    __syncthreads();
    data[threadIdx.x] += total;
    if (!faulty) __syncthreads();
  }
}

KERNEL within_a_warp(int* data, int faulty) {
  __shared__ int tile[64];
  tile[threadIdx.x] = data[threadIdx.x];
  if (!faulty) __syncwarp();
  data[threadIdx.x] = tile[threadIdx.x ^ 1];
}

KERNEL global_race(int* data, int faulty) {
  const int value = data[63 - threadIdx.x];
  if (!faulty) __syncthreads();
  data[threadIdx.x] = value;
}

KERNEL early_use(int* data, int faulty) {
  __shared__ int tile[2][64];
  for (int stage = 0; stage < 2; ++stage) {
    __pipeline_memcpy_async(&tile[stage][threadIdx.x], data + threadIdx.x, 4);
    __pipeline_commit();
  }
  __pipeline_wait_prior(1);
  __syncthreads();
  data[threadIdx.x] = tile[faulty][63 - threadIdx.x];
}

KERNEL absent_lanes(int* data, int faulty) {
  if (threadIdx.x % 32 < 16)
    data[threadIdx.x] = __shfl_xor_sync(faulty ? ~0u : 0xffff, threadIdx.x, 1);
  __syncthreads();
}

KERNEL two_barriers(int* data, int faulty) {
  if (threadIdx.x < 16 && faulty) {
    asm volatile("bar.sync 0;");
    data[threadIdx.x] = 1;
  } else {
    data[threadIdx.x] = 2;
    asm volatile("barrier.sync.aligned 0;");
  }
}

KERNEL stale_cache(int* data, int faulty) {
  data[1] = 5;
  __syncthreads();
  data[2] = __ldg(data + faulty);
}

KERNEL asserts(int*, int faulty) { assert(!faulty); }

KERNEL traps(int*, int faulty) {
  if (faulty) __trap();
}

KERNEL fresh_shared(int* data, int index) {
  extern __shared__ int dynamic[];
  data[0] = dynamic[index];
}

KERNEL banks(int* data, int stride) {
  __shared__ int tile[32 * 33];
  tile[threadIdx.x * stride] = 1;
  __syncthreads();
  data[threadIdx.x] = tile[0];
}

// Each lane leaves the loop at its own time, and all must meet again for the shuffles and votes.
KERNEL diverge(int* data) {
  int steps = 0;
  for (int n = threadIdx.x + 1; n != 1; ++steps) n = n % 2 ? 3 * n + 1 : n / 2;
  int* row = data + 6 * threadIdx.x;
  row[0] = steps;
  row[1] = __shfl_up_sync(~0u, steps, 3, 8);
  row[2] = __shfl_down_sync(~0u, steps, 5);
  row[3] = __ballot_sync(~0u, steps % 2);
  row[4] = __reduce_max_sync(~0u, steps);
  row[5] = __syncthreads_count(steps > 20);
}

KERNEL take_turns(int* data) {
  while (atomicCAS(data, 0, 1)) continue;
  __threadfence();
  *static_cast<volatile int*>(data + 1) += threadIdx.x;
  __threadfence();
  atomicExch(data, 0);
}

__constant__ int primes[] = {2, 3, 5, 7};
KERNEL prints(int index) { printf("%d %5.2f %s %lld%%\n", primes[index], 1.5f, "text", 1ll << 40); }

extern "C" int launch_from_host() {
  prints<<<1, 1>>>(2);
  return cudaDeviceSynchronize();
}

extern "C" int launch_with_shared(int bytes) {
  fresh_shared<<<1, 1, bytes>>>(nullptr, 0);
  return cudaGetLastError();
}
