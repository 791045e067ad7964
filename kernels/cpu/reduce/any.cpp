#include "cpu/reduce/reducers.h"

namespace edgekern::cpu {
namespace {

using Word = uint64_t;
constexpr ptrdiff_t kWordSize = sizeof(Word);

Word load_word(const uint8_t* from) {
  Word word;
  __builtin_memcpy(&word, from, sizeof word);
  return word;
}

bool any_byte(const uint8_t* from, ptrdiff_t stride, ptrdiff_t count) {
  ptrdiff_t i = 0;
  if (stride == 1) {
    for (; i + 2 * kWordSize <= count; i += 2 * kWordSize) {
      if (load_word(from + i) | load_word(from + i + kWordSize)) return true;
    }
  }
  uint8_t bits = 0;
  for (; i < count; ++i) bits |= from[i * stride];
  return bits != 0;
}

// Leaves found[i] other than 0 if any byte of result i is.
void scan_bytes(const Band& band, uint8_t* found) {
  for (Block block(band, band.runs_along() ? PTRDIFF_MAX : kBlock); block.next();) {
    const Matrix<const uint8_t> bytes = block.matrix<const uint8_t>(kInput);
    ptrdiff_t i = 0;
    for (; bytes.row_stride == 1 && i + kWordSize <= band.width(); i += kWordSize) {
      Word bits = load_word(found + i);
      for (ptrdiff_t k = 0; k < block.length(); ++k) bits |= load_word(corner(bytes, i, k).data);
      __builtin_memcpy(found + i, &bits, sizeof bits);
    }
    for (; i < band.width(); ++i) {
      found[i] =
          found[i] || any_byte(corner(bytes, i, 0).data, bytes.column_stride, block.length());
    }
  }
}

void scan_numbers(const Band& band, uint8_t* found) {
  ptrdiff_t open = band.width();
  for (Block block(band); open > 0 && block.next();) {
    for (ptrdiff_t i = 0; i < band.width(); ++i) {
      if (found[i]) continue;
      const Run run = block.run(kInput, i);
      uint8_t truths[kBlock];
      convert_run(run.dtype, run.data, run.stride, ScalarType::Bool, truths, 1, run.count);
      found[i] = any_byte(truths, 1, run.count);
      open -= found[i];
    }
  }
}

}  // namespace

// In the order of memory. The first few elements often settle the matter.
bool any_element(const Tensor& self) {
  const ptrdiff_t count = self.numel();
  if (self.element_size() == 1) return any_byte(self.const_data_ptr<uint8_t>(), 1, count);
  constexpr ptrdiff_t kMost = 256;
  uint8_t truths[kMost];
  for (ptrdiff_t done = 0, some = 1; done < count; done += some, some = lesser(16 * some, kMost)) {
    some = lesser(some, count - done);
    convert_run(self.dtype(), element_at(self, done), 1, ScalarType::Bool, truths, 1, some);
    if (any_byte(truths, 1, some)) return true;
  }
  return false;
}

void any(const KernelContext& context, const Tensor& self, DimSet dims, const Tensor& out) {
  if (!kForSize && out.numel() == 1) {
    *out.mutable_data_ptr<uint8_t>() = any_element(self);
    return;
  }
  const auto scan = self.element_size() == 1 ? scan_bytes : scan_numbers;
  Reduction(self, dims).bind_results(kResult, out).for_each_band(context, [&](const Band& band) {
    uint8_t found[kBand] = {};
    scan(band, found);
    const Run results = band.run(kResult);
    for (ptrdiff_t i = 0; i < results.count; ++i) results.data[i * results.stride] = found[i] != 0;
  });
}

}  // namespace edgekern::cpu
