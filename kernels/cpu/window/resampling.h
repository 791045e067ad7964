// The work of the resampling operators, for arguments that were checked and an `out` that has its
// final shape. Tensors are [image, channel, height, width], in any dim orders. As in PyTorch,
// interpolation has its coordinates in double precision only for Double images.
#pragma once

#include "edgekern/context.h"
#include "edgekern/tensor.h"

namespace edgekern::cpu {

struct Resize {
  // Output pixels for each input pixel. One that is not positive is derived from the sizes.
  double height_scale, width_scale;
  bool align_corners;
};

void resize_nearest(const KernelContext& context, const Tensor& self, const Resize& resize,
                    const Tensor& out);
void resize_bilinear(const KernelContext& context, const Tensor& self, const Resize& resize,
                     const Tensor& out);
// Bilinear, with a filter that widens as the image shrinks.
void resize_antialiased(const KernelContext& context, const Tensor& self, const Resize& resize,
                        const Tensor& out);

// In PyTorch's numbering.
enum class Interpolation { bilinear, nearest, bicubic };
enum class GridPadding { zeros, border, reflection };

struct GridSampling {
  Interpolation interpolation;
  GridPadding padding;
  bool align_corners;
};

// `grid` is [image, height, width, 2], and holds x and y from -1 to 1.
void sample_grid(const KernelContext& context, const Tensor& self, const Tensor& grid,
                 const GridSampling& sampling, const Tensor& out);

}  // namespace edgekern::cpu
