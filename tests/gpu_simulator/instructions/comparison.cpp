// Comparisons and selection.
#include <cmath>

#include "../interpreter/builder.h"

namespace sim {
namespace {

enum Outcome : u32 { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

u32 wanted_outcomes(Word relation) {
  static constexpr std::pair<Word, u32> kRelations[] = {{"lt", kLess},
                                                        {"lo", kLess},
                                                        {"le", kLess | kEqual},
                                                        {"ls", kLess | kEqual},
                                                        {"eq", kEqual},
                                                        {"ne", kLess | kGreater},
                                                        {"gt", kGreater},
                                                        {"hi", kGreater},
                                                        {"ge", kGreater | kEqual},
                                                        {"hs", kGreater | kEqual},
                                                        {"nan", kUnordered},
                                                        {"num", kLess | kEqual | kGreater}};
  for (auto [name, outcomes] : kRelations) {
    if (relation.starts_with(name)) return outcomes | (relation.ends_with('u') ? kUnordered : 0);
  }
  unsupported();
}

template <class T>
Handler comparer() {
  return lanewise([](T a, T b, u32 wanted) -> u32 {
    const u32 outcome = u32(a < b) * kLess | u32(a == b) * kEqual | u32(a > b) * kGreater;
    return ((outcome ? outcome : kUnordered) & wanted) != 0;
  });
}

void compare(Builder& builder, const Instruction& instruction, Row result, int half) {
  const Type type = instruction.types.back();
  const auto value = [&](Row row) {
    if (!type.is_float()) return builder.extended(row, type);
    return type.bits == 32 ? flushed(builder, instruction, row) : builder.widened(row, type, half);
  };
  const Handler run = type.is_float() ? (type.bits == 32 ? comparer<float>() : comparer<double>())
                      : type.is_signed() ? (type.bits == 64 ? comparer<i64>() : comparer<i32>())
                                         : (type.bits == 64 ? comparer<u64>() : comparer<u32>());
  builder.emit(run, {result, value(instruction[1]), value(instruction[2]),
                     builder.constant(wanted_outcomes(instruction.modifiers.at(0)))});
}

// The comparison, or its opposite, combined with the last operand if there is one.
Row combined(Builder& builder, const Instruction& instruction, int half, bool opposite = false) {
  const Row compared = builder.temporary();
  compare(builder, instruction, compared, half);
  const Row result = builder.predicate({compared, 32, opposite});
  if (instruction.operands.size() < 4) return result;
  return builder.compute(instruction.has("and")  ? lanewise([](u32 a, u32 b) { return a & b; })
                         : instruction.has("or") ? lanewise([](u32 a, u32 b) { return a | b; })
                                                 : lanewise([](u32 a, u32 b) { return a ^ b; }),
                         {result, builder.predicate(instruction[3])});
}

void build_setp(Builder& builder, const Instruction& instruction) {
  const std::vector<Operand> results = instruction[0].elements();
  if (results.size() == 1 && instruction.operands.size() == 3) {
    return compare(builder, instruction, results[0], 0);
  }
  const bool pair = instruction.type().pair;
  const Row rows[] = {combined(builder, instruction, 0),
                      combined(builder, instruction, pair, !pair)};
  for (size_t i = 0; i < results.size(); ++i) builder.copy(results[i], rows[i], 32);
}

Handler selector(int bits) {
  return bits == 64 ? lanewise([](u64 a, u64 b, u32 p) { return p & 1 ? a : b; })
                    : lanewise([](u32 a, u32 b, u32 p) { return p & 1 ? a : b; });
}

void build_set(Builder& builder, const Instruction& instruction) {
  const Type type = instruction.type(0), source = instruction.type(1);
  const u32 truth = !type.is_float()            ? ~0u
                    : type.bits == 32           ? 0x3f800000
                    : type.kind == Type::kBrain ? 0x3f80
                                                : 0x3c00;
  const auto value = [&](int half) {
    return builder.compute(selector(32), {builder.constant(truth), builder.constant(0),
                                          combined(builder, instruction, half)});
  };
  builder.copy(instruction[0], source.pair ? builder.paired(value(0), value(1), source) : value(0),
               32);
}

void build_testp(Builder& builder, const Instruction& instruction) {
  constexpr u32 kNormal = 1 << FP_NORMAL | 1 << FP_ZERO, kFinite = kNormal | 1 << FP_SUBNORMAL;
  static constexpr std::pair<Word, u32> kClasses[] = {
      {"finite", kFinite},         {"infinite", 1 << FP_INFINITE},
      {"number", ~(1u << FP_NAN)}, {"notanumber", 1 << FP_NAN},
      {"normal", kNormal},         {"subnormal", 1 << FP_SUBNORMAL}};
  const Handler run =
      instruction.type().bits == 32
          ? lanewise([](float a, u32 set) { return set >> std::fpclassify(a) & 1; })
          : lanewise([](double a, u32 set) { return set >> std::fpclassify(a) & 1; });
  for (auto [name, set] : kClasses) {
    if (instruction.has(name))
      builder.emit(run, {instruction[0], instruction[1], builder.constant(set)});
  }
}

}  // namespace

bool build_comparison(Builder& builder, const Instruction& instruction) {
  if (instruction.name == "setp") {
    build_setp(builder, instruction);
  } else if (instruction.name == "set") {
    build_set(builder, instruction);
  } else if (instruction.name == "testp") {
    build_testp(builder, instruction);
  } else if (instruction.name == "selp") {
    builder.emit(selector(instruction.type().bits), {instruction[0], instruction[1], instruction[2],
                                                     builder.predicate(instruction[3])});
  } else {
    return false;
  }
  return true;
}

}  // namespace sim
