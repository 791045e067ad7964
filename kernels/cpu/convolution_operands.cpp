#include "cpu/convolution_operands.h"

namespace edgekern::cpu {
namespace {

constexpr int kLast = kSpatialAxes - 1;

// A number in row-major order, as an index on each axis and what is left over.
struct Point {
  Point(const Convolution& problem, Extent extent, ptrdiff_t number) : outer(number) {
    for (int i = kSpatialAxes; i-- > 0;) {
      const ptrdiff_t size = problem.axes[i].*extent;
      index[i] = outer % size;
      outer /= size;
    }
  }

  ptrdiff_t offset_in(const Volume& volume) const {
    ptrdiff_t offset = outer * volume.outer_stride;
    for (int i = 0; i < kSpatialAxes; ++i) offset += index[i] * volume.axis_strides[i];
    return offset;
  }

  ptrdiff_t outer, index[kSpatialAxes];
};

Piece locate_filter(const void* layout, ptrdiff_t row, ptrdiff_t k) {
  const auto& problem = *static_cast<const Convolution*>(layout);
  const Volume& weight = problem.weight;
  Point tap(problem, &ConvolutionAxis::kernel, k / problem.in_channels);
  tap.outer = row;
  const ptrdiff_t channel = k % problem.in_channels;
  return {PTRDIFF_MAX, problem.in_channels - channel,
          tap.offset_in(weight) + channel * weight.channel_stride, weight.outer_stride,
          weight.channel_stride};
}

// A piece is one tap's channels, along one row of outputs, up to a border of the input.
Piece locate_patch(const void* layout, ptrdiff_t k, ptrdiff_t position) {
  const auto& problem = *static_cast<const Convolution*>(layout);
  const Volume& input = problem.input;
  const ConvolutionAxis& row = problem.axes[kLast];
  const Point tap(problem, &ConvolutionAxis::kernel, k / problem.in_channels);
  const ptrdiff_t channel = k % problem.in_channels;
  Point point(problem, &ConvolutionAxis::output, position);
  Piece piece{problem.in_channels - channel,
              row.output - point.index[kLast],
              0,
              input.channel_stride,
              0,
              true};
  for (int i = 0; i < kSpatialAxes; ++i) {
    const ConvolutionAxis& axis = problem.axes[i];
    point.index[i] = point.index[i] * axis.stride - axis.padding + tap.index[i] * axis.dilation;
    if (point.index[i] >= axis.input || (point.index[i] < 0 && i < kLast)) return piece;
  }
  const ptrdiff_t x = point.index[kLast];
  piece.columns = lesser(piece.columns, divide_up((x < 0 ? 0 : row.input) - x, row.stride));
  if (x < 0) return piece;
  piece.is_padding = false;
  piece.offset = point.offset_in(input) + channel * input.channel_stride;
  piece.column_stride = lesser(row.stride, row.input) * input.axis_strides[kLast];
  return piece;
}

Piece locate_output(const void* layout, ptrdiff_t channel, ptrdiff_t position) {
  const auto& problem = *static_cast<const Convolution*>(layout);
  const Volume& output = problem.output;
  const Point point(problem, &ConvolutionAxis::output, position);
  return {PTRDIFF_MAX, problem.axes[kLast].output - point.index[kLast],
          point.offset_in(output) + channel * output.channel_stride, output.channel_stride,
          output.axis_strides[kLast]};
}

}  // namespace

Operand filters_of(const Convolution& problem) {
  return {{problem.weight.data}, problem.weight.group_stride, locate_filter, &problem};
}

Operand patches_of(const Convolution& problem) {
  return {{problem.input.data}, problem.input.group_stride, locate_patch, &problem};
}

Operand outputs_of(const Convolution& problem) {
  return {{problem.output.data}, problem.output.group_stride, locate_output, &problem};
}

}  // namespace edgekern::cpu
