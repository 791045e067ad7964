// softmax(queries keys^T * scale + mask) values, without the matrix of scores.
// graph/attention.py says what the constants of `Problem` mean.
#pragma once

#include "model/step.h"
#include "model/tile.h"
#include "model/transpose.h"
#include "simd/math.h"

namespace edgekern::model {
inline namespace EDGEKERN_SIMD_ISA {

inline constexpr float kMinusInfinity = -__builtin_inff();

enum class Masking { kNone, kCausal, kAdds, kReplaces };

struct AttentionOperands {
  const float *queries, *keys, *values, *mask;
  float* out;
};

// One head's matrices, and what both ways of attending share.
template <typename Problem>
struct Head : AttentionOperands {
  EDGEKERN_INLINE Head(const AttentionOperands& all, ptrdiff_t head)
      : AttentionOperands{
            all.queries + Problem::queries_offset(head), all.keys + Problem::keys_offset(head),
            all.values + Problem::values_offset(head), all.mask + Problem::mask_offset(head),
            all.out + Problem::out_offset(head)} {}

  // The mask from (query, key) on, along the queries or along the keys.
  EDGEKERN_INLINE Floats mask_at(ptrdiff_t query, ptrdiff_t key, ptrdiff_t count) const {
    constexpr bool kAlongKeys = Problem::kQueryBlock == 1;
    if constexpr (Problem::kMasking == Masking::kCausal) {
      const simd::Mask lane = simd::Mask::iota();
      const auto ahead = static_cast<int32_t>(key - query - Problem::kDiagonal);
      return select(kAlongKeys ? lane > -ahead : lane < ahead, Floats(kMinusInfinity), 0.0f);
    }
    constexpr Strides kMask = Problem::kMask;
    return simd::load_strided(mask + query * kMask.row + key * kMask.column,
                              kAlongKeys ? kMask.column : kMask.row, count);
  }

  EDGEKERN_INLINE Floats score(Floats product, ptrdiff_t query, ptrdiff_t key,
                               ptrdiff_t count) const {
    if constexpr (Problem::kMasking == Masking::kNone) return product * Problem::kScale;
    const Floats given = mask_at(query, key, count);
    if constexpr (Problem::kMasking == Masking::kReplaces) {
      return select(given == 0.0f, product * Problem::kScale, given);
    }
    return fma(product, Problem::kScale, given);
  }

  static EDGEKERN_INLINE bool hides(Floats given, ptrdiff_t count) {
    return all((given == kMinusInfinity) | ~simd::first_lanes(lesser(count, kLanes)));
  }

  // What to subtract from scores whose greatest is `peak`.
  static EDGEKERN_INLINE Floats shift_for(Floats peak) {
    return select(peak == kMinusInfinity, 0.0f, peak);
  }

  // The total is 0 only if every key is hidden. 0 times 1 / 0 is then softmax's NaN.
  static EDGEKERN_INLINE Floats reciprocal(Floats total) {
    const Floats result = Floats(1.0f) / total;
    return Problem::kZeroesHiddenRows ? select(total == 0.0f, 0.0f, result) : result;
  }

  // out = (out * kept + weights values) * scales, for Rows queries and `count` keys. Without `kept`
  // it does not read `out`. The weights of one key are neighbours, and the next key's follow at
  // KeyStride.
  template <int Rows, ptrdiff_t KeyStride>
  __attribute__((noinline)) void mix_values(ptrdiff_t query, ptrdiff_t key, ptrdiff_t count,
                                            const float* weights, const float* kept,
                                            const float* scales) const {
    constexpr ptrdiff_t kOutRow = Problem::kOut.row, kValueRow = Problem::kValues.row;
    for_each_piece<Problem::kValueDepth, Problem::kValueVectors * kLanes>(
        [&](ptrdiff_t column, auto columns) EDGEKERN_INLINE_LAMBDA {
          constexpr int kColumns = decltype(columns)::value;
          float* const corner = out + query * kOutRow + column;
          Tile<Rows, vectors_for(kColumns)> tile;
          tile.clear();
          if (kept) {
            tile.for_each([&](Floats& sum, int i, int j) EDGEKERN_INLINE_LAMBDA {
              sum = simd::load_some(corner + i * kOutRow + j * kLanes, kColumns - j * kLanes) *
                    kept[i];
            });
          }
          tile.template accumulate<kColumns>(
              count,
              [&](int i, ptrdiff_t k) EDGEKERN_INLINE_LAMBDA { return weights[k * KeyStride + i]; },
              values + key * kValueRow + column, kValueRow);
          tile.template finish<kColumns>(
              [&](Floats sum, int i, int j, int lanes) EDGEKERN_INLINE_LAMBDA {
                store_some(sum * scales[i], corner + i * kOutRow + j, lanes);
              });
        });
  }
};

// Queries at a time, one in each lane, so that softmax never looks across lanes and keys and values
// are read where they lie. The keys go by in blocks, and each rescales what the earlier ones gave.
template <typename Problem, int Queries>
struct QueryBlock {
  using Base = Head<Problem>;
  static constexpr int kVectors = vectors_for(Queries), kWidth = kVectors * kLanes;
  static constexpr int kKeyRows = Problem::kKeyRows;

  const Base head;
  const ptrdiff_t query;

  EDGEKERN_INLINE bool hides(ptrdiff_t key) const {
    if constexpr (Problem::kMasking == Masking::kNone) return false;
    // From the last query, which a causal mask hides least from.
    for (int j = kWidth - kLanes; j >= 0; j -= kLanes) {
      const Floats given = head.mask_at(query + j, key, Queries - j);
      if (!Base::hides(given, Queries - j)) return false;
    }
    return true;
  }

  // Writes kKeyRows lines of scores, and raises `peaks` to the greatest.
  __attribute__((noinline)) void score_keys(ptrdiff_t key, const float* panel, float* scores,
                                            float* peaks) const {
    const float* const keys = head.keys + key * Problem::kKeys.row;
    Tile<kKeyRows, kVectors> tile;
    tile.clear();
    tile.accumulate(
        Problem::kDepth,
        [&](int i, ptrdiff_t k) EDGEKERN_INLINE_LAMBDA {
          return keys[i * Problem::kKeys.row + k * Problem::kKeys.column];
        },
        panel);
    const QueryBlock own = *this;
    Tile<1, kVectors> peak;
    peak.load(peaks);
    tile.template finish<Queries>([&](Floats sum, int i, int j, int count) EDGEKERN_INLINE_LAMBDA {
      const Floats score = own.head.score(sum, own.query + j, key + i, count);
      score.store(scores + i * kWidth + j);
      peak.sums[0][j / kLanes] = max(score, peak.sums[0][j / kLanes]);
    });
    peak.store(peaks);
  }

  void attend(float* scratch) const {
    float* const panel = scratch;
    // The last tile of keys may begin before its block.
    float* const scores = panel + (Problem::kDepth + kKeyRows) * kWidth;
    copy_to_panel<Problem::kQueries.column, Problem::kQueries.row, kWidth>(
        head.queries + query * Problem::kQueries.row, Problem::kDepth, Queries, panel);

    ptrdiff_t first = 0, last = Problem::kKeyCount;
    while (last > 1 && hides(last - 1)) --last;
    while (first < last - 1 && hides(first)) ++first;

    alignas(Floats) float peaks[kWidth], old_peaks[kWidth], totals[kWidth];
    alignas(Floats) float kept[kWidth], scales[kWidth];
    for (int j = 0; j < kWidth; ++j) peaks[j] = old_peaks[j] = kMinusInfinity, totals[j] = 0;

    for (ptrdiff_t block = first; block < last; block += Problem::kKeyBlock) {
      const ptrdiff_t count = lesser(Problem::kKeyBlock, last - block);
      for (ptrdiff_t done = 0; done < count; done += kKeyRows) {
        const ptrdiff_t key = lesser(block + done, Problem::kKeyCount - kKeyRows);
        score_keys(key, panel, scores + (key - block) * kWidth, peaks);
      }
      EDGEKERN_KEEP_LOOP
      for (int j = 0; j < kWidth; j += kLanes) {
        const Floats peak = Floats::load(peaks + j), shift = Base::shift_for(peak);
        const Floats factor = exp(Floats::load(old_peaks + j) - shift);
        Floats total = Floats::load(totals + j) * factor;
        for (ptrdiff_t k = 0; k < count; ++k) {
          const Floats weight = exp(Floats::load(scores + k * kWidth + j) - shift);
          weight.store(scores + k * kWidth + j);
          total += weight;
        }
        peak.store(old_peaks + j);
        total.store(totals + j);
        factor.store(kept + j);
        (block + count == last ? Base::reciprocal(total) : 1.0f).store(scales + j);
      }
      const bool is_later = Problem::kKeyBlock < Problem::kKeyCount && block > first;
      for_each_piece<Queries, Problem::kValueRows>([&](ptrdiff_t i, auto rows) {
        head.template mix_values<decltype(rows)::value, kWidth>(
            query + i, block, count, scores + i, is_later ? kept + i : nullptr, scales + i);
      });
    }
  }
};

// For too few queries to fill the lanes, as in decoding: a key in each lane instead.
template <typename Problem>
void attend_one_query(const Head<Problem>& head, ptrdiff_t query, float* scores) {
  using Base = Head<Problem>;
  constexpr ptrdiff_t kKeyCount = Problem::kKeyCount;
  ptrdiff_t first = 0, last = kKeyCount;
  if constexpr (Problem::kMasking != Masking::kNone) {
    const auto hides = [&](ptrdiff_t key) {
      return Base::hides(head.mask_at(query, key, kKeyCount - key), kKeyCount - key);
    };
    ptrdiff_t end = (kKeyCount - 1) / kLanes * kLanes;
    while (end > 0 && hides(end)) end -= kLanes;
    while (first < end && hides(first)) first += kLanes;
    last = lesser(end + kLanes, kKeyCount);
  }

  const float* const own = head.queries + query * Problem::kQueries.row;
  Floats peaks = kMinusInfinity;
  for (ptrdiff_t key = first; key < last; key += kLanes) {
    const ptrdiff_t count = kKeyCount % kLanes ? lesser(kLanes, last - key) : kLanes;
    Floats products[kLanes];
    EDGEKERN_UNROLL
    for (int i = 0; i < kLanes; ++i) {
      const float* const line = head.keys + (key + lesser(i, count - 1)) * Problem::kKeys.row;
      Floats sum = 0.0f;
      simd::for_each_vector(Problem::kDepth, [&](ptrdiff_t k, ptrdiff_t n) EDGEKERN_INLINE_LAMBDA {
        sum = fma(simd::load_some(own + k, n), simd::load_some(line + k, n), sum);
      });
      products[i] = sum;
    }
    const Floats all_lanes = head.score(sums_of_square(products), query, key, count);
    const Floats score = select(simd::first_lanes(count), all_lanes, kMinusInfinity);
    score.store(scores + key);
    peaks = max(score, peaks);
  }

  const Floats shift = Base::shift_for(reduce_max(peaks));
  Floats totals = 0.0f;
  for (ptrdiff_t key = first; key < last; key += kLanes) {
    const Floats weight = exp(Floats::load(scores + key) - shift);
    weight.store(scores + key);
    totals += weight;
  }
  const float scale = Base::reciprocal(reduce_sum(totals))[0];
  head.template mix_values<1, 1>(query, first, last - first, scores + first, nullptr, &scale);
}

template <typename Problem>
EDGEKERN_INLINE void attention(const Step& step, const AttentionOperands& operands) {
  constexpr int kBlock = Problem::kQueryBlock, kRest = Problem::kQueryCount % kBlock;
  constexpr ptrdiff_t kBlocks = (Problem::kQueryCount + kBlock - 1) / kBlock;
  const auto attend = [&](ptrdiff_t first, ptrdiff_t last, char* bytes) {
    float* const scratch = reinterpret_cast<float*>(bytes);
    for (ptrdiff_t item = first; item < last; ++item) {
      const Head<Problem> head(operands, item / kBlocks);
      const ptrdiff_t query = item % kBlocks * kBlock;
      if constexpr (kBlock == 1) {
        attend_one_query(head, query, scratch);
      } else if (query + kBlock <= Problem::kQueryCount) {
        QueryBlock<Problem, kBlock>{head, query}.attend(scratch);
      } else if constexpr (kRest != 0) {
        QueryBlock<Problem, kRest>{head, query}.attend(scratch);
      }
    }
  };
  share(step, Problem::kHeads * kBlocks, Problem::kGrain, attend);
}

}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model
