#include "cpu/movement/nonzeros.h"

#include "cpu/dtypes.h"
#include "cpu/movement/flattened.h"

namespace edgekern::cpu {
namespace {

constexpr ptrdiff_t kBatch = 128;
constexpr uint64_t kLowBits = 0x0101010101010101;

// Eight bytes, the first lowest, with 1 in place of each that is not zero.
uint64_t true_bytes(const char* bytes) {
  uint64_t word;
  __builtin_memcpy(&word, bytes, sizeof word);
  if constexpr (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) word = __builtin_bswap64(word);
  return (((word & 0x7f * kLowBits) + 0x7f * kLowBits) | word) >> 7 & kLowBits;
}

// An element is `Parts` words, and is zero if none has any of `bits`. Without branches, since masks
// are hard to predict: every position is written, and only some are kept.
template <typename Word, int Parts>
ptrdiff_t scan(const char* data, Run run, uint64_t bits, ptrdiff_t position, ptrdiff_t* found) {
  ptrdiff_t count = 0;
  for (ptrdiff_t i = 0; i < run.length; ++i) {
    Word words[Parts];
    __builtin_memcpy(words, data + i * run.stride * ptrdiff_t{sizeof words}, sizeof words);
    found[count] = position + i;
    count += ((words[0] | words[Parts - 1]) & static_cast<Word>(bits)) != 0;
  }
  return count;
}

auto* scanner_for(ScalarType dtype) {
  const size_t size = element_size(real_dtype(dtype));
  if (is_complex(dtype)) {
    return size == 2 ? &scan<uint16_t, 2> : size == 4 ? &scan<uint32_t, 2> : &scan<uint64_t, 2>;
  }
  if (size <= 2) return size == 1 ? &scan<uint8_t, 1> : &scan<uint16_t, 1>;
  return size == 4 ? &scan<uint32_t, 1> : &scan<uint64_t, 1>;
}

// A float is zero whatever its sign.
uint64_t value_bits(ScalarType dtype) {
  const ScalarType part = real_dtype(dtype);
  return is_floating(part) ? UINT64_MAX >> (65 - 8 * element_size(part)) : UINT64_MAX;
}

// Calls visit(positions, count) for all nonzero elements, some at a time.
template <typename Visit>
void for_each_batch(const View& view, const Visit& visit) {
  if (view.empty()) return;
  const auto scanner = scanner_for(view.dtype());
  const uint64_t bits = value_bits(view.dtype());
  const Flattened flat(view);
  ptrdiff_t found[kBatch];
  for (ptrdiff_t position = 0; position < flat.count();) {
    const Run run = flat.run_at(position, position + lesser(kBatch, flat.count() - position));
    visit(found, scanner(view.element(run.offset), run, bits, position, found));
    position += run.length;
  }
}

}  // namespace

ptrdiff_t find_true(const View& mask, ptrdiff_t& position, ptrdiff_t* found, ptrdiff_t most) {
  const Flattened flat(mask);
  ptrdiff_t count = 0;
  while (count < most && position < flat.count()) {
    const Run run = flat.run_at(position, flat.count());
    const char* const flags = mask.element(run.offset);
    const ptrdiff_t first = position;
    ptrdiff_t i = 0;
    for (; run.stride == 1 && i + 8 <= run.length && count + 8 <= most; i += 8) {
      const uint64_t bits = true_bytes(flags + i);
      if (bits == 0) continue;
      // Byte k of the product counts the true bytes before byte k, so no store waits for another.
      const uint64_t before = (bits << 8) * kLowBits;
#pragma GCC unroll 8
      for (int k = 0; k < 8; ++k) found[count + (before >> 8 * k & 0xff)] = first + i + k;
      count += static_cast<ptrdiff_t>(bits * kLowBits >> 56);
    }
    for (; i < run.length && count < most; ++i) {
      found[count] = first + i;
      count += flags[i * run.stride] != 0;
    }
    position += i;
  }
  return count;
}

ptrdiff_t count_nonzeros(const View& view) {
  ptrdiff_t total = 0;
  if (view.element_size() > 1 || view.empty()) {
    for_each_batch(view, [&](const ptrdiff_t*, ptrdiff_t count) { total += count; });
    return total;
  }
  const Flattened flat(view);
  flat.for_each_run({0, flat.count()}, [&](ptrdiff_t, Run run) {
    const char* const flags = view.element(run.offset);
    ptrdiff_t i = 0;
    for (; run.stride == 1 && i + 8 <= run.length; i += 8) {
      total += static_cast<ptrdiff_t>(true_bytes(flags + i) * kLowBits >> 56);
    }
    for (; i < run.length; ++i) total += flags[i * run.stride] != 0;
  });
  return total;
}

void list_nonzeros(const View& view, const View& rows) {
  if (rows.empty()) return;
  const ptrdiff_t last_dim = view.rank() - 1, width = view.size(last_dim);
  const ptrdiff_t row_stride = rows.stride(0), column_stride = rows.stride(1);
  // The line of the last dimension that the latest element lay in: its first position and indices.
  ptrdiff_t line_start = 0, indices[kMaxDim] = {};
  ptrdiff_t offset = 0;
  for_each_batch(view, [&](const ptrdiff_t* found, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; ++i, offset += row_stride) {
      if (found[i] - line_start >= width) {
        ptrdiff_t line = found[i] / width;
        line_start = line * width;
        for (ptrdiff_t dim = last_dim; dim-- > 0; line /= view.size(dim)) {
          indices[dim] = line % view.size(dim);
        }
      }
      int64_t* const row = rows.data<int64_t>() + offset;
      for (ptrdiff_t dim = 0; dim < last_dim; ++dim) row[dim * column_stride] = indices[dim];
      row[last_dim * column_stride] = found[i] - line_start;
    }
  });
}

}  // namespace edgekern::cpu
