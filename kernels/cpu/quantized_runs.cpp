#include "cpu/quantized_runs.h"

#include "cpu/convert.h"

namespace edgekern::cpu {
namespace {

// The usual dtypes are read here, since a line may be only a few elements long.
double first_of(const Run& run) {
  if (run.dtype == ScalarType::Float) return *static_cast<const float*>(run.data);
  if (run.dtype == ScalarType::Double) return *static_cast<const double*>(run.data);
  if (run.dtype == ScalarType::Long) return static_cast<double>(*static_cast<int64_t*>(run.data));
  float value;
  read_run(run.dtype, run.data, 1, 1, &value);
  return value;
}

// The run's own memory if it is a line of floats, and otherwise a copy in `buffer`.
const float* as_floats(Run run, ptrdiff_t count, float* buffer) {
  if (run.is_line_of(ScalarType::Float)) return static_cast<const float*>(run.data);
  read_run(run.dtype, run.data, run.stride, count, buffer);
  return buffer;
}

CodeFormat format_of(const Run& codes) {
  if (codes.is_line_of(ScalarType::Char)) return CodeFormat::signed_bytes;
  return codes.is_line_of(ScalarType::Byte) ? CodeFormat::unsigned_bytes : CodeFormat::floats;
}

// Calls step(first, count, affine) on chunks of a run, or once if nothing needs a buffer.
template <typename Step>
void for_each_chunk(const Run& scales, const Run& zeros, ptrdiff_t count, bool inverts,
                    bool needs_buffers, const Step& step) {
  float factors[kRunChunk], shifts[kRunChunk];
  const Affine affine{factors, shifts, scales.stride != 0 || zeros.stride != 0};
  if (!affine.is_per_element) {
    factors[0] = static_cast<float>(inverts ? 1 / first_of(scales) : first_of(scales));
    shifts[0] = static_cast<float>(first_of(zeros));
  }
  const ptrdiff_t chunk = needs_buffers || affine.is_per_element ? kRunChunk : count;
  for (ptrdiff_t first = 0; first < count; first += chunk) {
    const ptrdiff_t some = lesser(chunk, count - first);
    if (affine.is_per_element) {
      read_run(scales.dtype, scales.from(first).data, scales.stride, some, factors);
      read_run(zeros.dtype, zeros.from(first).data, zeros.stride, some, shifts);
      for (ptrdiff_t i = 0; inverts && i < some; ++i) factors[i] = 1 / factors[i];
    }
    step(first, some, affine);
  }
}

}  // namespace

void quantize_run(const Run& values, const Run& scales, const Run& zeros, ptrdiff_t count,
                  const CodeRange& range, const Run& codes) {
  const auto step = [&](ptrdiff_t first, ptrdiff_t some, const Affine& affine) {
    float buffer[kRunChunk];
    EDGEKERN_TUNED(quantize_line)(as_floats(values.from(first), some, buffer), some, affine, range,
                                  element_size(codes.dtype), codes.from(first).data);
  };
  for_each_chunk(scales, zeros, count, true, !values.is_line_of(ScalarType::Float), step);
}

void dequantize_run(const Run& codes, const Run& scales, const Run& zeros, ptrdiff_t count,
                    const Run& values) {
  const CodeFormat format = format_of(codes);
  const bool widens = format == CodeFormat::floats, narrows = !values.is_line_of(ScalarType::Float);
  const auto step = [&](ptrdiff_t first, ptrdiff_t some, const Affine& affine) {
    float wide[kRunChunk], results[kRunChunk];
    const Run source = codes.from(first), target = values.from(first);
    EDGEKERN_TUNED(dequantize_line)(format, widens ? as_floats(source, some, wide) : source.data,
                                    some, affine,
                                    narrows ? results : static_cast<float*>(target.data));
    if (narrows) write_run(target.dtype, target.data, target.stride, some, results);
  };
  for_each_chunk(scales, zeros, count, false, widens || narrows, step);
}

void dequantize_groups(Run codes, Run scales, Run zeros, ptrdiff_t groups, ptrdiff_t length,
                       Run values) {
  const CodeFormat format = format_of(codes);
  if (kForSize || format == CodeFormat::floats || !values.is_line_of(ScalarType::Float)) {
    for (ptrdiff_t i = 0; i < groups; ++i) {
      dequantize_run(codes.from(i * length), scales.only(i), zeros.only(i), length,
                     values.from(i * length));
    }
    return;
  }
  for (ptrdiff_t first = 0; first < groups; first += kRunChunk) {
    const ptrdiff_t some = lesser(kRunChunk, groups - first);
    float factors[kRunChunk], shifts[kRunChunk];
    const Affine affine{as_floats(scales.from(first), some, factors),
                        as_floats(zeros.from(first), some, shifts), false};
    EDGEKERN_TUNED(dequantize_groups)(format, codes.from(first * length).data, some, length, affine,
                                      static_cast<float*>(values.data) + first * length);
  }
}

Extremes extremes_of(Run values, ptrdiff_t count) {
  Extremes extremes;
  float buffer[kRunChunk];
  const ptrdiff_t chunk = values.is_line_of(ScalarType::Float) ? count : kRunChunk;
  for (ptrdiff_t first = 0; first < count; first += chunk) {
    const ptrdiff_t some = lesser(chunk, count - first);
    EDGEKERN_TUNED(widen_extremes)(as_floats(values.from(first), some, buffer), some, extremes);
  }
  return extremes;
}

}  // namespace edgekern::cpu
