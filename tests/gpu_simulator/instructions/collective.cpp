// What threads do together: barriers, shuffles and votes.
#include "../interpreter/builder.h"

namespace sim {
namespace {

void emit_collective(Builder& builder, Handler run, Row members, std::initializer_list<Row> rows) {
  Step& step = builder.emit(run, rows);
  step.flow = Flow::kCollective;
  step.members = members;
}

enum Shuffle { kUp, kDown, kButterfly, kIndexed };

// The rows are the result, its predicate, the value, the lane or distance, and the limits.
template <Shuffle kMode>
void shuffle(Warp& warp, const Step& step) {
  Lanes values, valid;
  for (i32 lane = 0; lane < kLanes; ++lane) {
    const i32 b = warp[step.rows[3]][lane] & 31, c = warp[step.rows[4]][lane];
    const i32 segment = c >> 8 & 31, first = lane & segment, limit = first | (c & 31 & ~segment);
    i32 source = kMode == kUp          ? lane - b
                 : kMode == kDown      ? lane + b
                 : kMode == kButterfly ? lane ^ b
                                       : first | (b & ~segment);
    valid.of[lane] = kMode == kUp ? source >= limit : source <= limit;
    if (!valid.of[lane]) source = lane;
    const bool takes_part = (warp.active & warp[step.members][lane]) >> source & 1;
    values.of[lane] = takes_part ? warp[step.rows[2]][source] : ~0u;
  }
  warp.set(step.rows[0], values);
  warp.set(step.rows[1], valid);
}

void build_shuffle(Builder& builder, const Instruction& instruction) {
  const Handler run = instruction.has("up")     ? shuffle<kUp>
                      : instruction.has("down") ? shuffle<kDown>
                      : instruction.has("bfly") ? shuffle<kButterfly>
                                                : shuffle<kIndexed>;
  const Operand& result = instruction[0];
  emit_collective(builder, run, instruction[4],
                  {result, result.items.empty() ? kNoRow : result.items[1].row, instruction[1],
                   instruction[2], instruction[3]});
}

// Each lane folds the values of its members. `F` takes the result so far, a value, the lane that
// has it, and the folding lane's own value. The third row has the starting value.
template <class F>
Handler fold(F) {
  return [](Warp& warp, const Step& step) {
    Lanes results = warp.rows[step.rows[2]];
    const u32* values = warp[step.rows[1]];
    for (int lane : LanesOf{warp.active}) {
      for (int other : LanesOf{warp.active & warp[step.members][lane]}) {
        results.of[lane] = F{}(results.of[lane], values[other], other, values[lane]);
      }
    }
    warp.set(step.rows[0], results);
  };
}

std::pair<Handler, u32> folding(const Instruction& instruction) {
  if (instruction.name == "match") {
    if (!instruction.has("any") || instruction.type().bits != 32) unsupported();
    return {fold([](u32 r, u32 v, int lane, u32 own) { return r | u32(v == own) << lane; }), 0};
  }
  if (instruction.has("ballot")) {
    return {fold([](u32 r, u32 v, int lane, u32) { return r | (v & 1) << lane; }), 0};
  }
  if (instruction.has("uni"))
    return {fold([](u32 r, u32 v, int, u32 own) { return r & ~(v ^ own); }), 1};
  if (instruction.has("all") || instruction.has("and")) {
    return {fold([](u32 r, u32 v, int, u32) { return r & v; }), ~0u};
  }
  if (instruction.has("any") || instruction.has("or")) {
    return {fold([](u32 r, u32 v, int, u32) { return r | v; }), 0};
  }
  if (instruction.has("xor")) return {fold([](u32 r, u32 v, int, u32) { return r ^ v; }), 0};
  if (instruction.has("add")) return {fold([](u32 r, u32 v, int, u32) { return r + v; }), 0};
  if (instruction.type().is_signed()) {
    if (instruction.has("min"))
      return {fold([](i32 r, i32 v, int, u32) { return r < v ? r : v; }), INT32_MAX};
    return {fold([](i32 r, i32 v, int, u32) { return r > v ? r : v; }), INT32_MIN};
  }
  if (instruction.has("min"))
    return {fold([](u32 r, u32 v, int, u32) { return r < v ? r : v; }), ~0u};
  return {fold([](u32 r, u32 v, int, u32) { return r > v ? r : v; }), 0};
}

void arrive_at_barrier(Warp& warp, const Step& step) {
  warp.block->arriving.threads += std::popcount(warp.active);
  warp.block->arriving.ayes += std::popcount(warp.active & warp.lanes_where(step.rows[0]));
}

Handler barrier_reduction(const Instruction& instruction) {
  if (instruction.has("popc")) {
    return [](Warp& warp, const Step& step) { warp.fill(step.rows[0], warp.block->arrived.ayes); };
  }
  if (instruction.has("or")) {
    return
        [](Warp& warp, const Step& step) { warp.fill(step.rows[0], warp.block->arrived.ayes > 0); };
  }
  return [](Warp& warp, const Step& step) {
    warp.fill(step.rows[0], warp.block->arrived.ayes == warp.block->arrived.threads);
  };
}

void build_barrier(Builder& builder, const Instruction& instruction) {
  if (instruction.has("warp")) {
    const Handler run = [](Warp& warp, const Step&) {
      warp.warp_barrier = warp.block->clock.tick();
    };
    return emit_collective(builder, run, instruction[0], {});
  }
  // Only barriers for the whole block.
  const bool reduces = instruction.has("red");
  if (instruction.has("arrive") || instruction.operands.size() != (reduces ? 3 : 1)) unsupported();
  builder.emit(arrive_at_barrier, {reduces ? builder.predicate(instruction[2]) : kNoRow}).flow =
      Flow::kBarrier;
  if (reduces) builder.emit(barrier_reduction(instruction), {instruction[0]});
}

}  // namespace

bool build_collective(Builder& builder, const Instruction& instruction) {
  const Word name = instruction.name;
  if (name == "bar" || name == "barrier") {
    build_barrier(builder, instruction);
  } else if (name == "shfl") {
    build_shuffle(builder, instruction);
  } else if (name == "vote" || name == "redux" || name == "match") {
    const auto [run, start] = folding(instruction);
    emit_collective(builder, run, instruction[2],
                    {instruction[0], builder.predicate(instruction[1]), builder.constant(start)});
  } else if (name == "activemask") {
    builder.emit([](Warp& warp, const Step& step) { warp.fill(step.rows[0], warp.active); },
                 {instruction[0]});
  } else if (name == "exit") {
    builder.emit(nullptr).flow = Flow::kExit;
  } else if (name == "trap") {
    builder.emit([](Warp&, const Step&) { fail(cudaErrorLaunchFailure, "the kernel trapped"); });
  } else {
    return false;
  }
  return true;
}

}  // namespace sim
