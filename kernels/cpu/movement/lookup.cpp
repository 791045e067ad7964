#include "cpu/movement/lookup.h"

#include "cpu/copy_bytes.h"
#include "cpu/movement/flattened.h"
#include "cpu/movement/nonzeros.h"
#include "cpu/resources.h"
#include "cpu/tuned/rows.h"

namespace edgekern::cpu {
namespace {

// Calls visit(index, its first dimension in the table, its place in the list).
template <typename Visit>
void for_each_index(const Lookup& lookup, const Visit& visit) {
  ptrdiff_t dim = lookup.first_dim;
  for (size_t slot = 0; slot < lookup.indices.size(); ++slot) {
    const std::optional<Tensor> index = lookup.indices[slot];
    if (index) visit(*index, dim, slot);
    dim += index && is_mask(*index) ? index->dim() : 1;
  }
}

// A sign bit shows a value outside, without a branch.
template <typename T>
bool all_inside(const T* values, ptrdiff_t count, uint64_t first, uint64_t last) {
  using Pair = uint64_t __attribute__((vector_size(16)));
  const auto at = [=](ptrdiff_t i) { return static_cast<uint64_t>(values[i]); };
  Pair bits{};
  const auto take = [&](Pair pair) { bits |= (pair - first) | (last - pair); };
#pragma GCC unroll 4
  for (ptrdiff_t i = 1; i < count; i += 2) take(Pair{at(i - 1), at(i)});
  if (count % 2) take(Pair{at(count - 1), at(count - 1)});
  return (bits[0] | bits[1]) >> 63 == 0;
}

// Whether every element of a Long or Int tensor lies in [low, high), where low <= 0 <= high.
bool all_within(const Tensor& index, int64_t low, int64_t high) {
  const auto first = static_cast<uint64_t>(low), last = static_cast<uint64_t>(high - 1);
  if (index.dtype() == ScalarType::Long)
    return all_inside(index.const_data_ptr<int64_t>(), index.numel(), first, last);
  return all_inside(index.const_data_ptr<int32_t>(), index.numel(), first, last);
}

bool check_index(KernelContext& context, const Tensor& index, int64_t low, int64_t high,
                 const Tensor& out) {
  EDGEKERN_CHECK(context, !overlap(index, out), InvalidArgument, false,
                 "an index overlaps the output");
  if (is_mask(index)) return true;
  EDGEKERN_CHECK(context, is_index(index), InvalidType, false, "indices must be Long or Int");
  EDGEKERN_CHECK(context, all_within(index, low, high), InvalidArgument, false,
                 "an index is out of range");
  return true;
}

bool check_indices(KernelContext& context, const Lookup& lookup, const Tensor& out) {
  bool ok = true;
  for_each_index(lookup, [&](const Tensor& index, ptrdiff_t dim, size_t) {
    const int64_t size = lookup.table.size(dim);
    ok = ok && check_index(context, index, lookup.allows_negative ? -size : 0, size, out);
  });
  return ok;
}

template <typename T>
void add_offsets(const T* values, Run run, ptrdiff_t size, ptrdiff_t stride, ptrdiff_t* offsets) {
  for (ptrdiff_t i = 0; i < run.length; ++i) {
    const auto index = static_cast<ptrdiff_t>(values[run.offset + i * run.stride]);
    offsets[i] += (index < 0 ? index + size : index) * stride;
  }
}

// Works out the table's offsets for one batch of positions after another.
class Offsets {
 public:
  explicit Offsets(const Lookup& lookup) : lookup_(lookup), base_(lookup.spread, lookup.positions) {
    for (ptrdiff_t dim = lookup.positions.first; dim < lookup.positions.last; ++dim) {
      shape_.append(lookup.spread.size(dim));
    }
  }

  // With masks, the batches must follow each other from position 0 on.
  void list(Range batch, ptrdiff_t* offsets, ptrdiff_t* spare) {
    base_.list_offsets(batch, offsets);
    for_each_index(lookup_, [&](const Tensor& index, ptrdiff_t dim, size_t slot) {
      if (is_mask(index))
        return add_mask(index, dim, scanned_[slot], length(batch), offsets, spare);
      View values(index);
      if (index.numel() != base_.count() && !values.expand(shape_)) return;
      const ptrdiff_t size = lookup_.table.size(dim), stride = lookup_.table.stride(dim);
      Flattened(values).for_each_run(batch, [&](ptrdiff_t done, Run run) {
        if (values.dtype() == ScalarType::Long) {
          add_offsets(values.data<int64_t>(), run, size, stride, offsets + done);
        } else {
          add_offsets(values.data<int32_t>(), run, size, stride, offsets + done);
        }
      });
    });
  }

 private:
  // A mask broadcasts along the last dimension, so its true places come round again and again.
  void add_mask(const View& mask, ptrdiff_t dim, ptrdiff_t& scanned, ptrdiff_t count,
                ptrdiff_t* offsets, ptrdiff_t* found) const {
    ptrdiff_t listed = find_true(mask, scanned, found, count);
    while (listed < count) {
      scanned = 0;
      listed += find_true(mask, scanned, found + listed, count - listed);
    }
    Flattened(lookup_.table, {dim, dim + mask.rank()}).locate(found, count);
    for (ptrdiff_t i = 0; i < count; ++i) offsets[i] += found[i];
  }

  const Lookup& lookup_;
  const Flattened base_;
  Shape shape_;
  ptrdiff_t scanned_[kMaxDim] = {};
};

enum class Direction { read, write };

// Moves the result's elements at `positions` between the table and `dense`.
void move(const Lookup& lookup, const View& dense, Range positions, Direction direction,
          Mover* mover) {
  const bool reads = direction == Direction::read;
  const View &from = reads ? lookup.spread : dense, &to = reads ? dense : lookup.spread;
  LoopNest slice;
  for (ptrdiff_t dim = 0; dim < dense.rank(); ++dim) {
    if (dim >= lookup.positions.first && dim < lookup.positions.last) continue;
    slice.add({dense.size(dim), from.stride(dim), to.stride(dim)});
  }
  slice.merge();
  // Where the slice is scattered, the places make the better inner loop.
  const Loop innermost = slice.depth() > 0 ? slice[slice.depth() - 1] : Loop{};
  const bool moves_lines = innermost.to_stride == 1 && innermost.size > 2;
  const Loop line = moves_lines ? slice.remove_innermost() : Loop{};

  Offsets offsets(lookup);
  const Flattened flat(dense, lookup.positions);
  ptrdiff_t in_table[kPlacesAtOnce], in_dense[kPlacesAtOnce];
  while (length(positions) > 0) {
    const Range batch{positions.first, positions.first + lesser(kPlacesAtOnce, length(positions))};
    offsets.list(batch, in_table, in_dense);
    flat.list_offsets(batch, in_dense);
    const Places places{reads ? in_table : in_dense, reads ? in_dense : in_table, length(batch)};
    slice.for_each([&](ptrdiff_t from_offset, ptrdiff_t to_offset) {
      mover(from.element(from_offset), to.element(to_offset), places, line);
    });
    positions.first = batch.last;
  }
}

ptrdiff_t count_positions(const Lookup& lookup) {
  return Flattened(lookup.spread, lookup.positions).count();
}

// Where each slice is some rows in memory, in the table and in `out`, no Lookup is needed.
template <typename T>
void take_rows(const KernelContext& context, const Tensor& table, ptrdiff_t dim,
               const Tensor& index, const Tensor& out) {
  ptrdiff_t blocks = 1, width = 1;
  for (ptrdiff_t d = 0; d < dim; ++d) blocks *= table.size(d);
  for (ptrdiff_t d = dim + 1; d < table.dim(); ++d) width *= table.size(d);
  const ptrdiff_t size = table.size(dim), count = index.numel();
  const ptrdiff_t bytes = width * static_cast<ptrdiff_t>(out.element_size());
  const T* const rows = index.const_data_ptr<T>();
  const auto row = [=](ptrdiff_t i) {
    return static_cast<ptrdiff_t>(rows[i] < 0 ? rows[i] + size : rows[i]);
  };
  const char* const from = table.const_data_ptr<char>();
  char* const to = out.mutable_data_ptr<char>();
  share_work(context, count, blocks * width, [=](Range part) {
    if (!is_short_row(bytes) || count * blocks == 1) {
      for (ptrdiff_t block = 0; block < blocks; ++block) {
        for (ptrdiff_t i = part.first; i < part.last; ++i) {
          copy_bytes(from + (block * size + row(i)) * bytes, to + (block * count + i) * bytes,
                     bytes);
        }
      }
      return;
    }
    for (ptrdiff_t first = part.first; first < part.last; first += kPlacesAtOnce) {
      const ptrdiff_t some = lesser(kPlacesAtOnce, part.last - first);
      ptrdiff_t sources[kPlacesAtOnce], targets[kPlacesAtOnce];
      for (ptrdiff_t i = 0; i < some; ++i) sources[i] = row(first + i), targets[i] = first + i;
      for (ptrdiff_t block = 0; block < blocks; ++block) {
        EDGEKERN_TUNED(copy_listed_rows)(from + block * size * bytes, to + block * count * bytes,
                                         {sources, targets, some, bytes, bytes});
      }
    }
  });
}

}  // namespace

bool overlap(const Tensor& a, const Tensor& b) {
  const auto first = reinterpret_cast<uintptr_t>(a.const_data_ptr());
  const auto second = reinterpret_cast<uintptr_t>(b.const_data_ptr());
  const size_t a_bytes = a.nbytes(), b_bytes = b.nbytes();
  return a_bytes > 0 && b_bytes > 0 && (second - first < a_bytes || first - second < b_bytes);
}

void Lookup::replace_dims(uint32_t indexed, ptrdiff_t place, const Shape& shape) {
  for (ptrdiff_t dim = table.rank(); dim-- > 0;) {
    if (indexed >> dim & 1) spread.select(dim, 0);
  }
  for (ptrdiff_t dim = 0; dim < shape.rank(); ++dim) spread.insert(place + dim, shape[dim]);
  positions = {place, place + shape.rank()};
}

void read_table(KernelContext& context, const Lookup& lookup, const Tensor& out) {
  EDGEKERN_CHECK(context, lookup.table.dtype() == out.dtype(), InvalidType, ,
                 "the input and the output must have one dtype");
  if (!resize_output(context, out, lookup.spread.shape()) || out.numel() == 0) return;
  if (!check_indices(context, lookup, out)) return;

  const View dense(out);
  const ptrdiff_t count = count_positions(lookup);
  const auto read = [&](Range positions) {
    move(lookup, dense, positions, Direction::read, assigning_mover(out.dtype()));
  };
  bool is_serial = !is_worth_sharing(context, out.numel());
  if (!is_serial) {
    for_each_index(lookup,
                   [&](const Tensor& index, ptrdiff_t, size_t) { is_serial |= is_mask(index); });
  }
  if (is_serial) return read({0, count});
  share_work(context, count, out.numel() / count, read);
}

void take_slices(KernelContext& context, const Tensor& table, ptrdiff_t dim, const Tensor& index,
                 bool allows_negative, const Shape& shape, const Tensor& out) {
  EDGEKERN_CHECK(context, is_index(index) && table.dtype() == out.dtype(), InvalidType, ,
                 "indices must be Long or Int, and the input and the output of one dtype");
  if (!resize_output(context, out, shape)) return;
  const bool has_rows = dim < table.dim() - 1 && table.size(table.dim() - 1) > 1 &&
                        table.is_contiguous() && index.is_contiguous() && out.is_contiguous();
  if (has_rows && out.numel() > 0) {
    const ptrdiff_t size = table.size(dim);
    if (!check_index(context, index, allows_negative ? -size : 0, size, out)) return;
    const auto copy = index.dtype() == ScalarType::Long ? take_rows<int64_t> : take_rows<int32_t>;
    return copy(context, table, dim, index, out);
  }
  View slices(table);
  const std::optional<Tensor> indices[] = {index};
  Lookup lookup(slices.at_least_1d(), indices, dim);
  const auto spanned = static_cast<size_t>(shape.rank() - slices.rank() + 1);
  lookup.replace_dims(uint32_t{1} << dim, dim,
                      ArrayRef<SizesType>(shape.sizes().data() + dim, spanned));
  lookup.allows_negative = allows_negative;
  read_table(context, lookup, out);
}

void write_table(KernelContext& context, const Lookup& lookup, const Tensor& self,
                 const View& values, Mover* mover, const Tensor& out) {
  EDGEKERN_CHECK(context, mover, InvalidType, , "this dtype cannot be accumulated");
  EDGEKERN_CHECK(context, values.dtype() == out.dtype(), InvalidType, ,
                 "the values and the output must have one dtype");
  EDGEKERN_CHECK(context, values.shape().ok() && values.shape().numel() < PTRDIFF_MAX,
                 InvalidArgument, , "the indices select too many elements");
  if (!values.empty() && !check_indices(context, lookup, out)) return;
  if (!copy(context, self, out) || values.empty()) return;
  move(lookup, values, {0, count_positions(lookup)}, Direction::write, mover);
}

}  // namespace edgekern::cpu
