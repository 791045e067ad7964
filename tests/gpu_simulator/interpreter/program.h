// A kernel as the interpreter runs it: steps that each work on all the lanes of a warp.
#pragma once

#include <driver_types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sim {

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;
using i32 = int32_t;
using i64 = int64_t;

constexpr int kLanes = 32;
constexpr u32 kAllLanes = ~0u;

// Generic addresses of the spaces that are not global.
constexpr u64 kSharedWindow = u64{0x7100} << 48;
constexpr u64 kLocalWindow = u64{0x7200} << 48;
constexpr u64 kParameterWindow = u64{0x7300} << 48;
// Shared memory starts here, so that no variable is at address 0.
constexpr u32 kSharedStart = 1024;

struct Fault {
  cudaError_t code;
  std::string message;
};

[[noreturn]] void fail(cudaError_t code, const char* format, ...)
    __attribute__((format(printf, 2, 3)));

struct Counters {
  u64 launches, instructions, global_requests, global_sectors, global_bytes, shared_requests,
      bank_conflicts, mma, copied_bytes, graph_launches, allocations, synchronizations;
};
inline Counters counters;
// Sectors and bank conflicts are costly to count.
inline bool counting = false;

constexpr u64 round_up(u64 size, u64 unit) { return (size + unit - 1) / unit * unit; }

// A register is a row of 32 bits for each lane, or two rows if it has 64: low, then high. The upper
// bits of a narrower one mean nothing. A predicate is the lowest bit. Constants have rows too.
using Row = u32;

// The rows that every kernel starts with.
enum : Row {
  kNoRow = 0,  // Two rows that take unwanted results.
  kThreadIndex = 2,
  kBlockSize = 5,
  kBlockIndex = 8,
  kGridSize = 11,
  kLaneIndex = 14,
  kWarpIndex,
  kCarry,
  kDynamicSharedSize,
  kDynamicShared,  // Two rows.
  kFirstFreeRow = kDynamicShared + 2,
};

struct Type {
  enum Kind : u8 { kBits, kUnsigned, kSigned, kFloat, kBrain, kTensor, kE4M3, kE5M2, kPredicate };
  Kind kind = kBits;
  u8 bits = 0;
  bool pair = false;

  bool is_float() const { return kind >= kFloat && kind <= kE5M2; }
  bool is_signed() const { return kind == kSigned; }
  bool is(Kind other, int width) const { return kind == other && bits == width; }
};

enum class Space : u8 { kGeneric, kGlobal, kShared, kLocal };
enum class Use : u8 { kRead, kReadOnly, kWrite, kAtomic, kAsyncWrite, kVolatile };
enum class Flow : u8 { kNext, kCollective, kJump, kBarrier, kExit };

struct Warp;
struct Step;
using Handler = void (*)(Warp&, const Step&);

struct Step {
  Handler run = nullptr;
  Flow flow = Flow::kNext;
  bool negated = false;  // Of the guard.
  bool first = false;    // An instruction may take several steps.
  Type type;
  u8 count = 0;  // Of a vector's elements.
  Space space = Space::kGeneric;
  Use use = Use::kRead;
  bool wide = false;  // The address has 64 bits.
  Row guard = kNoRow;
  Row members = kNoRow;  // The lanes that a collective waits for.
  u32 rank = 0;          // Lanes that have parted meet again if the lowest rank always runs first.
  Row rows[14] = {};
  i64 number = 0;  // An address's offset, a jump's target, or whatever else `run` needs.
  Handler inner = nullptr;
  const char* source = nullptr;
};

struct Parameter {
  u32 offset, size;
};

struct Kernel {
  std::string name;
  std::vector<Step> steps;
  std::vector<Parameter> parameters;
  std::vector<std::pair<Row, u64>> constants;
  u32 rows = kFirstFreeRow;
  u32 parameter_bytes = 0, shared_bytes = 0, local_bytes = 0;
  u32 max_threads = 1024, required_threads = 0;
  // With fences, blocks may order their accesses in ways that the race check does not follow.
  bool has_fences = false;
};

struct Launch {
  dim3 grid, block;
  size_t dynamic_shared;
  std::vector<char> parameters;
};

void execute(const Kernel& kernel, const Launch& launch);

}  // namespace sim
