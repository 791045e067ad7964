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

void store_matrices(Warp& warp, const Step& step) {
  require_whole_warp(warp);
  const Accesses accesses(warp, step, step.rows[0], kAllLanes >> (kLanes - 8 * step.count), 16);
  for (int lane : LanesOf{accesses.lanes}) {
    accesses.write(warp, Use::kWrite, lane, warp[step.rows[1 + lane / 8]] + lane % 8 * 4);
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

// For ldmatrix: the rows of 16 by 16 of A, or 16 by 8 of B, that a descriptor of wgmma describes.
// The rows are the result, the descriptor, and the first column of B.
template <bool kIsA, bool kTransposed>
void described_addresses(Warp& warp, const Step& step) {
  Lanes addresses;
  for (u32 lane = 0; lane < kLanes; ++lane) {
    const u64 descriptor = warp.get<u64>(step.rows[1], lane);
    const auto field = [&](int first) { return u32(descriptor >> first & 0x3fff) * 16; };
    const u32 start = field(0), leading = field(16), stride = field(32), mode = descriptor >> 62;
    if (!mode) fail(cudaErrorInvalidPtx, "the simulator knows only swizzled descriptors");
    const u32 width = 256 >> mode, second = lane & 8, row = lane % 8;
    const u32 k = kIsA ? lane / 16 * 8 : second;
    const u32 mn = kIsA ? warp.index % 4 * 16 + second : warp[step.rows[2]][lane];
    const u32 address = start + row * width +
                        (kTransposed ? k / 8 * stride + mn * 2 / width * leading + mn * 2 % width
                                     : mn / 8 * stride + k * 2);
    addresses.of[lane] = address ^ (address >> 3 & (width - 16));
  }
  warp.set(step.rows[0], addresses);
}

void begin_reads(Warp& warp, const Step& step) {
  const Region& shared = warp.block->shared;
  for (int lane = 0; lane < 8 * step.count; ++lane) {
    const u32 offset = warp[step.rows[0]][lane] - kSharedStart;
    PendingRead& read = warp.pending_reads.emplace_back(warp.committed_products, offset);
    memcpy(read.bytes, shared.data + offset, sizeof read.bytes);
  }
}

// The row says how many of the latest groups may go on. The others' reads count as happening now.
void finish_reads(Warp& warp, const Step& step) {
  const Region& shared = warp.block->shared;
  const Viewpoint view = warp.viewpoint(stamp::kManyLanes);
  std::erase_if(warp.pending_reads, [&](const PendingRead& read) {
    if (warp.committed_products - read.group <= warp[step.rows[0]][0]) return false;
    if (memcmp(read.bytes, shared.data + read.offset, sizeof read.bytes)) {
      fail(cudaErrorLaunchFailure, "offset %u of shared memory changed under a wgmma", read.offset);
    }
    for (u32 i = read.offset; i < read.offset + sizeof read.bytes; ++i) {
      shared.read[i] = view.joined(shared.read[i]);
    }
    return true;
  });
}

template <bool kIsA>
void load_described(Builder& builder, Row descriptor, bool transposed, u32 column, Row* rows) {
  const Row addresses = builder.compute(
      transposed ? described_addresses<kIsA, true> : described_addresses<kIsA, false>,
      {descriptor, builder.constant(column)});
  for (int i = 0; i < (kIsA ? 4 : 2); ++i) rows[i] = builder.temporary();
  Step& step = builder.emit(transposed ? load_matrices<true> : load_matrices<false>, {addresses});
  step.space = Space::kShared;
  step.count = kIsA ? 4 : 2;
  std::copy_n(rows, step.count, step.rows + 1);
  builder.emit(begin_reads, {addresses}).count = kIsA ? 4 : 2;
}

// Each warp does its own 16 rows at once, as a series of mma.
void build_warpgroup_product(Builder& builder, const Instruction& instruction) {
  const auto is = [&](size_t operand, u64 number) {
    return instruction[operand].row == builder.constant(number);
  };
  if (instruction.type(0).bits != 32 || instruction.type(1).bits != 16 || !is(4, 1) || !is(5, 1)) {
    unsupported();
  }
  const std::vector<Operand> sums = instruction[0].elements();
  Row rows[kC + 4];
  if (instruction[1].items.empty()) {
    load_described<true>(builder, instruction[1], is(6, 1), 0, rows + kA);
  } else {
    place_rows(instruction[1], rows + kA);
  }
  for (u32 first = 0; first < sums.size(); first += 4) {
    const bool transposed = is(instruction.operands.size() - 1, 1);
    load_described<false>(builder, instruction[2], transposed, 2 * first, rows + kB);
    for (int i = 0; i < 4; ++i) {
      rows[kD + i] = sums[first + i];
      rows[kC + i] = builder.compute(lanewise([](u32 sum, u32 kept) { return sum * (kept & 1); }),
                                     {rows[kD + i], instruction[3]});
    }
    Step& step = builder.emit(multiplier(instruction.type(0), instruction.type(1)));
    step.count = 2;
    std::ranges::copy(rows, step.rows);
  }
}

}  // namespace

bool build_matrix(Builder& builder, const Instruction& instruction) {
  if (instruction.name == "wgmma") {
    Step& meeting = builder.emit([](Warp& warp, const Step&) { require_whole_warp(warp); });
    meeting.flow = Flow::kCollective;
    meeting.members = builder.constant(kAllLanes);
    if (instruction.has("mma_async")) build_warpgroup_product(builder, instruction);
    if (instruction.has("wait_group")) builder.emit(finish_reads, {instruction[0]});
    if (instruction.has("commit_group")) {
      builder.emit([](Warp& warp, const Step&) { ++warp.committed_products; });
    }
    return true;
  }
  Step* step;
  if (instruction.name == "ldmatrix") {
    step = &builder.emit(instruction.has("trans") ? load_matrices<true> : load_matrices<false>,
                         {instruction[1]});
    set_address(*step, instruction, instruction[1]);
    step->count = instruction[0].elements().size();
    place_rows(instruction[0], step->rows + 1);
  } else if (instruction.name == "stmatrix" && !instruction.has("trans")) {
    step = &builder.emit(store_matrices, {instruction[0]});
    set_address(*step, instruction, instruction[0]);
    step->count = instruction[1].elements().size();
    place_rows(instruction[1], step->rows + 1);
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
