#include "cpu/reduce/float_lines.h"

namespace edgekern::cpu {

FloatLines::FloatLines(const Band& band)
    : band_(band), block_(band, longest_block(band)), first_(band.width()) {}

ptrdiff_t FloatLines::longest_block(const Band& band) {
  const bool in_place = band.dtype(kInput) == ScalarType::Float;
  if (!band.runs_along()) return in_place ? kBlock : kBuffered / greater(band.width(), 2);
  return in_place ? longest_in_place() : lesser(longest_in_place(), kBuffered);
}

bool FloatLines::next() {
  first_ += lines_.count;
  if (first_ == band_.width()) {
    if (!block_.next()) return false;
    first_ = 0;
  }
  if (band_.dtype(kInput) == ScalarType::Float) {
    lines_ = {block_.matrix<const float>(kInput), band_.width(), block_.length()};
  } else {
    convert();
  }
  return true;
}

// Reads neighbours together: the elements of one result, or else one element of every result.
void FloatLines::convert() {
  const ptrdiff_t length = block_.length(), width = band_.width();
  if (band_.runs_along() || width == 1) {
    lines_ = {{buffer_, length, 1}, lesser(kBuffered / length, width - first_), length};
    for (ptrdiff_t i = 0; i < lines_.count; ++i) {
      read(block_.run(kInput, first_ + i), buffer_ + i * length);
    }
    return;
  }
  lines_ = {{buffer_, 1, width}, width, length};
  const Run first = block_.run(kInput, 0);
  const ptrdiff_t step = first.stride * static_cast<ptrdiff_t>(element_size(first.dtype));
  for (ptrdiff_t k = 0; k < length; ++k) {
    read_run(first.dtype, first.data + k * step, band_.run(kInput).stride, width,
             buffer_ + k * width);
  }
}

}  // namespace edgekern::cpu
