// Every x86-64 and AArch64 processor has vectors of 16 bytes, so one baseline version serves all
// paths. Only words get wider vectors.
#include "cpu/transpose.h"

#include "cpu/transpose_squares.h"
#include "cpu/tuned/transpose.h"

namespace edgekern::cpu {
namespace {

#if defined(__SSE2__) || defined(__ARM_NEON)
constexpr ptrdiff_t kVectorBytes = 16;
#else
constexpr ptrdiff_t kVectorBytes = 0;
#endif

#ifdef __OPTIMIZE_SIZE__
constexpr bool kOnlyWords = true;
#else
constexpr bool kOnlyWords = kVectorBytes == 0;
#endif

template <typename T>
void transpose_vectors(const Transposition& matrix) {
  transpose_squares<T, greater(1, kVectorBytes / sizeof(T))>(matrix);
}

}  // namespace

bool has_vector_transpose(ptrdiff_t element_size, ptrdiff_t side) {
  if (kOnlyWords && element_size != 4) return false;
  return element_size < kVectorBytes && side * element_size >= kVectorBytes;
}

void transpose(ptrdiff_t element_size, const Transposition& matrix) {
  if constexpr (!kOnlyWords) {
    if (element_size == 1) return transpose_vectors<uint8_t>(matrix);
    if (element_size == 2) return transpose_vectors<uint16_t>(matrix);
    if (element_size == 8) return transpose_vectors<uint64_t>(matrix);
  }
  if (!EDGEKERN_TUNED(transpose_wide)(matrix)) transpose_vectors<float>(matrix);
}

void transpose_words(const void* from, ptrdiff_t from_stride, void* to, ptrdiff_t to_stride,
                     ptrdiff_t rows, ptrdiff_t columns) {
  const Transposition matrix{from, from_stride, to, to_stride, rows, columns};
  if (has_vector_transpose(4, lesser(rows, columns))) return transpose(4, matrix);
  transpose_squares<float, 1>(matrix);
}

}  // namespace edgekern::cpu
