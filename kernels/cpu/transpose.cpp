// Squares of four by four fit the vectors that every x86-64 and AArch64 processor has, so one
// baseline version serves all paths.
#include "cpu/transpose.h"

#include "cpu/basics.h"
#include "simd/shuffle.h"

namespace edgekern::cpu {
namespace {

using simd::Vec;

#if defined(__SSE2__) || defined(__ARM_NEON)
constexpr int kSide = 4;
#else
constexpr int kSide = 1;
#endif
// So many words fill a cache line, which is then written at one go.
constexpr ptrdiff_t kBand = 16;

template <int Side>
EDGEKERN_INLINE void transpose_square(const float* from, ptrdiff_t from_stride, float* to,
                                      ptrdiff_t to_stride) {
  using Row = Vec<float, Side>;
  Row rows[Side];
  EDGEKERN_UNROLL
  for (int i = 0; i < Side; ++i) rows[i] = Row::load(from + i * from_stride);
  if constexpr (Side == 4) {
    EDGEKERN_UNROLL
    for (int round = 0; round < 2; ++round) {
      const Row a = rows[0], b = rows[1], c = rows[2], d = rows[3];
      rows[0] = simd::interleave<0>(a, c);
      rows[1] = simd::interleave<1>(a, c);
      rows[2] = simd::interleave<0>(b, d);
      rows[3] = simd::interleave<1>(b, d);
    }
  }
  EDGEKERN_UNROLL
  for (int i = 0; i < Side; ++i) rows[i].store(to + i * to_stride);
}

template <int Side>
void transpose_part(const float* from, ptrdiff_t from_stride, float* to, ptrdiff_t to_stride,
                    Range rows, Range columns) {
  for (ptrdiff_t band = rows.first; band < rows.last; band += kBand) {
    const ptrdiff_t band_end = lesser(band + kBand, rows.last);
    for (ptrdiff_t j = columns.first; j < columns.last; j += Side) {
      for (ptrdiff_t i = band; i < band_end; i += Side) {
        transpose_square<Side>(from + i * from_stride + j, from_stride, to + j * to_stride + i,
                               to_stride);
      }
    }
  }
}

}  // namespace

// Vec moves bytes, so treating the words as floats changes no bits and breaks no aliasing rule.
void transpose_words(const void* from, ptrdiff_t from_stride, void* to, ptrdiff_t to_stride,
                     ptrdiff_t rows, ptrdiff_t columns) {
  const auto* const in = static_cast<const float*>(from);
  auto* const out = static_cast<float*>(to);
  const ptrdiff_t whole_rows = rows / kSide * kSide;
  const ptrdiff_t whole_columns = columns / kSide * kSide;
  transpose_part<kSide>(in, from_stride, out, to_stride, {0, whole_rows}, {0, whole_columns});
  transpose_part<1>(in, from_stride, out, to_stride, {0, whole_rows}, {whole_columns, columns});
  transpose_part<1>(in, from_stride, out, to_stride, {whole_rows, rows}, {0, columns});
}

}  // namespace edgekern::cpu
