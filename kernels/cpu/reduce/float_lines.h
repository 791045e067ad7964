// Hands a band's input to cpu/tuned/folds.h.
#pragma once

#include "cpu/reduce/reduction.h"
#include "cpu/tuned/folds.h"

namespace edgekern::cpu {

// Whether a float holds every value of a dtype.
constexpr bool fits_float(ScalarType dtype) {
  return dtype == ScalarType::Float || (is_real(dtype) && element_size(dtype) <= 2);
}

// A cursor like Block, over an input that fits_float. Float is read where it lies, and the others
// through a buffer, which may hold only some of the band's results at a time.
class FloatLines {
 public:
  explicit FloatLines(const Band& band);

  // No lane adds up more than 256 floats, so the error of a sum does not grow with its length.
  static ptrdiff_t longest_in_place() { return active_isa() == Isa::generic ? 256 : 1024; }

  bool next();

  const Lines& lines() const { return lines_; }
  // The result that the first line belongs to.
  ptrdiff_t first() const { return first_; }
  const Block& block() const { return block_; }

 private:
  static constexpr ptrdiff_t kBuffered = 512;

  static ptrdiff_t longest_block(const Band& band);
  void convert();

  const Band& band_;
  Block block_;
  ptrdiff_t first_;
  Lines lines_{};
  alignas(16) float buffer_[kBuffered];
};

}  // namespace edgekern::cpu
