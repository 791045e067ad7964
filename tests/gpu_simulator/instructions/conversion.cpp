// Moves between registers, and conversions between types and between spaces.
#include "../interpreter/builder.h"
#include "../interpreter/numbers.h"

namespace sim {
namespace {

void build_move(Builder& builder, const Instruction& instruction) {
  const Operand &target = instruction[0], &source = instruction[1];
  const int bits = instruction.type().bits;
  if (const size_t count = source.items.size()) {
    const Type part{Type::kBits, u8(bits / count)};
    std::vector<Row> rows(source.items.begin(), source.items.end());
    for (Type type = part; type.bits < std::min(bits, 32); type.bits *= 2) {
      for (size_t i = 0; i < rows.size() / 2; ++i)
        rows[i] = builder.paired(rows[2 * i], rows[2 * i + 1], type);
      rows.resize(rows.size() / 2);
    }
    for (size_t i = 0; i < rows.size(); ++i) builder.copy(target + i, rows[i], 32);
  } else if (const size_t count = target.items.size()) {
    for (size_t i = 0, shift = 0; i < count; ++i, shift += bits / count) {
      builder.emit(lanewise([](u32 a, u32 n) { return a >> n; }),
                   {target.items[i], Row(source + shift / 32), builder.constant(shift % 32)});
    }
  } else if (source.offset) {
    const Row sum = builder.compute(lanewise([](u64 a, u64 b) { return a + b; }),
                                    {source, builder.constant(source.offset)});
    builder.copy(target, sum, bits);
  } else {
    builder.copy(target, builder.predicate(source), bits);
  }
}

// Only shared addresses differ from their generic ones.
void build_address_conversion(Builder& builder, const Instruction& instruction) {
  const bool is_shared = instruction.has("shared") || instruction.has("shared::cta");
  const u64 window = !is_shared ? 0 : instruction.has("to") ? -kSharedWindow : kSharedWindow;
  builder.emit(lanewise([](u64 a, u64 b) { return a + b; }),
               {instruction[0], instruction[1], builder.constant(window + instruction[1].offset)});
}

void build_space_test(Builder& builder, const Instruction& instruction) {
  const u64 window = instruction.has("global")  ? 0
                     : instruction.has("local") ? kLocalWindow
                                                : kSharedWindow;
  builder.emit(lanewise([](u64 a, u64 window) -> u32 { return a >> 48 == window >> 48; }),
               {instruction[0], instruction[1], builder.constant(window)});
}

Row as_long(Builder& builder, Row row, Type type) {
  if (type.bits == 64) return row;
  return builder.compute(type.is_signed() ? lanewise([](i32 a) { return i64{a}; })
                                          : lanewise([](u32 a) { return u64{a}; }),
                         {builder.extended(row, type)});
}

u64 highest_of(Type type) { return ~u64{0} >> (64 - type.bits + type.is_signed()); }
u64 lowest_of(Type type) { return type.is_signed() ? ~highest_of(type) : 0; }

Row integer_to_integer(Builder& builder, const Instruction& instruction, Type to, Type from) {
  Row row = instruction[1];
  if (instruction.has("sat")) {
    const Handler run = lanewise([](u64 a, u32 is_signed, i64 lowest, u64 highest) -> u64 {
      return is_signed && i64(a) < 0 ? std::max(i64(a), lowest) : std::min(a, highest);
    });
    return builder.compute(run,
                           {as_long(builder, row, from), builder.constant(from.is_signed()),
                            builder.constant(lowest_of(to)), builder.constant(highest_of(to))});
  }
  if (to.bits == 64) return as_long(builder, row, from);
  row = builder.extended(row, from);
  // A register that is wider than the type gets the value extended.
  return instruction[0].bits == 64 ? as_long(builder, row, to) : builder.extended(row, to);
}

Row integer_to_float(Builder& builder, const Instruction& instruction, Type to, Type from) {
  const Handler run = to.bits == 32
                          ? (from.is_signed() ? lanewise([](i64 a) { return float(a); })
                                              : lanewise([](u64 a) { return float(a); }))
                          : (from.is_signed() ? lanewise([](i64 a) { return double(a); })
                                              : lanewise([](u64 a) { return double(a); }));
  const Row row = builder.compute(run, {as_long(builder, instruction[1], from)});
  builder.round_as(instruction);
  return to.bits == 32 ? row : builder.narrowed(row, to, instruction);
}

Row source_as_double(Builder& builder, const Instruction& instruction, Row row, int half = 0) {
  const Type from = instruction.type(1);
  row = builder.widened(from.bits == 32 ? flushed(builder, instruction, row) : row, from, half);
  for (Word mode : {"rni", "rzi", "rmi", "rpi"}) {
    if (!instruction.has(mode)) continue;
    row = builder.compute(lanewise([](double a) { return std::nearbyint(a); }), {row});
    builder.round_as(instruction);
  }
  return row;
}

Row float_to_integer(Builder& builder, const Instruction& instruction, Type to, Type from) {
  const Handler run = lanewise([](double a, i64 lowest, u64 highest, u64 for_nan) -> u64 {
    if (a != a) return for_nan;
    return a <= double(lowest) ? lowest : a >= double(highest) ? highest : a < 0 ? i64(a) : u64(a);
  });
  const u64 for_nan = to.bits == 64 || from.bits == 64 ? u64{1} << (to.bits - 1) : 0;
  return builder.compute(
      run, {source_as_double(builder, instruction, instruction[1]), builder.constant(lowest_of(to)),
            builder.constant(highest_of(to)), builder.constant(for_nan)});
}

// The conversions that kernels spend their time in.
Handler quick_conversion(const Instruction& instruction, Type to, Type from) {
  if (instruction.modifiers.size() != 2u + instruction.has("rn")) return nullptr;
  if (to.is(Type::kFloat, 32) && from.bits == 16) {
    return from.kind == Type::kBrain ? lanewise([](u32 a) { return from_bfloat(a); })
                                     : lanewise([](u32 a) { return from_half(a); });
  }
  if (to.bits != 16 || from.bits != 32) return nullptr;
  return to.kind == Type::kBrain ? lanewise([](float a) { return to_bfloat(a); })
                                 : lanewise([](float a) { return to_half(a); });
}

Row float_to_float(Builder& builder, const Instruction& instruction, Type to, Type from) {
  if (to.kind == Type::kTensor) {
    if (!instruction.has("rna")) unsupported();
    return builder.compute(lanewise([](float a) {
                             return a != a ? 0x7fffe000
                                           : (std::bit_cast<u32>(a) + 0x1000) & ~0x1fffu;
                           }),
                           {instruction[1]});
  }
  const auto convert = [&](Row row, int half) {
    if (const Handler run = quick_conversion(instruction, to, from))
      return builder.compute(run, {row});
    row = clamped(builder, instruction, source_as_double(builder, instruction, row, half), 64);
    row = builder.narrowed(row, to, instruction);
    return to.bits == 32 ? flushed(builder, instruction, row) : row;
  };
  if (!to.pair) return convert(instruction[1], 0);
  if (from.pair) return builder.paired(convert(instruction[1], 0), convert(instruction[1], 1), to);
  return builder.paired(convert(instruction[2], 0), convert(instruction[1], 0), to);
}

void build_type_conversion(Builder& builder, const Instruction& instruction) {
  if (instruction.has("pack")) unsupported();
  const Type to = instruction.type(0), from = instruction.type(1);
  const auto convert = to.is_float() ? (from.is_float() ? float_to_float : integer_to_float)
                                     : (from.is_float() ? float_to_integer : integer_to_integer);
  builder.copy(instruction[0], convert(builder, instruction, to, from), instruction[0].bits);
}

}  // namespace

bool build_conversion(Builder& builder, const Instruction& instruction) {
  if (instruction.name == "mov") {
    build_move(builder, instruction);
  } else if (instruction.name == "cvt") {
    build_type_conversion(builder, instruction);
  } else if (instruction.name == "cvta") {
    build_address_conversion(builder, instruction);
  } else if (instruction.name == "isspacep") {
    build_space_test(builder, instruction);
  } else {
    return false;
  }
  return true;
}

}  // namespace sim
