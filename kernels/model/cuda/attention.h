// softmax(queries keys' * scale + mask) values, without the matrix of scores.
//
// A block takes a tile of one head's queries. The keys go by in tiles, each rescaling the output so
// far. Where that leaves too few blocks, as in decoding, several share the keys, and a second
// kernel merges their results.
#pragma once

#include "model/cuda/teams.h"
#include "model/cuda/tiles.h"

namespace edgekern::model::device {

enum class Masking { kNone, kCausal, kAdds, kReplaces };

// Problem has:
//   Format, kHeads, kScale, kMasking, kZeroesHiddenRows
//   Queries, Keys, Values, Mask, Out   as SharedTile::fill takes them, with a matrix for each head
//   MaskFormat                         the mask has a line for each query
//   kDiagonal                          if causal, query i sees the keys up to i + kDiagonal
//   kTileQueries, kTileKeys            a multiple of 16, and one of 32
//   kSplits                            how many blocks share the keys
//   kAhead                             1 if the next tile of keys is copied during this one's work
template <typename Problem>
struct Attention : Problem {
  using Problem::kAhead, Problem::kMasking, Problem::kSplits;
  using Problem::kTileKeys, Problem::kTileQueries;
  using typename Problem::Format;
  using typename Problem::Keys;
  using typename Problem::MaskFormat;
  using typename Problem::Out;
  using typename Problem::Queries;
  using typename Problem::Values;
  using Element = Stored<Format>;

  static constexpr int kWarps = 4, kThreads = kWarps * kWarpSize;
  static constexpr int kDepth = parts_of(Keys::kLength, 16) * 16;
  static constexpr int kValueDepth = parts_of(Values::kLength, 8 * kWarps) * 8 * kWarps;
  static constexpr int kQueryTiles = parts_of(Queries::kLines, kTileQueries);
  static constexpr int kKeyTiles = parts_of(Keys::kLines, kTileKeys);
  static constexpr int kRows = Problem::kHeads * Queries::kLines;

  // The warps share the columns of both products. For softmax, a team takes each query.
  using Scores = WarpTile<Format, kTileQueries, kTileKeys / kWarps>;
  using Results = WarpTile<Format, kTileQueries, kValueDepth / kWarps>;
  static constexpr int kTeam = kThreads / kTileQueries, kOwnKeys = kTileKeys / kTeam;
  using Threads = Team<kThreads, kTeam>;
  using Row = Lanes<float, kOwnKeys>;

  // Of a query's scores so far: the greatest, and the sum of the powers of their distances from it.
  struct alignas(8) Summary {
    float peak, total;
  };

  struct Shared {
    SharedTile<Format, kTileQueries, kDepth> queries;
    SharedTile<Format, kTileKeys, kDepth> keys[kAhead + 1];
    SharedTile<Format, kTileKeys, kValueDepth> values[kAhead + 1];
    SharedTile<Format, kTileQueries, kTileKeys> weights;
    float scores[kTileQueries][kTileKeys + 8];
    float factors[kTileQueries];
  };

  // Scratch, if there are several splits.
  struct Parts {
    Summary summaries[kSplits][kRows];
    float results[kSplits][kRows][Values::kLength];
  };

  struct Operands {
    const Element *queries, *keys, *values;
    const Stored<MaskFormat>* mask;
    Element* out;
  };

  static EDGEKERN_DEVICE void run(const Operands& operands, Parts* parts) {
    Shared& shared = shared_memory_as<Shared>();
    // The last queries see the most keys, so they start first.
    const unsigned head = blockIdx.x % Problem::kHeads, rest = blockIdx.x / Problem::kHeads;
    const unsigned split = rest % kSplits;
    const unsigned first_query = (kQueryTiles - 1 - rest / kSplits) * kTileQueries;
    const unsigned own = Threads::item(0), query = min(first_query + own, Queries::kLines - 1u);
    const int first = split * parts_of(kKeyTiles, kSplits);
    int last = min(first + parts_of(kKeyTiles, kSplits), kKeyTiles);
    if constexpr (kMasking == Masking::kCausal) {
      last = min(last, parts_of(first_query + kTileQueries + Problem::kDiagonal, kTileKeys));
    }

    shared.queries.template fill<kThreads, Queries>(operands.queries, head, first_query, 0);
    Results results;
    Summary summary{-__builtin_inff(), 0.0f};
#pragma unroll 1
    for (int next = first; next < last + kAhead; ++next) {
      __syncthreads();
      if (next < last) {
        const unsigned key = next * kTileKeys, buffer = next % (kAhead + 1);
        shared.keys[buffer].template fill<kThreads, Keys>(operands.keys, head, key, 0);
        shared.values[buffer].template fill<kThreads, Values>(operands.values, head, key, 0);
      }
      commit_copies();
      if (next - kAhead < first) continue;
      const unsigned tile = next - kAhead, buffer = tile % (kAhead + 1);
      const Row mask = read_mask(operands.mask, head, query, tile * kTileKeys);
      wait_for_tiles<kAhead>();
      score(shared, buffer);
      __syncthreads();
      weigh(shared, mask, query, tile * kTileKeys, summary);
      __syncthreads();
      add_values(shared, buffer, results);
    }

    commit_copies();
    wait_for_tiles<0>();
    if (Threads::member() == 0) {
      if constexpr (kSplits == 1) {
        shared.factors[own] = reciprocal(summary.total);
      } else if (first_query + own < Queries::kLines) {
        parts->summaries[split][head * Queries::kLines + query] = summary;
      }
    }
    __syncthreads();
    results.for_each([&](unsigned i, unsigned j, Lanes<float, 2> pair) {
      const unsigned line = first_query + i, channel = warp() * (kValueDepth / kWarps) + j;
      if (line >= Queries::kLines || channel >= Values::kLength) return;
      const bool is_whole = channel + 1 < Values::kLength;
      if constexpr (kSplits == 1) {
        Element* const to = operands.out + Out::offset(head, line, channel);
        pair[0] *= shared.factors[i], pair[1] *= shared.factors[i];
        if (Out::kLanes > 1) return write_packed<Format, 2>(to, pair);
        store<Format>(to, pair[0]);
        if (is_whole) store<Format>(to + 1, pair[1]);
      } else {
        float* const to = &parts->results[split][head * Queries::kLines + line][channel];
        to[0] = pair[0];
        if (is_whole) to[1] = pair[1];
      }
    });
  }

  // One element of the output to each thread.
  static EDGEKERN_DEVICE void merge(const Parts& parts, Element* out) {
    const unsigned i = blockIdx.x * kThreads + threadIdx.x;
    const unsigned row = i / Values::kLength, channel = i % Values::kLength;
    if (row >= kRows) return;
    float peak = -__builtin_inff(), total = 0.0f, result = 0.0f;
#pragma unroll
    for (int split = 0; split < kSplits; ++split) {
      peak = fmaxf(peak, parts.summaries[split][row].peak);
    }
#pragma unroll
    for (int split = 0; split < kSplits; ++split) {
      const Summary summary = parts.summaries[split][row];
      const float factor = power(summary.peak, peak);
      total += summary.total * factor;
      result += parts.results[split][row][channel] * factor;
    }
    const int offset = Out::offset(row / Queries::kLines, row % Queries::kLines, channel);
    store<Format>(out + offset, result * reciprocal(total));
  }

 private:
  static EDGEKERN_DEVICE unsigned warp() { return threadIdx.x / kWarpSize; }

  // Where in a tile a thread's keys lie: in fours, which the members of its team take in turn.
  static EDGEKERN_DEVICE unsigned own_key(int i) {
    return (i / 4 * kTeam + Threads::member()) * 4 + i % 4;
  }

  static EDGEKERN_DEVICE float power(float score, float peak) {
    return __expf(score - (peak == -__builtin_inff() ? 0.0f : peak));
  }

  static EDGEKERN_DEVICE float reciprocal(float total) {
    return Problem::kZeroesHiddenRows && total == 0.0f ? 0.0f : 1.0f / total;
  }

  static EDGEKERN_DEVICE Row read_mask(const Stored<MaskFormat>* mask, unsigned head,
                                       unsigned query, unsigned first_key) {
    Row row{};
    if constexpr (kMasking == Masking::kAdds || kMasking == Masking::kReplaces) {
#pragma unroll
      for (int i = 0; i < kOwnKeys; ++i) {
        const unsigned key = min(first_key + own_key(i), Keys::kLines - 1u);
        row[i] = load<MaskFormat>(mask + Problem::Mask::offset(head, query, key));
      }
    }
    return row;
  }

  static EDGEKERN_DEVICE void score(Shared& shared, unsigned buffer) {
    constexpr int kPitch = decltype(shared.queries)::kPitch;
    const unsigned first = warp() * (kTileKeys / kWarps);
    Scores scores;
#pragma unroll 4
    for (int k = 0; k < kDepth; k += Scores::kStep) {
      scores.template add<kPitch, kPitch>(&shared.queries.at[0][k],
                                          &shared.keys[buffer].at[first][k]);
    }
    scores.for_each([&](unsigned i, unsigned j, const Lanes<float, 2>& pair) {
      write_packed<float, 2>(&shared.scores[i][first + j], pair);
    });
  }

  static EDGEKERN_DEVICE void weigh(Shared& shared, const Row& mask, unsigned query,
                                    unsigned first_key, Summary& summary) {
    const unsigned own = Threads::item(0);
    Row row;
    Lanes<float, 1> peak{summary.peak}, total{0.0f};
#pragma unroll
    for (int i = 0; i < kOwnKeys; ++i) {
      if (i % 4 == 0) load_packed<float, 4>(&shared.scores[own][own_key(i)], &row[i]);
      const unsigned key = first_key + own_key(i);
      row[i] *= Problem::kScale;
      if (kMasking == Masking::kAdds) row[i] += mask[i];
      if (kMasking == Masking::kReplaces && mask[i] != 0.0f) row[i] = mask[i];
      const bool is_later = kMasking == Masking::kCausal && key > query + Problem::kDiagonal;
      if (is_later || key >= Keys::kLines) row[i] = -__builtin_inff();
      peak[0] = fmaxf(peak[0], row[i]);
    }
    Threads::fold(peak, [](float a, float b) { return fmaxf(a, b); });
#pragma unroll
    for (int i = 0; i < kOwnKeys; ++i) {
      total[0] += row[i] = power(row[i], peak[0]);
      if (i % 4 == 3) store_packed<Format, 4>(&shared.weights.at[own][own_key(i - 3)], &row[i - 3]);
    }
    Threads::fold(total, [](float a, float b) { return a + b; });
    const float factor = power(summary.peak, peak[0]);
    summary = {peak[0], summary.total * factor + total[0]};
    if (Threads::member() == 0) shared.factors[own] = factor;
  }

  static EDGEKERN_DEVICE void add_values(const Shared& shared, unsigned buffer, Results& results) {
    constexpr int kLeftPitch = decltype(shared.weights)::kPitch;
    constexpr int kRightPitch = SharedTile<Format, kTileKeys, kValueDepth>::kPitch;
    results.for_each([&](unsigned i, unsigned, Lanes<float, 2>& pair) {
      pair[0] *= shared.factors[i], pair[1] *= shared.factors[i];
    });
#pragma unroll 4
    for (int k = 0; k < kTileKeys; k += Results::kStep) {
      results.template add<kLeftPitch, kRightPitch, true>(
          &shared.weights.at[0][k], &shared.values[buffer].at[k][warp() * (kValueDepth / kWarps)]);
    }
  }
};

template <typename Kernel>
__global__ void __launch_bounds__(Kernel::kThreads)
    attention_kernel(typename Kernel::Operands operands, typename Kernel::Parts* parts) {
  Kernel::run(operands, parts);
}

template <typename Kernel>
__global__ void __launch_bounds__(Kernel::kThreads)
    merge_kernel(const typename Kernel::Parts* parts, typename Kernel::Element* out) {
  Kernel::merge(*parts, out);
}

template <typename Problem>
cudaError_t set_up_attention() {
  using Kernel = Attention<Problem>;
  return allow_shared_memory(attention_kernel<Kernel>, sizeof(typename Kernel::Shared));
}

template <typename Problem>
void attention(const DeviceStep& step, const typename Attention<Problem>::Operands& operands) {
  using Kernel = Attention<Problem>;
  constexpr int kBlocks = Problem::kHeads * Kernel::kQueryTiles * Problem::kSplits;
  auto* const parts = reinterpret_cast<typename Kernel::Parts*>(step.scratch);
  attention_kernel<Kernel>
      <<<kBlocks, Kernel::kThreads, sizeof(typename Kernel::Shared), step.stream>>>(operands,
                                                                                    parts);
  if constexpr (Problem::kSplits > 1) {
    constexpr int kMerging = parts_of(Kernel::kRows * Kernel::Values::kLength, Kernel::kThreads);
    merge_kernel<Kernel><<<kMerging, Kernel::kThreads, 0, step.stream>>>(parts, operands.out);
  }
}

}  // namespace edgekern::model::device
