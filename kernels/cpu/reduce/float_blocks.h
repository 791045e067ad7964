// Hands the blocks of a Float input to cpu/tuned/folds.h.
#pragma once

#include "cpu/reduce/reduction.h"
#include "cpu/tuned/folds.h"

namespace edgekern::cpu {

// No lane adds up more than 256 floats, so the error of a sum does not grow with its length.
inline Block float_blocks(const Band& band) {
  return Block(band, !band.runs_along() ? kBlock : active_isa() == Isa::generic ? 256 : 1024);
}

inline Lines lines_of(const Band& band, const Block& block) {
  return {block.matrix<const float>(kInput), band.width(), block.length()};
}

}  // namespace edgekern::cpu
