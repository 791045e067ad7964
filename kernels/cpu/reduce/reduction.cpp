#include "cpu/reduce/reduction.h"

#include "cpu/resources.h"

namespace edgekern::cpu {
namespace {

// A band of so many elements is still in the first cache when a second pass reads it.
constexpr ptrdiff_t kCachedElements = kBand * kBlock;

}  // namespace

PlainRows plain_rows(const Tensor& input, DimSet reduced, const Tensor& results) {
  if (kForSize || input.numel() == 0) return {};
  PlainRows rows{1, 1};
  for (ptrdiff_t dim = 0; dim < input.dim(); ++dim) {
    if (has_dim(reduced, dim)) {
      rows.length *= input.size(dim);
    } else if (input.size(dim) > 1) {
      if (rows.length > 1) return {};
      rows.count *= input.size(dim);
    }
  }
  return input.is_contiguous() && results.is_contiguous() ? rows : PlainRows{};
}

Reduction::Reduction(const View& input, DimSet reduced, Order order)
    : rank_(input.rank()), reduced_(reduced), order_(order) {
  for (ptrdiff_t dim = 0; dim < rank_; ++dim) axes_[dim] = {input.size(dim), {}};
  bind(kInput, input);
}

Reduction& Reduction::bind(Operand operand, const View& view, DimSet dims) {
  data_[operand] = view.data();
  dtypes_[operand] = view.dtype();
  for (ptrdiff_t dim = 0, own = 0; dim < rank_; ++dim) {
    if (!has_dim(dims, dim)) continue;
    axes_[dim].strides[operand] = view.size(own) == 1 ? 0 : view.stride(own);
    ++own;
  }
  return *this;
}

void Reduction::Nest::locate(ptrdiff_t line, ptrdiff_t* offsets) const {
  for (const Axis* axis = axes + 1; line > 0; ++axis) {
    const bool wraps = line >= axis->size;
    const ptrdiff_t index = wraps ? line % axis->size : line;
    line = wraps ? line / axis->size : 0;
    for (int i = 0; i < kOperands; ++i) offsets[i] += index * axis->strides[i];
  }
}

// Drops loops of one step, and joins neighbours that walk every operand as one longer loop would.
Reduction::Nest Reduction::join(Axis* axes, ptrdiff_t count) {
  static constexpr Axis kOneStep{1, {}};
  for (ptrdiff_t i = 0; i < count; ++i) {
    if (axes[i].size == 0) return {&kOneStep, 1, 0};
  }
  Nest nest{axes, 0, 1};
  for (ptrdiff_t i = 0; i < count; ++i) {
    const Axis axis = axes[i];
    if (axis.size == 1) continue;
    nest.steps *= axis.size;
    bool follows = nest.depth > 0;
    Axis& inner = axes[follows ? nest.depth - 1 : 0];
    for (int k = 0; k < kOperands; ++k) follows &= axis.strides[k] == inner.size * inner.strides[k];
    if (follows) {
      inner.size *= axis.size;
    } else {
      axes[nest.depth++] = axis;
    }
  }
  return nest.depth > 0 ? nest : Nest{&kOneStep, 1, 1};
}

// Sorts the kept axes before the reduced ones, each from the innermost outwards.
void Reduction::arrange() {
  ptrdiff_t kept = 0;
  for (ptrdiff_t dim = 0; dim < rank_; ++dim) {
    const Axis axis = axes_[dim];
    const bool is_reduced = has_dim(reduced_, dim);
    const ptrdiff_t end = is_reduced ? dim : kept++;
    ptrdiff_t place = is_reduced ? kept : 0;
    if (!is_reduced || order_ == Order::memory) {
      while (place < end && axes_[place].strides[kInput] < axis.strides[kInput]) ++place;
    }
    for (ptrdiff_t i = dim; i > place; --i) axes_[i] = axes_[i - 1];
    axes_[place] = axis;
  }
  results_ = join(axes_, kept);
  elements_ = join(axes_ + kept, results_.steps > 0 ? rank_ - kept : 0);
}

void Reduction::walk(const KernelContext& context, const void* state,
                     void (*visit)(const void*, const Band&)) {
  arrange();
  const Axis& across = results_.innermost();
  const ptrdiff_t elements = greater(elements_.steps, 1);
  const bool has_long_lines = Band(*this).runs_along() && elements_.innermost().size >= kBlock;
  const ptrdiff_t widest = has_long_lines ? divide_up(kCachedElements, elements) : kBand;

  // Work that gives each element an output reads it about three times.
  const ptrdiff_t cost = data_[kOutput] ? 3 * lesser(elements, PTRDIFF_MAX / 3) : elements;

  share_work(context, results_.steps, cost, [&](Range part) {
    for (ptrdiff_t first = part.first; first < part.last;) {
      const ptrdiff_t column = first % across.size;
      Band band(*this);
      band.width_ = lesser(widest, lesser(part.last - first, across.size - column));
      for (int i = 0; i < kOperands; ++i) band.offsets_[i] = column * across.strides[i];
      results_.locate(first / across.size, band.offsets_);
      visit(state, band);
      first += band.width_;
    }
  });
}

bool Block::next() {
  const Reduction::Nest& nest = band_.reduction_.elements_;
  position_ += length_;
  if (position_ == nest.steps) return false;
  if (left_in_line_ > 0) {
    for (int i = 0; i < kOperands; ++i) offsets_[i] += length_ * nest.innermost().strides[i];
  } else {
    for (int i = 0; i < kOperands; ++i) offsets_[i] = band_.offsets_[i];
    nest.locate(line_++, offsets_);
    left_in_line_ = nest.innermost().size;
  }
  length_ = lesser(longest_, left_in_line_);
  left_in_line_ -= length_;
  return true;
}

}  // namespace edgekern::cpu
