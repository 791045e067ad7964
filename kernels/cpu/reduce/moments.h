// Means and variances that do not cancel, for var and for the normalisations.
#pragma once

#include "cpu/reduce/reduction.h"

namespace edgekern::cpu {

// For each result of a band: the mean of its elements, and the sum of their squared distances from
// that mean. Both are 0 if there are no elements.
struct Moments {
  // Of a complex input, takes the real (0) or imaginary (1) part.
  explicit Moments(const Band& band, int part = 0);

  double means[kBand], squares[kBand];
};

}  // namespace edgekern::cpu
