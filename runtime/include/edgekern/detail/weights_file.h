// The weights.bin of a model with a memory budget. emit/model/weights_file.py writes it.
//
// It holds a label, the weights, the label again, and a checksum for each block of all that.
// Numbers are little-endian.
#pragma once

#include "../error.h"
#include "../transport.h"

namespace edgekern::detail {

inline constexpr uint64_t kWeightsMagic = 0x5448474945574b45;  // "EKWEIGHT"
inline constexpr uint64_t kWeightsVersion = 1;

struct WeightsLabel {
  uint64_t magic, version;
  // Up to the checksums.
  uint64_t bytes;
  // Of the weights.
  uint64_t digest[2];
  uint64_t zeros[3];
};

inline constexpr edgekern_status kTransferred{EDGEKERN_OK, "", -1, 0};

constexpr edgekern_status wrong_weights(const char* message) {
  return {EDGEKERN_INVALID_EXTERNAL_DATA, message, -1, 0};
}

constexpr edgekern_status failed_access(const char* message) {
  return {EDGEKERN_ACCESS_FAILED, message, -1, 0};
}

constexpr edgekern_status short_weights() {
  return wrong_weights(EDGEKERN_MESSAGE("the weights are cut short"));
}

constexpr bool lies_within(uint64_t offset, uint64_t bytes, uint64_t size) {
  return offset <= size && bytes <= size - offset;
}

inline edgekern_status check_format(const WeightsLabel& label) {
  if (label.magic != kWeightsMagic) {
    return wrong_weights(
        EDGEKERN_MESSAGE("this is no weights.bin of a model with a memory budget"));
  }
  if (label.version != kWeightsVersion) {
    return {EDGEKERN_VERSION_MISMATCH,
            EDGEKERN_MESSAGE("the weights are in the format of another release"), -1, 0};
  }
  return kTransferred;
}

}  // namespace edgekern::detail
