// Integer arithmetic and logic. Narrow integers are extended, and worked on as 32 bits.
#include <limits>

#include "../interpreter/builder.h"

namespace sim {
namespace {

template <class T>
constexpr u32 kWidth = 8 * sizeof(T);

template <class T>
T high_product(T a, T b) {
  if constexpr (sizeof(T) == 4) {
    return u64(a) * u64(b) >> 32;
  } else {
    return __uint128_t(a) * __uint128_t(b) >> 64;
  }
}

template <class T>
T extract_field(T a, u32 start, u32 length) {
  using U = std::make_unsigned_t<T>;
  start &= 255;
  length &= 255;
  if (!length) return 0;
  if (start >= kWidth<T>) return a < 0 ? -1 : 0;
  length = std::min(length, kWidth<T> - start);
  return T(U(a) << (kWidth<T> - start - length)) >> (kWidth<T> - length);
}

template <class T>
T insert_field(T field, T base, u32 start, u32 length) {
  start &= 255;
  length &= 255;
  if (start >= kWidth<T>) return base;
  const T mask = (length >= kWidth<T> ? ~T{0} : (T{1} << length) - 1) << start;
  return (base & ~mask) | (field << start & mask);
}

template <class T>
T reverse_bits(T a) {
  T result = 0;
  for (u32 i = 0; i < kWidth<T>; ++i) result = result << 1 | (a >> i & 1);
  return result;
}

// Those that do not care about the sign.
template <class T>
Handler unsigned_handler(const Instruction& instruction) {
  const Word name = instruction.name;
  if (name == "add") return lanewise([](T a, T b) { return a + b; });
  if (name == "sub") return lanewise([](T a, T b) { return a - b; });
  if (name == "mul" && instruction.has("lo")) return lanewise([](T a, T b) { return a * b; });
  if (name == "mad" && instruction.has("lo"))
    return lanewise([](T a, T b, T c) { return a * b + c; });
  if (name == "neg") return lanewise([](T a) { return -a; });
  if (name == "and") return lanewise([](T a, T b) { return a & b; });
  if (name == "or") return lanewise([](T a, T b) { return a | b; });
  if (name == "xor") return lanewise([](T a, T b) { return a ^ b; });
  if (name == "not") return lanewise([](T a) { return ~a; });
  if (name == "shl") return lanewise([](T a, u32 n) { return n < kWidth<T> ? a << n : 0; });
  if (name == "popc") return lanewise([](T a) { return std::popcount(a); });
  if (name == "clz") return lanewise([](T a) { return std::countl_zero(a); });
  if (name == "brev") return lanewise([](T a) { return reverse_bits(a); });
  if (name == "bfi")
    return lanewise([](T a, T b, u32 c, u32 d) { return insert_field(a, b, c, d); });
  return nullptr;
}

template <class T>
Handler sign_aware_handler(const Instruction& instruction) {
  using U = std::make_unsigned_t<T>;
  const Word name = instruction.name;
  if (instruction.has("wide")) {
    if (name == "mul") return lanewise([](T a, T b) { return u64(a) * u64(b); });
    if (name == "mad") return lanewise([](T a, T b, u64 c) { return u64(a) * u64(b) + c; });
  }
  if (name == "mul") return lanewise([](T a, T b) { return high_product(a, b); });
  if (name == "mad") return lanewise([](T a, T b, U c) { return high_product(a, b) + c; });
  if (name == "min") return lanewise([](T a, T b) { return a < b ? a : b; });
  if (name == "max") return lanewise([](T a, T b) { return a > b ? a : b; });
  if (name == "abs") return lanewise([](T a) { return a < 0 ? -U(a) : U(a); });
  if (name == "sad")
    return lanewise([](T a, T b, U c) { return c + (a < b ? U(b) - a : U(a) - b); });
  if (name == "bfe") return lanewise([](T a, u32 b, u32 c) { return extract_field(a, b, c); });
  if (name == "shr") {
    return lanewise([](T a, u32 n) -> T { return n < kWidth<T> ? a >> n : -T(a < 0); });
  }
  // Division by zero gives an unspecified value and no fault.
  if (name == "div") {
    return lanewise([](T a, T b) -> T { return !b ? -1 : b < 0 && b == T(-1) ? -U(a) : a / b; });
  }
  if (name == "rem") {
    return lanewise([](T a, T b) -> T { return !b ? -1 : b < 0 && b == T(-1) ? 0 : a % b; });
  }
  if (name == "bfind") {
    if (instruction.has("shiftamt")) {
      return lanewise(
          [](T a) { return U(a < 0 ? ~a : a) ? std::countl_zero(U(a < 0 ? ~a : a)) : -1; });
    }
    return lanewise([](T a) { return i32(std::bit_width(U(a < 0 ? ~a : a))) - 1; });
  }
  return nullptr;
}

u32 permute_bytes(u32 a, u32 b, u32 selectors) {
  u32 result = 0;
  for (int i = 0; i < 4; ++i, selectors >>= 4) {
    const u8 byte = (u64{b} << 32 | a) >> (selectors & 7) * 8;
    result |= u32(selectors & 8 ? (byte >> 7) * 255 : byte) << 8 * i;
  }
  return result;
}

u32 look_up_bits(u32 a, u32 b, u32 c, u32 table) {
  u32 result = 0;
  for (int i = 0; i < 8; ++i) {
    result |= -(table >> i & 1) & (i & 4 ? a : ~a) & (i & 2 ? b : ~b) & (i & 1 ? c : ~c);
  }
  return result;
}

Handler word_handler(const Instruction& instruction) {
  const Word name = instruction.name;
  if (name == "not" && instruction.has("pred")) return lanewise([](u32 a) { return ~a & 1; });
  if (name == "prmt" && instruction.modifiers.size() == 1) {
    return lanewise([](u32 a, u32 b, u32 c) { return permute_bytes(a, b, c); });
  }
  if (name == "lop3") {
    return lanewise([](u32 a, u32 b, u32 c, u32 table) { return look_up_bits(a, b, c, table); });
  }
  return nullptr;
}

Handler integer_handler(const Instruction& instruction, Type type) {
  if (const Handler run = word_handler(instruction)) return run;
  const bool wide = type.bits == 64;
  if (const Handler run = (wide ? unsigned_handler<u64> : unsigned_handler<u32>)(instruction))
    return run;
  if (type.is_signed())
    return (wide ? sign_aware_handler<i64> : sign_aware_handler<i32>)(instruction);
  return (wide ? sign_aware_handler<u64> : sign_aware_handler<u32>)(instruction);
}

void build_funnel_shift(Builder& builder, const Instruction& instruction) {
  const Row amount =
      builder.compute(instruction.has("clamp") ? lanewise([](u32 n) { return n < 32 ? n : 32; })
                                               : lanewise([](u32 n) { return n & 31; }),
                      {instruction[3]});
  builder.emit(
      instruction.has("l")
          ? lanewise([](u32 a, u32 b, u32 n) { return u32((u64{b} << 32 | a) << n >> 32); })
          : lanewise([](u32 a, u32 b, u32 n) { return u32((u64{b} << 32 | a) >> n); }),
      {instruction[0], instruction[1], instruction[2], amount});
}

// The product of two 16-bit integers fits in a word.
void build_short_product(Builder& builder, const Instruction& instruction) {
  const Type type = instruction.type();
  builder.emit(
      lanewise([](u32 a, u32 b, u32 shift, u32 c) { return (a * b >> shift) + c; }),
      {instruction[0], builder.extended(instruction[1], type),
       builder.extended(instruction[2], type), builder.constant(instruction.has("hi") ? 16 : 0),
       instruction.name == "mad" ? instruction[3].row : builder.constant(0)});
}

// dp4a multiplies bytes by bytes, and dp2a halves by the lower or the upper two bytes.
void build_dot_product(Builder& builder, const Instruction& instruction) {
  const auto part = [&](int operand, u8 bits, int index) {
    const Row shifted = builder.compute(lanewise([](u32 a, u32 n) { return a >> n; }),
                                        {instruction[operand], builder.constant(bits * index)});
    return builder.extended(shifted, {instruction.type(operand - 1).kind, bits});
  };
  const int count = instruction.name == "dp4a" ? 4 : 2, first = instruction.has("hi") ? 2 : 0;
  Row sum = instruction[3];
  for (int i = 0; i < count; ++i) {
    sum = builder.compute(lanewise([](u32 a, u32 b, u32 c) { return a * b + c; }),
                          {part(1, 32 / count, i), part(2, 8, first + i), sum});
  }
  builder.copy(instruction[0], sum, 32);
}

// The carry flag is a register of its own, which 32-bit additions and subtractions share.
void build_with_carry(Builder& builder, const Instruction& instruction) {
  const Word name = instruction.name;
  if (instruction.type().bits != 32) unsupported();
  Row a = instruction[1], b = instruction[2];
  if (name.starts_with("mad")) {
    Instruction product = instruction;
    product.name = "mul";
    a = builder.compute(integer_handler(product, instruction.type()), {a, b});
    b = instruction[3];
  }
  const Row total = builder.compute(
      name.starts_with("sub") ? lanewise([](u32 a, u32 b, u32 c) { return u64{a} - b - (c & 1); })
                              : lanewise([](u32 a, u32 b, u32 c) { return u64{a} + b + (c & 1); }),
      {a, b, name.ends_with('c') ? kCarry : builder.constant(0)});
  builder.copy(instruction[0], total, 32);
  if (instruction.has("cc")) builder.copy(kCarry, total + 1, 32);
}

}  // namespace

bool build_integer(Builder& builder, const Instruction& instruction) {
  const Word name = instruction.name;
  const Type type = instruction.type();
  if (type.is_float() || type.pair || instruction.has("sat") || instruction.has("relu"))
    return false;
  if (name == "shf") {
    build_funnel_shift(builder, instruction);
  } else if (name == "dp4a" || name == "dp2a") {
    build_dot_product(builder, instruction);
  } else if (instruction.has("cc") || name == "addc" || name == "subc" || name == "madc") {
    build_with_carry(builder, instruction);
  } else if (type.bits == 16 && (name == "mul" || name == "mad")) {
    build_short_product(builder, instruction);
  } else {
    const Handler run = integer_handler(instruction, type);
    if (!run) return false;
    std::vector<Row> rows{instruction[0]};
    for (size_t i = 1; i < instruction.operands.size(); ++i) {
      const bool is_amount = i == 2 && name.starts_with("sh");
      rows.push_back(is_amount ? instruction[i].row : builder.extended(instruction[i], type));
    }
    std::ranges::copy(rows, builder.emit(run).rows);
  }
  return true;
}

}  // namespace sim
