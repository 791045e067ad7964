// Judges what a call left in memory. Each function gives the fault in words, or nothing.
#pragma once

#include "placement.h"

// Guard bytes and inputs must be as they were, whatever the outcome.
std::string find_damage(const Stack& stack);

// Written tensors must have the expected sizes and values.
std::string find_disagreement(const Stack& stack);

// The tensors' dtypes and dim orders.
std::string describe(const Stack& stack);
