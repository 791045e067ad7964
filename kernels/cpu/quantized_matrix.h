// A matrix of 8-, 4- or 2-bit codes, with a scale and a zero point for each group in a row.
#pragma once

#include "cpu/quantization.h"

namespace edgekern::cpu {

class QuantizedMatrix {
 public:
  // Fails the call, and gives nothing, if the shapes do not fit. `scales` is [rows] or
  // [rows, groups]. The last group may be shorter than the others.
  static std::optional<QuantizedMatrix> of(KernelContext& context, int bits, const Tensor& codes,
                                           const Tensor& scales,
                                           const std::optional<Tensor>& zeros);

  ptrdiff_t rows() const { return rows_; }
  ptrdiff_t columns() const { return columns_; }
  bool has_whole_groups() const { return group_ * groups_ == columns_; }

  void read(ptrdiff_t row, Range columns, Run to) const;

 private:
  struct Plane {
    // The first row.
    Run run;
    ptrdiff_t row_stride;

    static Plane of(const Tensor& tensor);
    Run row(ptrdiff_t index) const;
  };

  void unpack(Run packed, ptrdiff_t first, ptrdiff_t count, int8_t* to) const;

  Plane codes_, scales_, zeros_;
  ptrdiff_t rows_, columns_, groups_, group_;
  int bits_;
};

// out[..., :] = weight[indices[...], :]. Resizes `out`, or fails the call.
void quantized_embedding(KernelContext& context, const QuantizedMatrix& weight,
                         const Tensor& indices, const Tensor& out);

// out = input * weight, or with the weight transposed. Resizes `out`, or fails the call.
void mixed_product(KernelContext& context, const Tensor& input, const QuantizedMatrix& weight,
                   bool is_transposed, const Tensor& out);

}  // namespace edgekern::cpu
