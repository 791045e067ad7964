#include "cpu/movement/random.h"

#include "cpu/movement/generate.h"
#include "edgekern/platform.h"

namespace edgekern::cpu {
namespace {

// The generator is SplitMix64 (Steele, Lea and Flood, 2014): a scramble of a counter.
uint64_t hash(uint64_t key, uint64_t counter) {
  uint64_t bits = key + (counter + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

class Stream {
 public:
  // Scrambled, so that neighbouring seeds start far apart.
  Stream() : key_(hash(0, edgekern_platform_random_seed())) {}

  uint64_t operator[](ptrdiff_t position) const {
    return hash(key_, static_cast<uint64_t>(position));
  }

 private:
  uint64_t key_;
};

// In [0, 1), from the upper `digits` bits.
double fraction(uint64_t bits, int digits = 53) {
  return static_cast<double>(static_cast<int64_t>(bits >> (64 - digits) << (53 - digits))) *
         0x1p-53;
}

int binary_digits(ScalarType dtype) {
  using S = ScalarType;
  return dtype == S::Double ? 53 : dtype == S::Float ? 24 : dtype == S::Half ? 11 : 8;
}

// Marsaglia's polar method: a point in the unit disc gives two values.
void draw_normal_pair(uint64_t key, double deviation, double* pair) {
  for (uint64_t counter = 0;; counter += 2) {
    const double x = 2 * fraction(hash(key, counter)) - 1;
    const double y = 2 * fraction(hash(key, counter + 1)) - 1;
    const double square = x * x + y * y;
    if (square >= 1 || square == 0) continue;
    const double scale = deviation * __builtin_sqrt(-2 * __builtin_log(square) / square);
    pair[0] = x * scale;
    pair[1] = y * scale;
    return;
  }
}

template <typename T>
void drop_out_as(const KernelContext& context, const View& input, double kept, const View& out,
                 const View& mask) {
  const Stream stream;
  const T factors[] = {0, static_cast<T>(kept > 0 ? 1 / kept : 0)};
  const Flattened flat_input(input), flat_out(out), flat_mask(mask);
  for_each_batch(context, flat_input.count(), [&](Range positions) {
    T values[kGeneratedAtOnce];
    flat_input.for_each_run(positions, [&](ptrdiff_t done, Run run) {
      read_run(input.dtype(), input.element(run.offset), run.stride, run.length, values + done);
    });
    flat_mask.for_each_run(positions, [&](ptrdiff_t done, Run run) {
      bool* const flags = mask.data<bool>() + run.offset;
      for (ptrdiff_t i = 0; i < run.length; ++i) {
        const bool keeps = fraction(stream[positions.first + done + i]) < kept;
        flags[i * run.stride] = keeps;
        values[done + i] *= factors[keeps];
      }
    });
    write_in_order(out, flat_out, positions, values);
  });
}

}  // namespace

void fill_uniform(const KernelContext& context, const View& out) {
  const Stream stream;
  const int digits = binary_digits(out.dtype());
  generate<double>(context, out, [&](Range positions, double* values) {
    for (ptrdiff_t i = 0; i < length(positions); ++i) {
      values[i] = fraction(stream[positions.first + i], digits);
    }
  });
}

void fill_normal(const KernelContext& context, const View& out, double deviation) {
  const Stream stream;
  generate<double>(context, out, [&](Range positions, double* values) {
    for (ptrdiff_t i = 0; i < length(positions); i += 2) {
      draw_normal_pair(stream[positions.first + i], deviation, values + i);
    }
  });
}

void drop_out(const KernelContext& context, const View& input, double kept, const View& out,
              const View& mask) {
  if (input.empty()) return;
  if (input.dtype() == ScalarType::Double) {
    return drop_out_as<double>(context, input, kept, out, mask);
  }
  drop_out_as<float>(context, input, kept, out, mask);
}

}  // namespace edgekern::cpu
