// The few neighbouring elements that one thread reads, computes and writes together.
#pragma once

#include "cuda/scalar.h"
#include "model/cuda/step.h"

namespace edgekern::model::device {

using namespace ::edgekern::gpu;

constexpr __host__ __device__ int parts_of(int count, int size) {
  return (count + size - 1) / size;
}

constexpr __host__ __device__ int lesser(int a, int b) { return a < b ? a : b; }

template <typename T, int N>
struct Lanes {
  T values[N];

  EDGEKERN_DEVICE T& operator[](int lane) { return values[lane]; }
  EDGEKERN_DEVICE const T& operator[](int lane) const { return values[lane]; }

  EDGEKERN_DEVICE void operator+=(const Lanes& other) {
#pragma unroll
    for (int lane = 0; lane < N; ++lane) values[lane] += other[lane];
  }
};

template <typename T, int N>
EDGEKERN_DEVICE Lanes<T, N> filled(T value) {
  Lanes<T, N> lanes;
#pragma unroll
  for (int lane = 0; lane < N; ++lane) lanes[lane] = value;
  return lanes;
}

// The address must be aligned as load_packed asks, here and in write_packed.
template <typename Format, int N>
EDGEKERN_DEVICE Lanes<Held<Format>, N> read_packed(const void* address) {
  Lanes<Held<Format>, N> lanes;
  load_packed<Format, N>(address, lanes.values);
  return lanes;
}

template <typename Format, int N>
EDGEKERN_DEVICE void write_packed(void* address, const Lanes<Held<Format>, N>& lanes) {
  store_packed<Format, N>(address, lanes.values);
}

template <typename Format, int N, int kStep>
EDGEKERN_DEVICE Lanes<Held<Format>, N> read_strided(const void* address) {
  Lanes<Held<Format>, N> lanes;
#pragma unroll
  for (int lane = 0; lane < N; ++lane) {
    lanes[lane] = load<Format>(static_cast<const Stored<Format>*>(address) + lane * kStep);
  }
  return lanes;
}

template <typename Format, int N, int kStep>
EDGEKERN_DEVICE void write_strided(void* address, const Lanes<Held<Format>, N>& lanes) {
#pragma unroll
  for (int lane = 0; lane < N; ++lane) {
    store<Format>(static_cast<Stored<Format>*>(address) + lane * kStep, lanes[lane]);
  }
}

// An index that is out of range gives way to 0. It is a fault, unless the thread is only padding.
EDGEKERN_DEVICE int checked(int64_t index, int limit, const Fault& fault, bool is_live = true) {
  if (static_cast<uint64_t>(index) < static_cast<uint64_t>(limit)) return static_cast<int>(index);
  if (is_live) fault.raise();
  return 0;
}

}  // namespace edgekern::model::device
