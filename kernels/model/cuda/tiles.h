// Tiles of matrices in shared memory, and a warp's share of their product.
#pragma once

#include "cuda/tile/dot.h"
#include "model/cuda/lanes.h"

namespace edgekern::model::device {

template <typename T>
EDGEKERN_DEVICE T& shared_memory_as() {
  return *reinterpret_cast<T*>(shared_memory());
}

// Once for each kernel that is launched with so much shared memory.
template <typename Kernel>
cudaError_t allow_shared_memory(Kernel* kernel, int bytes) {
  if (bytes <= 48 << 10) return cudaSuccess;
  return cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel),
                              cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
}

EDGEKERN_DEVICE int32_t shared_offset(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer)) - shared_address(0);
}

// Until the whole block's copies have arrived, but for those of the last kPending groups.
template <int kPending>
EDGEKERN_DEVICE void wait_for_tiles() {
  wait_for_copies<kPending>();
  __syncthreads();
}

// A negative offset gives zeros.
template <int kLanes, typename T>
EDGEKERN_DEVICE void start_copy(T* to, const T* source, int offset) {
  const T* const from = source + max(offset, 0);
  if constexpr (kLanes * sizeof(T) >= 4) {
    copy_async<kLanes * sizeof(T)>(shared_offset(to), __cvta_generic_to_global(from), offset >= 0);
  } else {
    const T element = __ldg(from);
    *to = offset < 0 ? T{} : element;
  }
}

// Its lines are a multiple of 32 bytes long. The padding puts any eight in different banks.
template <typename Format, int kLines, int kLength>
struct alignas(16) SharedTile {
  static constexpr int kPitch = kLength + kPackedLanes<Format>;

  Stored<Format> at[kLines][kPitch];

  // Starts to copy a part of one of Source's matrices. What lies outside that becomes 0.
  //
  // Source has kLines and kLength; kLanes, the elements in each copy; kIsAlongLines, whether
  // neighbours in a line are the ones that lie close; and offset(matrix, line, position).
  template <int kThreads, typename Source>
  EDGEKERN_DEVICE void fill(const Stored<Format>* source, unsigned matrix, unsigned first_line,
                            unsigned first_position) {
    constexpr int kPerLine = kLength / Source::kLanes, kCopies = kLines * kPerLine;
    constexpr int kSideBySide = Source::kIsAlongLines ? kPerLine : 4;
#pragma unroll 8
    for (int round = 0; round < parts_of(kCopies, kThreads); ++round) {
      const unsigned i = round * kThreads + threadIdx.x % kThreads;
      if (kCopies % kThreads != 0 && i >= kCopies) break;
      const unsigned own_line = i / kSideBySide % kLines;
      const unsigned own_position =
          (i / (kSideBySide * kLines) * kSideBySide + i % kSideBySide) * Source::kLanes;
      const unsigned line = first_line + own_line, position = first_position + own_position;
      const bool is_inside =
          (Source::kLines % kLines == 0 || line < Source::kLines) && position < Source::kLength;
      const int offset = Source::offset(matrix, line, position);
      start_copy<Source::kLanes>(&at[own_line][own_position], source, is_inside ? offset : -1);
    }
  }
};

// The sums of kRows by kColumns products, a multiple of 16 by one of 8, in a warp's registers.
// Only 16-bit floats go to the tensor cores, which would round float32.
template <typename Format, int kRows, int kColumns>
class WarpTile {
  using Element = Stored<Format>;
  static constexpr int kDown = kRows / 8, kAcross = kColumns / 8;

 public:
  // How much of the depth one `add` takes.
  static constexpr int kStep = 32 / sizeof(Element);

  // `left` has a line for each row. `right` has one for each column, or if kIsByDepth one for each
  // step of the depth.
  template <int kLeftPitch, int kRightPitch, bool kIsByDepth = false>
  EDGEKERN_DEVICE void add(const Element* left, const Element* right) {
    if constexpr (kIsHalf<Format>) {
      add_halves<kLeftPitch, kRightPitch, kIsByDepth>(left, right);
    } else {
      add_floats<kLeftPitch, kRightPitch, kIsByDepth>(left, right);
      add_floats<kLeftPitch, kRightPitch, kIsByDepth>(left + 4,
                                                      right + 4 * (kIsByDepth ? kRightPitch : 1));
    }
  }

  // Calls visit(row, column, sums) for this thread's pairs of neighbouring sums.
  template <typename Visit>
  EDGEKERN_DEVICE void for_each(const Visit& visit) {
#pragma unroll
    for (int i = 0; i < kDown; ++i) {
#pragma unroll
      for (int j = 0; j < kAcross; ++j) visit(row(i), column(j), sums_[i][j]);
    }
  }

 private:
  static EDGEKERN_DEVICE unsigned lane() { return threadIdx.x % kWarpSize; }
  static EDGEKERN_DEVICE unsigned row(int i) { return 8 * i + place() / 4; }
  static EDGEKERN_DEVICE unsigned column(int j) { return 8 * j + place() % 4 * 2; }

  // In eight rows of four threads. For float32, each four lanes form a square: shared memory serves
  // 16-byte reads at twice the rate if lanes share them in pairs.
  static EDGEKERN_DEVICE unsigned place() {
    return kIsHalf<Format> ? lane() : (lane() & ~6u) | (lane() & 2) << 1 | (lane() & 4) >> 1;
  }

  // Four steps of the depth.
  template <int kLeftPitch, int kRightPitch, bool kIsByDepth>
  EDGEKERN_DEVICE void add_floats(const float* left, const float* right) {
    Lanes<float, 4> rows[kDown];
#pragma unroll
    for (int i = 0; i < kDown; ++i) rows[i] = read_packed<float, 4>(left + row(i) * kLeftPitch);
#pragma unroll
    for (int j = 0; j < kAcross; ++j) {
      Lanes<float, 4> even, odd;
      if constexpr (kIsByDepth) {
#pragma unroll
        for (int k = 0; k < 4; ++k) {
          const auto pair = read_packed<float, 2>(right + k * kRightPitch + column(j));
          even[k] = pair[0], odd[k] = pair[1];
        }
      } else {
        even = read_packed<float, 4>(right + column(j) * kRightPitch);
        odd = read_packed<float, 4>(right + (column(j) + 1) * kRightPitch);
      }
#pragma unroll
      for (int n = 0; n < 4 * kDown; ++n) {
        const int k = n / kDown, i = n % kDown;
        sums_[i][j][0] = fmaf(rows[i][k], even[k], sums_[i][j][0]);
        sums_[i][j][1] = fmaf(rows[i][k], odd[k], sums_[i][j][1]);
      }
    }
  }

  template <int kLeftPitch, int kRightPitch, bool kIsByDepth>
  EDGEKERN_DEVICE void add_halves(const uint16_t* left, const uint16_t* right) {
    Fragment rows[kDown / 2];
#pragma unroll
    for (int i = 0; i < kDown / 2; ++i) {
      const uint16_t* line = left + (16 * i + lane() % 16) * kLeftPitch + lane() / 16 * 8;
      rows[i] = load_fragment<false>(shared_offset(line));
    }
    Fragment columns;
#pragma unroll
    for (int j = 0; j < kAcross; ++j) {
      if (j % 2 == 0) {
        // A fragment has 16 columns. Of the last, only 8 may be there.
        const unsigned first = 8 * (j + 1 < kAcross ? j + lane() / 16 : j);
        const unsigned at = kIsByDepth ? lane() % 16 * kRightPitch + first
                                       : (first + lane() % 8) * kRightPitch + lane() / 8 % 2 * 8;
        columns = load_fragment<kIsByDepth>(shared_offset(right + at));
      }
#pragma unroll
      for (int i = 0; i < kDown / 2; ++i) {
        Lanes<float, 2>& upper = sums_[2 * i][j];
        Lanes<float, 2>& lower = sums_[2 * i + 1][j];
        mma<Format>(rows[i], columns, j % 2, upper[0], upper[1], lower[0], lower[1]);
      }
    }
  }

  Lanes<float, 2> sums_[kDown][kAcross] = {};
};

}  // namespace edgekern::model::device
