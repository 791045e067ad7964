// Every x86-64 and AArch64 processor has vectors of 16 bytes, so one baseline version serves all
// paths. Only words get wider vectors. A build for size has just the baseline version for words.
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

constexpr bool kOnlyWords = kForSize || kVectorBytes == 0;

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
    if (EDGEKERN_TUNED(transpose_wide)(matrix)) return;
  }
  transpose_vectors<float>(matrix);
}

void transpose_words(const void* from, ptrdiff_t from_stride, void* to, ptrdiff_t to_stride,
                     ptrdiff_t rows, ptrdiff_t columns) {
  if (has_vector_transpose(4, lesser(rows, columns))) {
    return transpose(4, {from, from_stride, to, to_stride, rows, columns});
  }
  for (ptrdiff_t i = 0; i < rows; ++i) {
    for (ptrdiff_t j = 0; j < columns; ++j) {
      __builtin_memcpy(static_cast<float*>(to) + j * to_stride + i,
                       static_cast<const float*>(from) + i * from_stride + j, 4);
    }
  }
}

}  // namespace edgekern::cpu
