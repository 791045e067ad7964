// The multiply-add peak. Compile it for the processor it runs on (-march=native).
#pragma once

#include <algorithm>

#include "simd/vec.h"

// About `operations` floating-point operations on registers alone; returns the exact number.
inline double run_peak(double operations) {
  using edgekern::simd::Floats;
  using edgekern::simd::kLanes;
  // Enough independent chains to fill every multiply-add unit, and few enough for the registers.
  constexpr int kChains = kLanes == 4 ? 16 : 12;
  static volatile float opaque = 0.5f;

  const auto steps = static_cast<long>(operations / (2 * kChains * kLanes)) + 1;
  const Floats a = opaque, b = opaque;
  Floats chains[kChains];
  EDGEKERN_UNROLL
  for (int i = 0; i < kChains; ++i) chains[i] = opaque;
  for (long step = 0; step < steps; ++step) {
    EDGEKERN_UNROLL
    for (int i = 0; i < kChains; ++i) chains[i] = fma(chains[i], a, b);
  }
  Floats total = 0.0f;
  EDGEKERN_UNROLL
  for (int i = 0; i < kChains; ++i) total += chains[i];
  opaque = std::min(0.5f, reduce_sum(total));
  return 2.0 * kChains * kLanes * static_cast<double>(steps);
}
