// The outputs themselves hold a heap of the best elements so far, so no scratch memory is needed.
// It compares unsigned keys made from the elements' bits, so there is one copy for each width.
// A deep heap is slow, so a 64-bit target partitions a buffer on the stack for a middling k.
#include <utility>

#include "cpu/reduce/reducers.h"

namespace edgekern::cpu {
namespace {

// Maps an element's bits to a key that is greater for a better element.
template <typename Bits>
class Keys {
 public:
  Keys(ScalarType dtype, Extreme extreme)
      : floating_(is_floating(dtype)),
        sign_(dtype == ScalarType::Byte ? 0 : kTop),
        flip_(extreme == Extreme::least ? kAll : 0),
        infinity_(static_cast<Bits>(dtype == ScalarType::Half       ? 0x7c00
                                    : dtype == ScalarType::BFloat16 ? 0x7f80
                                    : dtype == ScalarType::Float    ? 0x7f800000
                                                                    : 0x7ff0000000000000)) {}

  Bits operator()(Bits bits) const {
    if (!floating_) return static_cast<Bits>(bits ^ sign_ ^ flip_);
    const auto magnitude = static_cast<Bits>(bits & ~kTop);
    const auto negative = static_cast<Bits>(0 - (bits >> kTopShift));
    const auto key = static_cast<Bits>(kTop + (magnitude ^ negative) - negative);
    return static_cast<Bits>((magnitude > infinity_ ? kAll : key) ^ flip_);
  }

 private:
  static constexpr int kTopShift = 8 * sizeof(Bits) - 1;
  static constexpr Bits kTop = Bits{1} << kTopShift, kAll = static_cast<Bits>(~Bits{0});

  bool floating_;
  Bits sign_, flip_, infinity_;
};

// A run of any dtype, as elements of its width.
template <typename T>
struct Slots {
  T get(ptrdiff_t i) const {
    T value;
    __builtin_memcpy(&value, address(i), sizeof value);
    return value;
  }
  void set(ptrdiff_t i, T value) const { __builtin_memcpy(address(i), &value, sizeof value); }
  char* address(ptrdiff_t i) const { return run.data + i * run.stride * ptrdiff_t{sizeof(T)}; }

  Run run;
};

// Keeps its worst entry at the root.
template <typename Bits>
struct Heap {
  struct Entry {
    bool is_worse_than(const Entry& other) const {
      return (key < other.key) | ((key == other.key) & (index > other.index));
    }
    Bits key;
    int64_t index;
  };

  Entry get(ptrdiff_t slot) const { return {keys.get(slot), indices.get(slot)}; }
  void set(ptrdiff_t slot, Entry entry) const {
    keys.set(slot, entry.key);
    indices.set(slot, entry.index);
  }

  // Puts `entry` in the place of `slot`, or as far below it as it belongs.
  void sink(ptrdiff_t slot, Entry entry, ptrdiff_t size) const {
    const Heap heap = *this;  // A copy, which no store can alias.
    while (slot < size / 2) {
      ptrdiff_t child = 2 * slot + 1;
      if (child + 1 < size) child += heap.get(child + 1).is_worse_than(heap.get(child));
      const Entry worse = heap.get(child);
      if (!worse.is_worse_than(entry)) break;
      heap.set(slot, worse);
      slot = child;
    }
    heap.set(slot, entry);
  }

  Slots<Bits> keys;
  Slots<int64_t> indices;
};

// Quicksort, descending, of only as much of `part` as puts the `wanted` places right.
[[maybe_unused]] void sort_some(uint64_t* entries, Range part, Range wanted) {
  while (length(part) > 1 && part.first < wanted.last && wanted.first < part.last) {
    std::swap(entries[part.first + length(part) / 2], entries[part.last - 1]);
    const uint64_t pivot = entries[part.last - 1];
    ptrdiff_t split = part.first;
    for (ptrdiff_t i = part.first; i < part.last; ++i) {
      const uint64_t entry = entries[i];
      entries[i] = entries[split];
      entries[split] = entry;
      split += entry > pivot;
    }
    Range shorter{part.first, split}, longer{split + 1, part.last};
    if (length(shorter) > length(longer)) std::swap(shorter, longer);
    sort_some(entries, shorter, wanted);
    part = longer;
  }
}

constexpr ptrdiff_t kLeastPartitioned = 32, kMostPartitioned = 1024;

// An entry is a key above the complement of its index. When the buffer is full, the best k stay.
template <typename Bits>
__attribute__((noinline)) void partition_top(const Slots<Bits> elements, ptrdiff_t k,
                                             const Keys<Bits> key_of, const Slots<Bits> values,
                                             const Slots<int64_t> indices) {
  constexpr ptrdiff_t kCapacity = kMostPartitioned * 3 / 2;
  uint64_t entries[kCapacity], worst = 0;
  ptrdiff_t count = 0;
  for (ptrdiff_t i = 0; i < elements.run.count; ++i) {
    const uint64_t entry = uint64_t{key_of(elements.get(i))} << 32 | ~static_cast<uint32_t>(i);
    if (entry < worst) continue;
    entries[count++] = entry;
    if (count < kCapacity) continue;
    sort_some(entries, {0, count}, {k - 1, k});
    worst = entries[k - 1], count = k;
  }
  sort_some(entries, {0, count}, {0, k});
  for (ptrdiff_t place = 0; place < k; ++place) {
    const auto index = static_cast<ptrdiff_t>(~static_cast<uint32_t>(entries[place]));
    values.set(place, elements.get(index));
    indices.set(place, index);
  }
}

template <typename Bits>
void select_top(const Run& line, ptrdiff_t k, Extreme extreme, const Run& values,
                const Run& indices) {
  const Keys<Bits> key_of(line.dtype, extreme);
  const Slots<Bits> elements{line};
  if constexpr (!kForSize && sizeof(void*) == 8 && sizeof(Bits) <= 4) {
    if (k >= kLeastPartitioned && k <= kMostPartitioned) {
      return partition_top(elements, k, key_of, {values}, {indices});
    }
  }
  const Heap<Bits> heap{{values}, {indices}};
  for (ptrdiff_t i = k; i-- > 0;) heap.sink(i, {key_of(elements.get(i)), i}, k);

  Bits worst = heap.keys.get(0);
  for (ptrdiff_t i = k; i < line.count; ++i) {
    const Bits key = key_of(elements.get(i));
    if (key <= worst) continue;
    heap.sink(0, {key, i}, k);
    worst = heap.keys.get(0);
  }

  for (ptrdiff_t last = k; last-- > 0;) {
    const int64_t index = heap.indices.get(0);
    heap.sink(0, heap.get(last), last);
    heap.set(last, {elements.get(static_cast<ptrdiff_t>(index)), index});
  }
}

}  // namespace

void find_top(const KernelContext& context, const Tensor& self, ptrdiff_t dim, Extreme extreme,
              const Tensor& values, const Tensor& indices) {
  if (values.numel() == 0) return;
  const ptrdiff_t k = self.dim() > 0 ? values.size(dim) : 1;
  const size_t bytes = self.element_size();
  const auto select = bytes == 1   ? select_top<uint8_t>
                      : bytes == 2 ? select_top<uint16_t>
                      : bytes == 4 ? select_top<uint32_t>
                                   : select_top<uint64_t>;
  // Each line is one block, of which the outputs have only the first k elements.
  Reduction(self, only_dim(dim))
      .bind(kResult, values)
      .bind(kSecondResult, indices)
      .for_each_band(context, [&](const Band& band) {
        Block lines(band, PTRDIFF_MAX);
        lines.next();
        for (ptrdiff_t i = 0; i < band.width(); ++i) {
          select(lines.run(kInput, i), k, extreme, lines.run(kResult, i),
                 lines.run(kSecondResult, i));
        }
      });
}

}  // namespace edgekern::cpu
