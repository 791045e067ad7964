#include "cpu/quantization.h"

#include <type_traits>

#include "cpu/checks.h"
#include "cpu/resources.h"

namespace edgekern::cpu {
namespace {

using Varying = std::optional<QuantParams>;

constexpr float kNoZero = 0;

// Walks a dense output in the order of its memory, with the inputs that broadcast to it.
class Lines {
 public:
  static constexpr int kInputs = 3;

  // The inputs have out's shape, which is not empty.
  Lines(const Tensor& out, const View* inputs) : out_(out), inputs_(inputs) {
    for (size_t place = static_cast<size_t>(out.dim()); place-- > 0;) {
      const ptrdiff_t dim = out.dim_order()[place];
      if (out.size(dim) == 1) continue;
      bool joins = depth_ > 0;
      for (int i = 0; joins && i < kInputs; ++i) {
        joins = inputs[i].stride(dim) == strides_[depth_ - 1][i] * sizes_[depth_ - 1];
      }
      if (joins) {
        sizes_[depth_ - 1] *= out.size(dim);
        continue;
      }
      for (int i = 0; i < kInputs; ++i) strides_[depth_][i] = inputs[i].stride(dim);
      sizes_[depth_++] = out.size(dim);
    }
  }

  // Calls visit(the inputs' runs, count, out's run) until the range of out's memory is covered.
  template <typename Visit>
  void for_each(Range range, const Visit& visit) const {
    ptrdiff_t indices[kMaxDim] = {};
    for (ptrdiff_t level = 0, rest = range.first; level < depth_; rest /= sizes_[level++]) {
      indices[level] = rest % sizes_[level];
    }
    const Run out{out_.dtype(), out_.mutable_data_ptr<char>(), 1};
    for (ptrdiff_t first = range.first; first < range.last;) {
      Run runs[kInputs];
      for (int i = 0; i < kInputs; ++i) {
        ptrdiff_t offset = 0;
        for (int level = 0; level < depth_; ++level) offset += indices[level] * strides_[level][i];
        const View& input = inputs_[i];
        runs[i] = {input.dtype(), input.data() + offset * input.element_size(), strides_[0][i]};
      }
      const ptrdiff_t count = lesser(sizes_[0] - indices[0], range.last - first);
      visit(runs, count, out.from(first));
      first += count;
      indices[0] = 0;
      for (int level = 1; level < depth_ && ++indices[level] == sizes_[level]; ++level) {
        indices[level] = 0;
      }
    }
  }

 private:
  const Tensor& out_;
  const View* inputs_;
  // Innermost first.
  int depth_ = 0;
  ptrdiff_t sizes_[kMaxDim] = {1};
  ptrdiff_t strides_[kMaxDim][kInputs] = {};
};

template <typename Visit>
void for_each_line(KernelContext& context, View (&&inputs)[Lines::kInputs], const Shape& shape,
                   const Tensor& out, const Visit& visit) {
  for (View& input : inputs) {
    EDGEKERN_CHECK(context, input.expand(shape), InvalidArgument, ,
                   "the tensors' sizes do not fit each other");
  }
  if (!resize_output(context, out, shape) || out.numel() == 0) return;
  const Lines lines(out, inputs);
  share_work(context, out.numel(), 1, [&](Range range) { lines.for_each(range, visit); });
}

std::optional<CodeRange> checked_range(KernelContext& context, const Codes& codes,
                                       const Tensor& out) {
  const ScalarType dtype = out.dtype();
  EDGEKERN_CHECK(context, dtype == codes.dtype && is_integer(dtype) && element_size(dtype) <= 4,
                 InvalidType, std::nullopt, "out must have the integer dtype that the call names");
  const int64_t count = int64_t{1} << (8 * element_size(dtype));
  const int64_t least = dtype == ScalarType::Byte || dtype == ScalarType::UInt16 ? 0 : -count / 2;
  EDGEKERN_CHECK(
      context,
      least <= codes.least && codes.least <= codes.greatest && codes.greatest < least + count,
      InvalidArgument, std::nullopt,
      "quant_min and quant_max must be in order, and within the dtype's range");
  return CodeRange{static_cast<int32_t>(codes.least), static_cast<int32_t>(codes.greatest),
                   codes.rounds_last};
}

template <typename T>
Run constant_run(ScalarType dtype, const T& value) {
  return {dtype, const_cast<T*>(&value), 0};
}

Run scale_of(const QuantizedTensor& x) { return constant_run(ScalarType::Double, x.scale); }
Run zero_of(const QuantizedTensor& x) { return constant_run(ScalarType::Long, x.zero); }

// The tensor's elements as `shape` arranges them.
View reshaped(const Tensor& tensor, const Shape& shape) {
  return {tensor.dtype(), tensor.const_data_ptr<char>(), shape};
}

Run line_of(const Tensor& tensor) { return {tensor.dtype(), tensor.mutable_data_ptr(), 1}; }

// These two call visit({input, scales, zero points}, count, out's run).
template <typename Visit>
void map_lines(KernelContext& context, const Tensor& input, const Varying& params,
               const Tensor& out, const Visit& visit) {
  if (!params) return;
  for_each_line(context, {input, params->scales, params->zeros}, input.sizes(), out, visit);
}

template <typename Visit>
void map_lines(KernelContext& context, const Tensor& input, const Uniform& params,
               const Tensor& out, const Visit& visit) {
  if (kForSize || input.dim_order() != out.dim_order()) {
    const View scale(ScalarType::Double, &params.scale, Shape()),
        zero(ScalarType::Long, &params.zero, Shape());
    return for_each_line(context, {input, scale, zero}, input.sizes(), out, visit);
  }
  EDGEKERN_CHECK_RESIZE(context, , out, input.sizes());
  share_work(context, out.numel(), 1, [&](Range part) {
    const Run runs[] = {line_of(input).from(part.first),
                        constant_run(ScalarType::Double, params.scale),
                        constant_run(ScalarType::Long, params.zero)};
    visit(runs, length(part), line_of(out).from(part.first));
  });
}

// Weights have a scale for each index of their first dimension, and often only a few elements to go
// with it. Returns false, and does nothing, for any other call.
[[maybe_unused]] bool dequantize_rows(KernelContext& context, const Tensor& input,
                                      const QuantParams& params, const Tensor& out) {
  const View &scales = params.scales, &zeros = params.zeros;
  if (input.dim() < 2 || input.numel() == 0 || !input.is_contiguous()) return false;
  const ptrdiff_t rows = input.size(0), width = input.numel() / rows;
  const auto is_per_row = [&](const View& view) {
    return view.rank() == input.dim() && view.size(0) == rows && view.shape().numel() == rows;
  };
  if (input.dim_order() != out.dim_order() || !is_per_row(scales) ||
      (zeros.rank() > 0 && !is_per_row(zeros)))
    return false;
  EDGEKERN_CHECK_RESIZE(context, true, out, input.sizes());
  share_work(context, rows, width, [&](Range part) {
    const auto run = [&](const View& view) {
      return Run{view.dtype(), view.data(), view.rank() > 0}.from(part.first);
    };
    dequantize_groups(line_of(input).from(part.first * width), run(scales), run(zeros),
                      length(part), width, line_of(out).from(part.first * width));
  });
  return true;
}

}  // namespace

std::optional<QuantParams> per_tensor(KernelContext& context, const Tensor& scale,
                                      const Tensor& zero) {
  EDGEKERN_CHECK(context, scale.numel() == 1 && zero.numel() == 1, InvalidArgument, std::nullopt,
                 "scale and zero_point must have one element each");
  return QuantParams{reshaped(scale, Shape()), reshaped(zero, Shape())};
}

std::optional<QuantParams> per_channel(KernelContext& context, const Tensor& input,
                                       const Tensor& scales, const std::optional<Tensor>& zeros,
                                       int64_t axis) {
  const ptrdiff_t dim = wrap_dim(axis, input.dim());
  EDGEKERN_CHECK(context, dim >= 0 && input.dim() > 0, InvalidArgument, std::nullopt,
                 "axis is out of range");
  EDGEKERN_CHECK(context,
                 scales.dim() > 0 && scales.size(0) == scales.numel() &&
                     (!zeros || zeros->numel() == scales.numel()),
                 InvalidArgument, std::nullopt,
                 "scales and zero_points must be vectors of one length");
  Shape shape{scales.numel()};
  while (shape.rank() < input.dim() - dim) shape.append(1);
  return QuantParams{reshaped(scales, shape),
                     zeros ? reshaped(*zeros, shape) : View(ScalarType::Float, &kNoZero, Shape())};
}

Shape token_shape(const Tensor& input) {
  Shape shape(input.sizes());
  return input.dim() > 0 ? shape.set(input.dim() - 1, 1) : shape;
}

std::optional<QuantParams> per_token(KernelContext& context, const Tensor& input,
                                     const Tensor& scales, const Tensor& zeros) {
  const Shape shape = token_shape(input);
  const auto fits = [&](const Tensor& x) {
    return x.numel() == shape.numel() && (x.dim() < 2 || broadcasts_to(x.sizes(), shape.sizes()));
  };
  EDGEKERN_CHECK(context, fits(scales) && fits(zeros), InvalidArgument, std::nullopt,
                 "scales and zero_points must have one element for each token");
  const auto view = [&](const Tensor& x) { return x.dim() < 2 ? reshaped(x, shape) : View(x); };
  return QuantParams{view(scales), view(zeros)};
}

template <typename Params>
void quantize(KernelContext& context, const Tensor& input, const Params& params, const Codes& codes,
              const Tensor& out) {
  const std::optional<CodeRange> range = checked_range(context, codes, out);
  if (!range) return;
  map_lines(context, input, params, out, [&](const Run* runs, ptrdiff_t count, Run to) {
    quantize_run(runs[0], runs[1], runs[2], count, *range, to);
  });
}

template <typename Params>
void dequantize(KernelContext& context, const Tensor& input, ScalarType dtype, const Params& params,
                std::optional<ScalarType> out_dtype, const Tensor& out) {
  EDGEKERN_CHECK(context, input.dtype() == dtype && out_dtype.value_or(out.dtype()) == out.dtype(),
                 InvalidType, , "input and out must have the dtypes that the call names");
  if constexpr (!kForSize && std::is_same_v<Params, Varying>) {
    if (params && dequantize_rows(context, input, *params, out)) return;
  }
  map_lines(context, input, params, out, [](const Run* runs, ptrdiff_t count, Run to) {
    dequantize_run(runs[0], runs[1], runs[2], count, to);
  });
}

template void quantize(KernelContext&, const Tensor&, const Uniform&, const Codes&, const Tensor&);
template void quantize(KernelContext&, const Tensor&, const Varying&, const Codes&, const Tensor&);
template void dequantize(KernelContext&, const Tensor&, ScalarType, const Uniform&,
                         std::optional<ScalarType>, const Tensor&);
template void dequantize(KernelContext&, const Tensor&, ScalarType, const Varying&,
                         std::optional<ScalarType>, const Tensor&);

void add_quantized(KernelContext& context, const QuantizedTensor& a, const QuantizedTensor& b,
                   const Codes& codes, const QuantizedTensor& out) {
  const std::optional<CodeRange> range = checked_range(context, codes, out.codes);
  if (!range) return;
  const auto add = [&](const Run* runs, ptrdiff_t count, Run to) {
    float sums[kRunChunk] = {}, terms[kRunChunk] = {};
    for (ptrdiff_t first = 0; first < count; first += kRunChunk) {
      const ptrdiff_t some = lesser(kRunChunk, count - first);
      dequantize_run(runs[0].from(first), scale_of(a), zero_of(a), some, run_of(sums));
      dequantize_run(runs[1].from(first), scale_of(b), zero_of(b), some, run_of(terms));
      // Over the whole buffer: at -O2, GCC uses vectors only for a loop whose length it knows.
      for (ptrdiff_t i = 0; i < kRunChunk; ++i) sums[i] += terms[i];
      quantize_run(run_of(sums), scale_of(out), zero_of(out), some, *range, to.from(first));
    }
  };
  const Shape shape = Shape(a.codes.sizes()).broadcast(b.codes.sizes());
  for_each_line(context, {a.codes, b.codes, b.codes}, shape, out.codes, add);
}

ptrdiff_t leading_offset(const View& view, ptrdiff_t rank, ptrdiff_t index) {
  ptrdiff_t offset = 0;
  for (ptrdiff_t dim = rank; dim-- > 0; index /= view.size(dim)) {
    offset += index % view.size(dim) * view.stride(dim);
  }
  return offset;
}

Run token_at(const View& view, ptrdiff_t index) {
  const ptrdiff_t last = view.rank() - 1;
  char* const start = view.data() + leading_offset(view, last, index) * view.element_size();
  return {view.dtype(), start, last < 0 ? 1 : view.stride(last)};
}

}  // namespace edgekern::cpu
