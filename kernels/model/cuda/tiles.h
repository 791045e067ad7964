// Tiles of matrices in shared memory, and a warp's share of their product.
#pragma once

#include "model/cuda/lanes.h"

namespace edgekern::model::device {

template <typename T>
EDGEKERN_DEVICE T& shared_memory() {
  extern __shared__ uint4 dynamic_shared_memory[];
  return *reinterpret_cast<T*>(dynamic_shared_memory);
}

// Once for each kernel that is launched with so much shared memory.
template <typename Kernel>
cudaError_t allow_shared_memory(Kernel* kernel, int bytes) {
  if (bytes <= 48 << 10) return cudaSuccess;
  return cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel),
                              cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
}

EDGEKERN_DEVICE uint32_t shared_offset(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

// Ends a group of this thread's copies.
EDGEKERN_DEVICE void end_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Until the whole block's copies have arrived, but for those of the last kPending groups.
template <int kPending>
EDGEKERN_DEVICE void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
  __syncthreads();
}

// A negative offset gives zeros.
template <int kLanes, typename T>
EDGEKERN_DEVICE void start_copy(T* to, const T* source, int offset) {
  constexpr int kBytes = kLanes * sizeof(T);
  const T* const from = source + max(offset, 0);
  const int bytes = offset < 0 ? 0 : kBytes;
  if constexpr (kBytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_offset(to)),
                 "l"(__cvta_generic_to_global(from)), "r"(bytes));
  } else if constexpr (kBytes >= 4) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(shared_offset(to)),
                 "l"(__cvta_generic_to_global(from)), "n"(kBytes), "r"(bytes));
  } else {
    const T element = __ldg(from);
    *to = bytes ? element : T{};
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
// 16-bit floats are multiplied by the tensor cores. Those would round float32, so it is not.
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
    uint32_t rows[kDown / 2][4];
#pragma unroll
    for (int i = 0; i < kDown / 2; ++i) {
      const uint16_t* line = left + (16 * i + lane() % 16) * kLeftPitch + lane() / 16 * 8;
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(rows[i][0]), "=r"(rows[i][1]), "=r"(rows[i][2]), "=r"(rows[i][3])
                   : "r"(shared_offset(line))
                   : "memory");
    }
#pragma unroll
    for (int j = 0; j < kAcross; ++j) {
      uint32_t columns[2];
      if constexpr (kIsByDepth) {
        asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
                     : "=r"(columns[0]), "=r"(columns[1])
                     : "r"(shared_offset(right + lane() % 16 * kRightPitch + 8 * j))
                     : "memory");
      } else {
        const uint16_t* line = right + (8 * j + lane() % 8) * kRightPitch + lane() / 8 % 2 * 8;
        asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                     : "=r"(columns[0]), "=r"(columns[1])
                     : "r"(shared_offset(line))
                     : "memory");
      }
#pragma unroll
      for (int i = 0; i < kDown / 2; ++i) {
        multiply(rows[i], columns, sums_[2 * i][j], sums_[2 * i + 1][j]);
      }
    }
  }

  static EDGEKERN_DEVICE void multiply(const uint32_t (&a)[4], const uint32_t (&b)[2],
                                       Lanes<float, 2>& upper, Lanes<float, 2>& lower) {
#define EDGEKERN_MMA(type)                                                       \
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type            \
               ".f32 "                                                           \
               "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(upper[0]), "+f"(upper[1]), "+f"(lower[0]), "+f"(lower[1])  \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
    if constexpr (std::is_same_v<Format, F16>) {
      EDGEKERN_MMA("f16");
    } else {
      EDGEKERN_MMA("bf16");
    }
#undef EDGEKERN_MMA
  }

  Lanes<float, 2> sums_[kDown][kAcross] = {};
};

}  // namespace edgekern::model::device
