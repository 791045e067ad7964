// Puts a case's tensors into memory, in the dim orders of a setting and between guard bytes.
#pragma once

#include <deque>
#include <random>
#include <string>

#include "cases.h"

enum class Layout { contiguous, channels_last, shuffled, mixed };
// An output has its final size, or must be resized to it, or has no room for it.
enum class Outputs { exact, resized, too_small };

class GuardedBytes {
 public:
  // The memory is aligned to `alignment`, but to no vector, and is filled with large numbers.
  GuardedBytes(size_t size, size_t alignment);
  GuardedBytes(const GuardedBytes&) = delete;
  ~GuardedBytes();

  char* data() const { return block_ + guard_; }
  void refill(size_t count);
  bool is_intact() const;

 private:
  size_t size_, guard_;
  char* block_;
};

class PlacedTensor {
 public:
  PlacedTensor(const Slot& slot, std::vector<uint8_t> order, Outputs outputs);

  // Its elements in logical order. It must have the slot's sizes.
  std::string values() const;

  const Slot& slot;
  const std::vector<uint8_t> order;
  std::vector<int32_t> sizes;
  const size_t capacity;
  GuardedBytes memory;
  edgekern_tensor raw{};

 private:
  void copy(char* logical, bool is_reading) const;
};

// The arguments of one call.
class Stack {
 public:
  Stack(const Case& call, Layout layout, Outputs outputs, unsigned seed);

  std::deque<PlacedTensor> tensors;
  std::vector<edgekern_value> values;

 private:
  std::vector<edgekern_value> place(const std::vector<Argument>& arguments);
  std::vector<uint8_t> order_of(const Slot& slot);

  std::deque<std::vector<edgekern_value>> lists_;
  Layout layout_;
  Outputs outputs_;
  unsigned seed_;
};
