// Tensor cores, and the loads that feed them.
//
// Lane 4g + t holds, in each of its registers, the t-th word of row g of a tile that is 8 rows of 4
// words. A's tiles go down and then along K. B's go along K, and a tile's rows are B's columns.
#include "../interpreter/builder.h"
#include "../interpreter/numbers.h"

namespace sim {
namespace {

// Where mma's operands start among a step's rows.
enum { kD = 0, kA = 4, kB = 8, kC = 10 };

void require_whole_warp(const Warp& warp) {
  if (warp.active != kAllLanes) {
    fail(cudaErrorIllegalInstruction, "only lanes %#x of warp %u are here", warp.active,
         warp.index);
  }
}

u32 transposed_word(const u32* tile, int lane) {
  const int row = lane / 4, column = lane % 4 * 2, shift = row % 2 * 16;
  return u16(tile[column * 4 + row / 2] >> shift) | tile[column * 4 + 4 + row / 2] >> shift << 16;
}

template <bool kTransposed>
void load_matrices(Warp& warp, const Step& step) {
  require_whole_warp(warp);
  const Accesses accesses(warp, step, step.rows[0], kAllLanes >> (kLanes - 8 * step.count), 16);
  accesses.read(warp, Use::kRead);
  for (u32 i = 0; i < step.count; ++i) {
    u32 tile[kLanes];
    for (int row = 0; row < 8; ++row) memcpy(tile + 4 * row, accesses.data[8 * i + row], 16);
    for (int lane = 0; lane < kLanes; ++lane) {
      warp[step.rows[1 + i]][lane] = kTransposed ? transposed_word(tile, lane) : tile[lane];
    }
  }
}

void transpose_matrix(Warp& warp, const Step& step) {
  require_whole_warp(warp);
  const Lanes tile = warp.rows[step.rows[1]];
  for (int lane = 0; lane < kLanes; ++lane)
    warp[step.rows[0]][lane] = transposed_word(tile.of, lane);
}

// `Element` decodes the low bits of a word. `count` is the number of B's registers.
template <class Sum, int kPerWord, class Element, bool kHalfSums>
void multiply(Warp& warp, const Step& step) {
  require_whole_warp(warp);
  Sum a[16][8 * kPerWord], b[8 * kPerWord][8], sums[16][8];
  for (int tile = 0; tile < step.count; ++tile) {
    for (int part = 0; part < kPerWord; ++part) {
      Sum upper[kLanes], lower[kLanes], right[kLanes];
      for (int lane = 0, shift = part * 32 / kPerWord; lane < kLanes; ++lane) {
        upper[lane] = Element{}(warp[step.rows[kA + 2 * tile]][lane] >> shift);
        lower[lane] = Element{}(warp[step.rows[kA + 2 * tile + 1]][lane] >> shift);
        right[lane] = Element{}(warp[step.rows[kB + tile]][lane] >> shift);
      }
      for (int lane = 0; lane < kLanes; ++lane) {
        const int k = (4 * tile + lane % 4) * kPerWord + part;
        a[lane / 4][k] = upper[lane];
        a[lane / 4 + 8][k] = lower[lane];
        b[k][lane / 4] = right[lane];
      }
    }
  }
  const auto sum = [&](int i, int lane) -> Sum& {
    return sums[i / 2 * 8 + lane / 4][lane % 4 * 2 + i % 2];
  };
  for (int i = 0; i < 4; ++i) {
    for (int lane = 0; lane < kLanes; ++lane) {
      sum(i, lane) = kHalfSums ? Sum(from_half(warp[step.rows[kC + i / 2]][lane] >> i % 2 * 16))
                               : warp.get<Sum>(step.rows[kC + i], lane);
    }
  }
  for (int k = 0; k < 4 * kPerWord * step.count; ++k) {
    for (int row = 0; row < 16; ++row) {
      for (int column = 0; column < 8; ++column) sums[row][column] += a[row][k] * b[k][column];
    }
  }
  for (int i = 0; i < (kHalfSums ? 2 : 4); ++i) {
    for (int lane = 0; lane < kLanes; ++lane) {
      warp[step.rows[kD + i]][lane] =
          kHalfSums ? to_half(sum(2 * i, lane)) | to_half(sum(2 * i + 1, lane)) << 16
                    : std::bit_cast<u32>(sum(i, lane));
    }
  }
  ++counters.mma;
}

Handler multiplier(Type sums, Type elements) {
  using Half = decltype([](u32 bits) { return from_half(bits); });
  using Brain = decltype([](u32 bits) { return from_bfloat(bits); });
  using Tensor = decltype([](u32 bits) { return std::bit_cast<float>(bits & ~0x1fffu); });
  using Byte = decltype([](u32 bits) { return u32(int8_t(bits)); });
  if (elements.is(Type::kFloat, 16)) {
    return sums.bits == 16 ? multiply<float, 2, Half, true> : multiply<float, 2, Half, false>;
  }
  if (elements.kind == Type::kBrain) return multiply<float, 2, Brain, false>;
  if (elements.kind == Type::kTensor) return multiply<float, 1, Tensor, false>;
  if (elements.is(Type::kSigned, 8)) return multiply<u32, 4, Byte, false>;
  unsupported();
}

void place_rows(const Operand& operand, Row* rows) {
  for (const Operand& element : operand.elements()) *rows++ = element;
}

}  // namespace

bool build_matrix(Builder& builder, const Instruction& instruction) {
  Step* step;
  if (instruction.name == "ldmatrix") {
    step = &builder.emit(instruction.has("trans") ? load_matrices<true> : load_matrices<false>,
                         {instruction[1]});
    set_address(*step, instruction, instruction[1]);
    step->count = instruction[0].elements().size();
    place_rows(instruction[0], step->rows + 1);
  } else if (instruction.name == "movmatrix") {
    step = &builder.emit(transpose_matrix, {instruction[0], instruction[1]});
  } else if (instruction.name == "mma") {
    if (instruction.operands.size() != 4 || instruction[1].elements().size() < 2 ||
        instruction.has("m8n8k4") || instruction.type(1).kind != instruction.type(2).kind) {
      unsupported();
    }
    step = &builder.emit(multiplier(instruction.type(0), instruction.type(1)));
    step->count = instruction[2].elements().size();
    for (int i = 0; int first : {kD, kA, kB, kC}) place_rows(instruction[i++], step->rows + first);
  } else {
    return false;
  }
  step->flow = Flow::kCollective;
  step->members = builder.constant(kAllLanes);
  return true;
}

}  // namespace sim
