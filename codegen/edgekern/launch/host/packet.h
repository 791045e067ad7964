// What Python and a launch's library pass each other. form.py packs a Launch, which is 24 bytes
// and starts with the grid's counts, and failures.py reads a Failure.
#pragma once

#include <cstdio>

#include "tile/program.h"

namespace edgekern::launch {

union Word {
  int64_t integer;
  uint64_t natural;
  double real;
};

// In memory, a Word for each parameter follows the Launch.
template <typename Launch>
const Word* arguments(const Launch& launch) {
  static_assert(sizeof launch == 24);
  return reinterpret_cast<const Word*>(&launch + 1);
}

// For a checked kernel, an Extent for each follows those.
template <typename Launch>
const tile::Extent* extents(const Launch& launch, size_t parameters) {
  return reinterpret_cast<const tile::Extent*>(arguments(launch) + parameters);
}

// With no fault, the grid could not run, and the message says why.
struct Failure {
  tile::Fault fault;
  int32_t id[3];
  tile::Address stray;
  const char* message;
};

// The copy lasts until the thread's next launch.
template <typename Found>
const Failure* report(const Found& found, const char* message) {
  static thread_local Failure failure;
  failure = {found.fault, {found.id[0], found.id[1], found.id[2]}, found.stray, message};
  return &failure;
}

}  // namespace edgekern::launch
