// The register tile: the innermost loop of every matrix product and convolution of a model.
#pragma once

#include <cstddef>
#include <type_traits>

#include "simd/memory.h"

#define EDGEKERN_UNROLL_TILE _Pragma("GCC unroll 32")
#define EDGEKERN_KEEP_LOOP _Pragma("GCC unroll 1")
// For the loop over a tile's terms. Helium's tiles are so small that counting them would show.
#if defined(EDGEKERN_SIMD_HELIUM) && !defined(EDGEKERN_FOR_SIZE)
#define EDGEKERN_UNROLL_TERMS _Pragma("GCC unroll 4")
#else
#define EDGEKERN_UNROLL_TERMS EDGEKERN_KEEP_LOOP
#endif

namespace edgekern::model {
inline namespace EDGEKERN_SIMD_ISA {

using simd::Floats;
using simd::kLanes;

constexpr ptrdiff_t lesser(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

constexpr int vectors_for(ptrdiff_t floats) {
  return static_cast<int>((floats + kLanes - 1) / kLanes);
}

template <int Count>
using Size = std::integral_constant<int, Count>;

// Cuts [0, Total) into pieces of Piece and a rest, and calls visit(first, Size<length>{}) for each.
template <ptrdiff_t Total, int Piece, typename Visit>
EDGEKERN_INLINE void for_each_piece(const Visit& visit) {
  if constexpr (Total >= Piece) {
    EDGEKERN_KEEP_LOOP
    for (ptrdiff_t first = 0; first + Piece <= Total; first += Piece) visit(first, Size<Piece>{});
  }
  if constexpr (Total % Piece != 0) visit(Total - Total % Piece, Size<Total % Piece>{});
}

// Rows x Vectors sums. They stay in registers if there are Vectors + 1 more to spare.
template <int Rows, int Vectors>
struct Tile {
  static constexpr int kWidth = Vectors * kLanes;

  Floats sums[Rows][Vectors];

  // Calls visit(sum, row, vector) for each, in the order of rows.
  template <typename Visit>
  EDGEKERN_INLINE void for_each(const Visit& visit) {
    EDGEKERN_UNROLL_TILE
    for (int row = 0; row < Rows; ++row) {
      EDGEKERN_UNROLL_TILE
      for (int vector = 0; vector < Vectors; ++vector) visit(sums[row][vector], row, vector);
    }
  }

  EDGEKERN_INLINE void clear() {
    for_each([](Floats& sum, int, int) EDGEKERN_INLINE_LAMBDA { sum = 0.0f; });
  }

  // Every row starts as the kWidth floats at `bias`.
  EDGEKERN_INLINE void start_at(const float* bias) {
    for_each([=](Floats& sum, int, int vector)
                 EDGEKERN_INLINE_LAMBDA { sum = Floats::load(bias + vector * kLanes); });
  }

  // Rows follow one another without gaps.
  EDGEKERN_INLINE void load(const float* from) {
    for_each([=](Floats& sum, int row, int vector) EDGEKERN_INLINE_LAMBDA {
      sum = Floats::load(from + row * kWidth + vector * kLanes);
    });
  }
  EDGEKERN_INLINE void store(float* to) {
    for_each([=](Floats& sum, int row, int vector)
                 EDGEKERN_INLINE_LAMBDA { sum.store(to + row * kWidth + vector * kLanes); });
  }

  // Adds factor(row) times the floats at `weights` to each row. Columns ends in the last vector.
  template <int Columns = kWidth, typename Factor>
  EDGEKERN_INLINE void add(const Factor& factor, const float* weights) {
    Floats line[Vectors];
    EDGEKERN_UNROLL_TILE
    for (int vector = 0; vector < Vectors; ++vector) {
      line[vector] = simd::load_some(weights + vector * kLanes, Columns - vector * kLanes);
    }
    EDGEKERN_UNROLL_TILE
    for (int row = 0; row < Rows; ++row) {
      const auto scale = factor(row);
      EDGEKERN_UNROLL_TILE
      for (int vector = 0; vector < Vectors; ++vector) {
        sums[row][vector] = fma(scale, line[vector], sums[row][vector]);
      }
    }
  }

  // For k in [0, depth): adds factor(row, k) times line k of a panel, whose lines lie `stride`
  // floats apart. Returns the line after the last.
  template <int Columns = kWidth, typename Factor>
  EDGEKERN_INLINE const float* accumulate(ptrdiff_t depth, const Factor& factor, const float* panel,
                                          ptrdiff_t stride = kWidth) {
    for (ptrdiff_t k = 0; k < depth; ++k, panel += stride) {
      add<Columns>([&](int row) EDGEKERN_INLINE_LAMBDA { return factor(row, k); }, panel);
    }
    return panel;
  }

  // Calls take(sum, row, column, count) for the vectors that hold the first Columns columns.
  // `count` is how many of its lanes do.
  template <int Columns = kWidth, typename Take>
  EDGEKERN_INLINE void finish(const Take& take) {
    for_each([&](Floats& sum, int row, int vector) EDGEKERN_INLINE_LAMBDA {
      const int column = vector * kLanes, rest = Columns - column;
      if (rest > 0) take(sum, row, column, rest < kLanes ? rest : kLanes);
    });
  }
};

}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model
