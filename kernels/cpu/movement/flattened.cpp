#include "cpu/movement/flattened.h"

#include "cpu/strided_copy.h"

namespace edgekern::cpu {

Flattened::Flattened(const View& view, Range dims) {
  sizes_[0] = strides_[0] = 1;
  for (ptrdiff_t dim = dims.last; dim-- > dims.first;) {
    const ptrdiff_t size = view.size(dim), stride = view.stride(dim);
    if (size == 1) continue;
    if (count_ > 1 && stride == sizes_[depth_ - 1] * strides_[depth_ - 1]) {
      sizes_[depth_ - 1] *= size;
    } else {
      depth_ += count_ > 1;
      sizes_[depth_ - 1] = size;
      strides_[depth_ - 1] = stride;
    }
    count_ *= size;
  }
}

Run Flattened::run_at(ptrdiff_t position, ptrdiff_t last) const {
  Run run{0, strides_[0], last - position};
  for (int level = 0; level < depth_ - 1; ++level) {
    const ptrdiff_t index = position % sizes_[level];
    if (level == 0) run.length = lesser(run.length, sizes_[0] - index);
    run.offset += index * strides_[level];
    position /= sizes_[level];
  }
  run.offset += position * strides_[depth_ - 1];
  return run;
}

void Flattened::list_offsets(Range positions, ptrdiff_t* offsets) const {
  for_each_run(positions, [=](ptrdiff_t done, Run run) {
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < run.length; ++i) offsets[done + i] = run.offset + i * run.stride;
  });
}

void Flattened::locate(ptrdiff_t* positions, ptrdiff_t count) const {
  if (depth_ == 1 && strides_[0] == 1) return;
  // Positions mostly rise, and then many lie in one run.
  ptrdiff_t start = 0;
  Run run{};
  for (ptrdiff_t i = 0; i < count; ++i) {
    if (positions[i] < start || positions[i] - start >= run.length) {
      start = positions[i];
      run = run_at(start, count_);
    }
    positions[i] = run.offset + (positions[i] - start) * run.stride;
  }
}

void copy_in_order(const View& from, Range positions, const View& to, ptrdiff_t to_position) {
  const Flattened source(from), destination(to);
  source.for_each_run(positions, [&](ptrdiff_t done, Run in) {
    const ptrdiff_t first = to_position + done;
    destination.for_each_run({first, first + in.length}, [&](ptrdiff_t skipped, Run out) {
      copy_line(from.element(in.offset + skipped * in.stride), to.element(out.offset),
                to.element_size(), {out.length, in.stride, out.stride});
    });
  });
}

void reshape_to_output(KernelContext& context, const Tensor& self, const Shape& shape,
                       const Tensor& out) {
  EDGEKERN_CHECK(context, self.dtype() == out.dtype(), InvalidType, ,
                 "the input and the output must have one dtype");
  if (!resize_output(context, out, shape)) return;
  const ptrdiff_t count = out.numel();
  const void* const from = self.const_data_ptr();
  void* const to = out.mutable_data_ptr();
  if (count == 0) return;
  if (self.is_contiguous() && out.is_contiguous()) {
    if (from != to) copy_dense(context, from, to, out.element_size(), count);
  } else if (self.sizes() == out.sizes()) {
    copy(context, self, out);
  } else if (self.is_contiguous()) {
    copy(context, View(self.dtype(), from, shape), out);
  } else if (out.is_contiguous()) {
    copy(context, self, View(out.dtype(), to, self.sizes()));
  } else {
    copy_in_order(self, {0, count}, out, 0);
  }
}

}  // namespace edgekern::cpu
