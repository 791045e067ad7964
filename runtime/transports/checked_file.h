// Reads any range of a weights.bin, and checks each block that the range touches.
#pragma once

#include "edgekern/detail/weights_file.h"

namespace edgekern::detail {

class CheckedFile {
 public:
  CheckedFile() = default;
  CheckedFile(const CheckedFile&) = delete;
  CheckedFile& operator=(const CheckedFile&) = delete;
  ~CheckedFile();

  edgekern_status open(const char* path);

  // After a failure, `to` holds anything.
  edgekern_status read(char* to, uint64_t offset, size_t bytes) const;

  // Without the checksums.
  uint64_t bytes() const { return label_.bytes; }

 private:
  edgekern_status read_blocks(char* to, uint64_t first, size_t count) const;
  edgekern_status read_unchecked(void* to, uint64_t offset, size_t bytes) const;

  int descriptor_ = -1;
  WeightsLabel label_{};
};

}  // namespace edgekern::detail
