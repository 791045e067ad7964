#ifndef _FILE_OFFSET_BITS
#define _FILE_OFFSET_BITS 64
#endif

#include "checked_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace edgekern::detail {
namespace {

constexpr size_t kBlock = 4096;
// Few enough to be checked while they are still in the cache.
constexpr size_t kBlocksAtOnce = 64;
constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;

using Pair = uint64_t __attribute__((vector_size(16)));

// Fletcher's two sums of the 32-bit words, which here cannot overflow, joined into one number.
// The salt tells a block from the same bytes in another place or another file.
uint64_t checksum(const char* block, uint64_t salt) {
  constexpr size_t kPairs = 2, kWords = 4 * kPairs;
  // A lane adds two words as one number. The sums of the upper words take them apart again.
  Pair both[kPairs] = {}, upper[kPairs] = {}, both_twice[kPairs] = {}, upper_twice[kPairs] = {};
  for (const char* at = block; at < block + kBlock; at += sizeof both) {
#pragma GCC unroll 2
    for (size_t i = 0; i < kPairs; ++i) {
      Pair pair;
      std::memcpy(&pair, at + i * sizeof pair, sizeof pair);
      both_twice[i] += both[i] += pair;
      upper_twice[i] += upper[i] += pair >> 32;
    }
  }
  Pair sum = {}, weighted = {};
#pragma GCC unroll 2
  for (size_t i = 0; i < kPairs; ++i) {
    const Pair words = both[i] - (upper[i] << 32) + upper[i], place = {4 * i, 4 * i + 2};
    const Pair twice = both_twice[i] - (upper_twice[i] << 32) + upper_twice[i];
    sum += words;
    weighted += kWords * twice - place * words - upper[i];
  }
  return (sum[0] + sum[1]) * kOdd + weighted[0] + weighted[1] + salt;
}

edgekern_status cannot_open(int error) {
  return failed_access(error == ENOENT   ? EDGEKERN_MESSAGE("there is no such weights file")
                       : error == EACCES ? EDGEKERN_MESSAGE("the weights file may not be read")
                                         : EDGEKERN_MESSAGE("the weights file cannot be opened"));
}

}  // namespace

CheckedFile::~CheckedFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

edgekern_status CheckedFile::open(const char* path) {
  // Opening a pipe would otherwise wait for a writer.
  descriptor_ = path ? ::open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
  if (descriptor_ < 0) return cannot_open(path ? errno : ENOENT);
  edgekern_status status = read_unchecked(&label_, 0, sizeof label_);
  if (!status.error) status = check_format(label_);
  if (status.error) return status;
  // A partition has no size in fstat(), and may be longer than what it holds.
  const off_t end = lseek(descriptor_, 0, SEEK_END);
  const uint64_t sums = (label_.bytes / kBlock + (label_.bytes % kBlock != 0)) * sizeof(uint64_t);
  if (end < 0 || !lies_within(label_.bytes, sums, static_cast<uint64_t>(end))) {
    return short_weights();
  }
  char checked[sizeof label_];
  return read(checked, 0, sizeof checked);
}

edgekern_status CheckedFile::read(char* to, uint64_t offset, size_t bytes) const {
  if (!lies_within(offset, bytes, label_.bytes)) return short_weights();
  while (bytes) {
    const size_t skipped = offset % kBlock, whole = skipped ? 0 : bytes / kBlock;
    const size_t count = whole < kBlocksAtOnce ? whole : kBlocksAtOnce;
    char block[kBlock];
    const edgekern_status status =
        read_blocks(count ? to : block, offset / kBlock, count ? count : 1);
    if (status.error) return status;
    size_t done = count * kBlock;
    if (!count) {
      done = bytes < kBlock - skipped ? bytes : kBlock - skipped;
      std::memcpy(to, block + skipped, done);
    }
    to += done, offset += done, bytes -= done;
  }
  return kTransferred;
}

// The file's last block is filled up with zeros.
edgekern_status CheckedFile::read_blocks(char* to, uint64_t first, size_t count) const {
  const uint64_t left = label_.bytes - first * kBlock;
  const size_t stored = left < count * kBlock ? static_cast<size_t>(left) : count * kBlock;
  std::memset(to + stored, 0, count * kBlock - stored);
  uint64_t sums[kBlocksAtOnce];
  edgekern_status status = read_unchecked(to, first * kBlock, stored);
  if (!status.error) {
    status = read_unchecked(sums, label_.bytes + first * sizeof *sums, count * sizeof *sums);
  }
  for (size_t i = 0; !status.error && i < count; ++i) {
    if (checksum(to + i * kBlock, label_.digest[0] * (2 * (first + i) + 1)) != sums[i]) {
      status = wrong_weights(EDGEKERN_MESSAGE("the weights file is damaged, or has changed"));
    }
  }
  return status;
}

edgekern_status CheckedFile::read_unchecked(void* to, uint64_t offset, size_t bytes) const {
  for (size_t done = 0; done < bytes;) {
    const ssize_t got = pread(descriptor_, static_cast<char*>(to) + done, bytes - done,
                              static_cast<off_t>(offset + done));
    if (got == 0) return short_weights();
    if (got > 0) {
      done += static_cast<size_t>(got);
    } else if (errno != EINTR) {
      return failed_access(EDGEKERN_MESSAGE("the weights file cannot be read"));
    }
  }
  return kTransferred;
}

}  // namespace edgekern::detail
