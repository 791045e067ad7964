// Loads, stores, atomics and asynchronous copies.
#include "../interpreter/builder.h"
#include "../interpreter/numbers.h"

namespace sim {
namespace {

// The first row is the address, and the vector's elements follow.
template <class T>
void load(Warp& warp, const Step& step) {
  const Accesses accesses(warp, step, step.rows[0], warp.active, step.count * sizeof(T));
  accesses.read(warp, step.use);
  for (u32 i = 0; i < step.count; ++i) {
    u32* row = warp[step.rows[1 + i]];
    for (int lane : LanesOf{warp.active}) {
      T value;
      memcpy(&value, accesses.data[lane] + i * sizeof(T), sizeof(T));
      row[lane] = value;
      if constexpr (sizeof(T) == 8) warp[step.rows[1 + i] + 1][lane] = value >> 32;
    }
  }
}

template <class T>
void store(Warp& warp, const Step& step) {
  const Accesses accesses(warp, step, step.rows[0], warp.active, step.count * sizeof(T));
  for (int lane : LanesOf{warp.active}) {
    T values[16 / sizeof(T)];
    for (u32 i = 0; i < step.count; ++i) {
      const Row row = step.rows[1 + i];
      values[i] = sizeof(T) == 8 ? warp.get<u64>(row, lane) : warp[row][lane];
    }
    accesses.write(warp, step.use, lane, values);
  }
}

// Most loads of parameters are the same for every lane.
template <class T>
void load_parameter(Warp& warp, const Step& step) {
  const u64 address = warp.get<u64>(step.rows[0], 0) + step.number;
  const Region& parameters = warp.block->parameters;
  if (!parameters.holds(address, sizeof(T))) return load<T>(warp, step);
  T value;
  memcpy(&value, parameters.at(address), sizeof(T));
  warp.fill(step.rows[1], value);
  if constexpr (sizeof(T) == 8) warp.fill(step.rows[1] + 1, value >> 32);
}

Handler load_handler(Type type) {
  switch (type.bits << type.pair) {
    case 8: return type.is_signed() ? load<int8_t> : load<u8>;
    case 16: return type.is_signed() ? load<int16_t> : load<u16>;
    case 32: return load<u32>;
    default: return load<u64>;
  }
}

Handler store_handler(Type type) {
  switch (type.bits << type.pair) {
    case 8: return store<u8>;
    case 16: return store<u16>;
    case 32: return store<u32>;
    default: return store<u64>;
  }
}

bool orders_memory(const Instruction& instruction) {
  return instruction.has("acquire") || instruction.has("release") || instruction.has("acq_rel");
}

Step& emit_transfer(Builder& builder, const Instruction& instruction, Handler run, Use use,
                    const Operand& address, const std::vector<Operand>& values) {
  if (values.size() * instruction.type().bits > 128) unsupported();
  Step& step = builder.emit(run, {address});
  set_address(step, instruction, address);
  step.count = values.size();
  std::copy(values.begin(), values.end(), step.rows + 1);
  const bool is_volatile = instruction.has("volatile") || instruction.has("relaxed");
  step.use = is_volatile || orders_memory(instruction) ? Use::kVolatile : use;
  return step;
}

void build_load(Builder& builder, const Instruction& instruction) {
  const Type type = instruction.type();
  const std::vector<Operand> values = instruction[0].elements();
  const Row address = instruction[1];
  Handler run = load_handler(type);
  if (instruction.has("param") && values.size() == 1 && type.bits >= 32 &&
      std::ranges::count(builder.kernel.constants, address, &std::pair<Row, u64>::first)) {
    run = type.bits == 64 ? load_parameter<u64> : load_parameter<u32>;
  }
  emit_transfer(builder, instruction, run, instruction.has("nc") ? Use::kReadOnly : Use::kRead,
                instruction[1], values);
  for (const Operand& value : values) {
    if (value.bits < 64 || type.bits == 64) continue;
    builder.emit(type.is_signed() ? lanewise([](i32 a) { return i64{a}; })
                                  : lanewise([](u32 a) { return u64{a}; }),
                 {value, value});
  }
}

u64 add_floats(Type type, u64 a, u64 b) {
  using std::bit_cast;
  if (type.bits == 64) return bit_cast<u64>(bit_cast<double>(a) + bit_cast<double>(b));
  if (type.bits == 32) return bit_cast<u32>(bit_cast<float>(u32(a)) + bit_cast<float>(u32(b)));
  const Format format = format_of(type.kind);
  const auto half = [&](int shift) {
    return format.encode(format.decode(a >> shift) + format.decode(b >> shift), false) << shift;
  };
  return half(0) | half(16);
}

constexpr Word kAtomicOperations[] = {"add", "and", "or",  "xor", "exch",
                                      "cas", "min", "max", "inc", "dec"};

u64 atomic_result(Word operation, Type type, u64 old, u64 value, u64 other) {
  const int unused = 64 - (type.bits << type.pair);
  value = value << unused >> unused;
  const bool less = type.is_signed() ? i64(old << unused) < i64(value << unused) : old < value;
  if (operation == "add") return type.is_float() ? add_floats(type, old, value) : old + value;
  if (operation == "and") return old & value;
  if (operation == "or") return old | value;
  if (operation == "xor") return old ^ value;
  if (operation == "cas") return old == value ? other : old;
  if (operation == "min") return less ? old : value;
  if (operation == "max") return less ? value : old;
  if (operation == "inc") return less ? old + 1 : 0;
  if (operation == "dec") return old == 0 || old > value ? value : old - 1;
  return value;
}

// The rows are the address, the result and two operands. `count` names the operation.
void atomic(Warp& warp, const Step& step) {
  const u32 size = step.type.bits / 8 << step.type.pair;
  const Accesses accesses(warp, step, step.rows[0], warp.active, size);
  for (int lane : LanesOf{warp.active}) {
    const auto operand = [&](Row row) {
      return size == 8 ? warp.get<u64>(row, lane) : warp[row][lane];
    };
    u64 old = 0;
    memcpy(&old, accesses.data[lane], size);
    const u64 result = atomic_result(kAtomicOperations[step.count], step.type, old,
                                     operand(step.rows[2]), operand(step.rows[3]));
    accesses.write(warp, Use::kAtomic, lane, &result);
    warp[step.rows[1]][lane] = old;
    if (size == 8) warp[step.rows[1] + 1][lane] = old >> 32;
  }
}

void build_atomic(Builder& builder, const Instruction& instruction) {
  const int first = instruction.name == "atom";
  const Word* operation = std::ranges::find_first_of(kAtomicOperations, instruction.modifiers);
  if (operation == std::end(kAtomicOperations) || !instruction[first + 1].items.empty())
    unsupported();
  Step& step = builder.emit(atomic, {instruction[first], first ? instruction[0].row : kNoRow,
                                     instruction[first + 1], instruction.operands.back()});
  set_address(step, instruction, instruction[first]);
  step.type = instruction.type();
  step.count = operation - kAtomicOperations;
}

// The rows are the target, the source's address and how many of the `count` bytes to read.
// The bytes move at once, but any use of them is a fault until they have been waited for.
void start_copy(Warp& warp, const Step& step) {
  const Accesses targets(warp, step, step.rows[0], warp.active, step.count);
  const u32* amounts = warp[step.rows[2]];
  u32 whole = 0;
  for (int lane : LanesOf{warp.active}) whole |= u32(amounts[lane] == step.count) << lane;
  const Accesses sources(warp, {.space = Space::kGlobal, .wide = true}, step.rows[1], whole,
                         step.count);
  sources.read(warp, Use::kRead);
  for (int lane : LanesOf{warp.active}) {
    char bytes[16] = {};
    const u64 source = warp.get<u64>(step.rows[1], lane);
    if (whole >> lane & 1) {
      memcpy(bytes, sources.data[lane], step.count);
    } else if (amounts[lane] > step.count) {
      fail(cudaErrorIllegalInstruction, "a copy of %d bytes cannot read %u", step.count,
           amounts[lane]);
    } else if (amounts[lane]) {
      if (source % step.count)
        fail(cudaErrorMisalignedAddress, "the source is misaligned at %#lx", source);
      memcpy(bytes, device_bytes(source, amounts[lane]), amounts[lane]);
    }
    targets.write(warp, Use::kAsyncWrite, lane, bytes);
    const u32 offset = targets.addresses[lane] - warp.block->shared.base;
    warp.copies.push_back({u32(lane), warp.committed_groups[lane], offset, step.count});
  }
}

void commit_copies(Warp& warp, const Step&) {
  for (int lane : LanesOf{warp.active}) ++warp.committed_groups[lane];
}

// The row says how many of the latest groups may stay in flight.
void wait_for_copies(Warp& warp, const Step& step) {
  std::erase_if(warp.copies, [&](const AsyncCopy& copy) {
    const u32 age = warp.committed_groups[copy.lane] - copy.group;
    if (!(warp.active >> copy.lane & 1) || age <= warp[step.rows[0]][0]) return false;
    std::fill_n(warp.block->shared.written + copy.offset, copy.size, warp.viewpoint(copy.lane).me);
    return true;
  });
}

void build_copy(Builder& builder, const Instruction& instruction) {
  if (instruction.has("commit_group") || instruction.has("wait_all")) builder.emit(commit_copies);
  if (instruction.has("wait_all")) builder.emit(wait_for_copies, {builder.constant(0)});
  if (instruction.has("wait_group")) builder.emit(wait_for_copies, {instruction[0]});
  if (instruction.has("bulk") || instruction.has("mbarrier")) unsupported();
  if (!instruction.has("global")) return;
  const Row source = builder.compute(lanewise([](u64 a, u64 b) { return a + b; }),
                                     {instruction[1], builder.constant(instruction[1].offset)});
  const bool has_amount = instruction.operands.size() > 3u + instruction.has("L2::cache_hint");
  Row amount = instruction[has_amount ? 3 : 2];
  if (has_amount && instruction[3].is_predicate) {
    amount = builder.compute(lanewise([](u32 ignore, u32 size) { return ignore & 1 ? 0 : size; }),
                             {amount, instruction[2]});
  }
  Step& step = builder.emit(start_copy, {instruction[0], source, amount});
  set_address(step, instruction, instruction[0]);
  for (u32 size : {4, 8, 16}) {
    if (instruction[2] == builder.constant(size)) step.count = size;
  }
}

}  // namespace

void set_address(Step& step, const Instruction& instruction, const Operand& operand) {
  step.wide = operand.bits == 64;
  step.number = operand.offset;
  step.space = instruction.has("shared") || instruction.has("shared::cta") ? Space::kShared
               : instruction.has("global")                                 ? Space::kGlobal
               : instruction.has("local")                                  ? Space::kLocal
                                                                           : Space::kGeneric;
}

bool build_access(Builder& builder, const Instruction& instruction) {
  const Word name = instruction.name;
  const bool is_fence = name == "membar" || name == "fence";
  builder.kernel.has_fences |=
      (is_fence && !instruction.has("proxy")) || orders_memory(instruction);
  if (name == "ld" || name == "ldu") {
    build_load(builder, instruction);
  } else if (name == "st") {
    emit_transfer(builder, instruction, store_handler(instruction.type()), Use::kWrite,
                  instruction[0], instruction[1].elements());
  } else if (name == "atom" || name == "red") {
    build_atomic(builder, instruction);
  } else if (name == "cp") {
    build_copy(builder, instruction);
  } else {
    return is_fence || name == "prefetch" || name == "createpolicy" || name == "nanosleep";
  }
  return true;
}

}  // namespace sim
