#include "cpu/quantized_matrix.h"

#include "cpu/resources.h"

namespace edgekern::cpu {

QuantizedMatrix::Plane QuantizedMatrix::Plane::of(const Tensor& tensor) {
  const View view(tensor);
  return {{view.dtype(), view.data(), view.rank() == 2 ? view.stride(1) : 0}, view.stride(0)};
}

Run QuantizedMatrix::Plane::row(ptrdiff_t index) const {
  return {run.dtype, Run{run.dtype, run.data, row_stride}.from(index).data, run.stride};
}

std::optional<QuantizedMatrix> QuantizedMatrix::of(KernelContext& context, int bits,
                                                   const Tensor& codes, const Tensor& scales,
                                                   const std::optional<Tensor>& zeros) {
  EDGEKERN_CHECK(context, codes.dim() == 2 && codes.size(1) <= INT32_MAX / (8 / bits),
                 InvalidArgument, std::nullopt, "weight must be a matrix");
  const ptrdiff_t groups = scales.dim() == 2 ? scales.size(1) : 1;
  const auto fits = [&](const Tensor& x) {
    return (x.dim() == 1 || x.dim() == 2) && x.size(0) == codes.size(0) &&
           (x.dim() == 2 ? x.size(1) : 1) == groups;
  };
  EDGEKERN_CHECK(context, groups > 0 && fits(scales) && (!zeros || fits(*zeros)), InvalidArgument,
                 std::nullopt, "scales and zero points must be [rows] or [rows, groups]");
  static constexpr float kNoZero = 0;
  QuantizedMatrix matrix;
  matrix.codes_ = Plane::of(codes);
  matrix.scales_ = Plane::of(scales);
  matrix.zeros_ =
      zeros ? Plane::of(*zeros) : Plane{{ScalarType::Float, const_cast<float*>(&kNoZero), 0}, 0};
  matrix.rows_ = codes.size(0);
  matrix.columns_ = codes.size(1) * (8 / bits);
  matrix.groups_ = groups;
  matrix.group_ = divide_up(matrix.columns_, groups);
  matrix.bits_ = bits;
  return matrix;
}

// Codes are stored with half their range added. Of a byte's two 4-bit codes the high one comes
// first, but of its four 2-bit codes the low one.
void QuantizedMatrix::unpack(Run packed, ptrdiff_t first, ptrdiff_t count, int8_t* to) const {
  const auto* const bytes = static_cast<const uint8_t*>(packed.data);
  if (bits_ == 4) {
    for (ptrdiff_t i = first / 2; i < divide_up(first + count, 2); ++i) {
      const int byte = bytes[i * packed.stride];
      *to++ = static_cast<int8_t>((byte >> 4) - 8);
      *to++ = static_cast<int8_t>((byte & 15) - 8);
    }
    return;
  }
  for (ptrdiff_t i = first / 4; i < divide_up(first + count, 4); ++i) {
    const int byte = bytes[i * packed.stride];
    *to++ = static_cast<int8_t>((byte & 3) - 2);
    *to++ = static_cast<int8_t>((byte >> 2 & 3) - 2);
    *to++ = static_cast<int8_t>((byte >> 4 & 3) - 2);
    *to++ = static_cast<int8_t>((byte >> 6) - 2);
  }
}

void QuantizedMatrix::read(ptrdiff_t row, Range columns, Run to) const {
  const Run codes = codes_.row(row), scales = scales_.row(row), zeros = zeros_.row(row);
  // Room for the rest of the first byte and of the last.
  int8_t unpacked[kRunChunk + 8];
  for (ptrdiff_t first = columns.first, group = first / group_; first < columns.last;) {
    const ptrdiff_t in_group = group_ - (first - group * group_);
    ptrdiff_t count = lesser(in_group, columns.last - first);
    const Run target = to.from(first - columns.first);
    if (!kForSize && bits_ == 8 && count == group_ && groups_ > 1) {
      const ptrdiff_t whole = (columns.last - first) / group_;
      dequantize_groups(codes.from(first), scales.from(group), zeros.from(group), whole, group_,
                        target);
      first += whole * group_, group += whole;
      continue;
    }
    Run source{ScalarType::Char, unpacked + (first & (8 / bits_ - 1)), 1};
    if (bits_ == 8) {
      source = codes.from(first);
    } else {
      unpack(codes, first, count = lesser(count, kRunChunk), unpacked);
    }
    dequantize_run(source, scales.only(group), zeros.only(group), count, target);
    first += count;
    group += count == in_group;
  }
}

void quantized_embedding(KernelContext& context, const QuantizedMatrix& weight,
                         const Tensor& indices, const Tensor& out) {
  EDGEKERN_CHECK(context, weight.has_whole_groups(), InvalidArgument, ,
                 "the number of groups must divide the length of a row");
  const auto row_at = [&](ptrdiff_t offset) -> int64_t {
    if (indices.dtype() == ScalarType::Int) return indices.const_data_ptr<int32_t>()[offset];
    return indices.const_data_ptr<int64_t>()[offset];
  };
  for (ptrdiff_t i = 0; i < indices.numel(); ++i) {
    EDGEKERN_CHECK(context, row_at(i) >= 0 && row_at(i) < weight.rows(), InvalidArgument, ,
                   "an index is out of range");
  }
  if (!resize_output(context, out, Shape(indices.sizes()).append(weight.columns()))) return;
  if (out.numel() == 0) return;
  const View places(indices), results(out);
  share_work(context, indices.numel(), weight.columns(), [&](Range range) {
    for (ptrdiff_t i = range.first; i < range.last; ++i) {
      const auto row = static_cast<ptrdiff_t>(row_at(leading_offset(places, places.rank(), i)));
      weight.read(row, {0, weight.columns()}, token_at(results, i));
    }
  });
}

}  // namespace edgekern::cpu
