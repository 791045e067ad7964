#include "cpu/reduce/reducers.h"
#include "cpu/resources.h"
#include "cpu/tuned/folds.h"

namespace edgekern::cpu {
namespace {

// Longer rows are added up in double precision.
constexpr ptrdiff_t kLongestFloatRow = 4096;
// So are other powers, whose roots magnify errors or whose sums soon overflow.
constexpr double kLeastFloatPower = 0.5, kGreatestFloatPower = 8;

struct Norm {
  double p;
  // For an infinite p. In PyTorch, cdist passes over a NaN and pdist does not.
  bool skips_nan;
};

// The last two dimensions of a view.
struct Rows {
  explicit Rows(const View& view)
      : dtype(view.dtype()),
        data(view.data()),
        bytes(view.element_size()),
        row_stride(view.stride(view.rank() - 2)),
        step(view.stride(view.rank() - 1)),
        length(view.size(view.rank() - 1)) {}

  char* at(ptrdiff_t row, ptrdiff_t column) const {
    return data + (row * row_stride + column * step) * bytes;
  }
  const float* floats(ptrdiff_t row) const {
    return static_cast<const float*>(static_cast<const void*>(at(row, 0)));
  }
  bool suits_vectors() const {
    return dtype == ScalarType::Float && step == 1 && length <= kLongestFloatRow;
  }

  ScalarType dtype;
  char* data;
  ptrdiff_t bytes, row_stride, step, length;
};

// The rows of one matrix in a batch.
Rows rows_of(const View& view, ptrdiff_t batch) {
  Rows rows(view);
  for (ptrdiff_t dim = view.rank() - 3; dim >= 0; batch /= view.size(dim--)) {
    rows.data += batch % view.size(dim) * view.stride(dim) * rows.bytes;
  }
  return rows;
}

double add_gaps(double total, const double* a, const double* b, ptrdiff_t count, Norm norm,
                bool is_precise) {
  const double p = norm.p;
  const auto fold = [&](auto step) {
    for (ptrdiff_t k = 0; k < count; ++k) total = step(__builtin_fabs(a[k] - b[k]));
    return total;
  };
  if (p == 0) return fold([&](double gap) { return total + (gap > 0 ? 1 : gap); });
  if (p == 1) return fold([&](double gap) { return total + gap; });
  if (p == 2) return fold([&](double gap) { return total + gap * gap; });
  if (__builtin_isinf(p)) {
    return fold(
        [&](double gap) { return gap > total || (gap != gap && !norm.skips_nan) ? gap : total; });
  }
  if (is_precise) return fold([&](double gap) { return total + __builtin_pow(gap, p); });
  const auto power = static_cast<float>(p);
  return fold([&](double gap) { return total + __builtin_powf(static_cast<float>(gap), power); });
}

double root(double total, double p) {
  if (p == 0 || p == 1 || __builtin_isinf(p)) return total;
  return p == 2 ? __builtin_sqrt(total) : __builtin_pow(total, 1 / p);
}

// The distances from one row of `a` to at most kBand rows of `b`.
void measure_band(const Rows& a, ptrdiff_t row, const Rows& b, ptrdiff_t first, Norm norm,
                  const Run& out) {
  const double p = norm.p;
  if (p >= kLeastFloatPower && p <= kGreatestFloatPower && a.suits_vectors() && b.suits_vectors()) {
    float distances[kBand];
    EDGEKERN_TUNED(distances_to_lines)({{b.floats(first), b.row_stride, 1}, out.count, b.length},
                                       a.floats(row), static_cast<float>(p), distances);
    for (ptrdiff_t i = 0; p != 1 && static_cast<float>(p) != 2 && i < out.count; ++i) {
      distances[i] = static_cast<float>(root(distances[i], p));
    }
    return write(out, distances);
  }
  double totals[kBand] = {};
  for (ptrdiff_t column = 0; column < a.length; column += kBlock) {
    const ptrdiff_t count = lesser(kBlock, a.length - column);
    double origin[kBlock], point[kBlock];
    read_run(a.dtype, a.at(row, column), a.step, count, origin);
    for (ptrdiff_t i = 0; i < out.count; ++i) {
      read_run(b.dtype, b.at(first + i, column), b.step, count, point);
      totals[i] = add_gaps(totals[i], origin, point, count, norm, a.dtype == ScalarType::Double);
    }
  }
  for (ptrdiff_t i = 0; i < out.count; ++i) totals[i] = root(totals[i], p);
  write(out, totals);
}

// Fills `out` with the distances from one row of `a` to the rows of `b` from `first` on.
void measure(const Rows& a, ptrdiff_t row, const Rows& b, ptrdiff_t first, Norm norm,
             const Run& out) {
  for (ptrdiff_t i = 0; i < out.count; i += kBand) {
    measure_band(
        a, row, b, first + i, norm,
        {out.dtype, out.data + i * out.stride * a.bytes, out.stride, lesser(kBand, out.count - i)});
  }
}

ptrdiff_t cost_of_row(ptrdiff_t points, ptrdiff_t length) {
  ptrdiff_t cost;
  return __builtin_mul_overflow(points, length, &cost) ? PTRDIFF_MAX : cost;
}

}  // namespace

void cross_distances(const KernelContext& context, const View& a, const View& b, double p,
                     const View& out) {
  if (out.empty()) return;
  const ptrdiff_t height = out.size(out.rank() - 2), width = out.size(out.rank() - 1);
  const auto rows = static_cast<ptrdiff_t>(out.shape().numel() / width);
  share_work(context, rows, cost_of_row(width, Rows(a).length), [&](Range part) {
    for (ptrdiff_t item = part.first; item < part.last; ++item) {
      const ptrdiff_t batch = item / height, row = item % height;
      const Rows to = rows_of(out, batch);
      measure(rows_of(a, batch), row, rows_of(b, batch), 0, {p, true},
              {to.dtype, to.at(row, 0), to.step, width});
    }
  });
}

void pair_distances(const KernelContext& context, const View& rows, double p, const View& out) {
  const Rows points(rows);
  const ptrdiff_t count = rows.size(0);
  const auto measure_row = [&](ptrdiff_t row) {
    const auto before = static_cast<ptrdiff_t>(int64_t{row} * (2 * int64_t{count} - row - 1) / 2);
    measure(points, row, points, row + 1, {p, false},
            {out.dtype(), out.data() + before * points.bytes, 1, count - row - 1});
  };
  // A long row of the triangle goes with a short one, so that all items cost the same.
  share_work(context, count / 2, cost_of_row(count, points.length), [&](Range part) {
    for (ptrdiff_t row = part.first; row < part.last; ++row) {
      measure_row(row);
      if (count - 2 - row != row) measure_row(count - 2 - row);
    }
  });
}

}  // namespace edgekern::cpu
