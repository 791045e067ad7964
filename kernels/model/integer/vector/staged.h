// A convolution's input in scratch memory: with its padding, in the form that products take.
//
// Its `Layer` has these:
//   kHasDot           which `Products`
//   kHeight, kWidth   of the padded image
//   kPhases           A row is so many rows of kWidth pixels, which take the columns in turn.
// A vector may be read past its end. Whatever is there meets a weight of 0, or is not stored.
#pragma once

#include <type_traits>

#include "model/integer/vector/codes.h"

namespace edgekern::model::integer {
inline namespace EDGEKERN_SIMD_ISA {
namespace vector {

template <typename Layer>
struct Staged {
  using Element = typename Products<Layer::kHasDot>::Element;

  static constexpr Convolution kShape = Layer::kShape;
  // In elements.
  static constexpr ptrdiff_t kPixel = kShape.inputs, kPhase = Layer::kWidth * kPixel;
  static constexpr ptrdiff_t kRow = Layer::kPhases * kPhase, kImage = Layer::kHeight * kRow;

  // Where a column of the padded image lies in its row.
  static constexpr ptrdiff_t column(ptrdiff_t x) {
    return x % Layer::kPhases * kPhase + x / Layer::kPhases * kPixel;
  }

  static EDGEKERN_INLINE const Element* make(const Step& step, const int8_t* input) {
    auto* const staged = static_cast<Element*>(static_cast<void*>(step.shared_scratch));
    const auto rows = [=](ptrdiff_t first, ptrdiff_t last, char*) {
      for (ptrdiff_t row = first; row < last; ++row) {
        const ptrdiff_t y = row % Layer::kHeight - kShape.y.padding;
        const ptrdiff_t from = (row / Layer::kHeight * kShape.y.input + y) * kShape.x.input;
        if (y < 0 || y >= kShape.y.input) {
          pad<kRow>(staged + row * kRow);
        } else {
          copy_row(input + from * kPixel, staged + row * kRow);
        }
      }
    };
    share_items<kShape.batch * Layer::kHeight, parts_of(kRow, kLanes)>(step, rows);
    return staged;
  }

 private:
  static constexpr int kStep = sizeof(Ints) / sizeof(Element);

  static EDGEKERN_INLINE void copy_row(const int8_t* from, Element* to) {
    constexpr ptrdiff_t kLeft = kShape.x.padding, kEnd = kLeft + kShape.x.input;
    if constexpr (Layer::kPhases == 1) {
      pad<kLeft * kPixel>(to);
      copy<kShape.x.input * kPixel>(from, to + kLeft * kPixel);
      pad<kRow - kEnd * kPixel>(to + kEnd * kPixel);
    } else {
      for (ptrdiff_t x = 0; x < kLeft; ++x) pad<kPixel>(to + column(x));
      _Pragma("GCC unroll 64") for (ptrdiff_t x = kLeft; x < kEnd; ++x) {
        copy<kPixel>(from + (x - kLeft) * kPixel, to + column(x));
      }
      for (ptrdiff_t x = kEnd; x < Layer::kPhases * Layer::kWidth; ++x) pad<kPixel>(to + column(x));
    }
  }

  template <ptrdiff_t Count>
  static EDGEKERN_INLINE void pad(Element* to) {
    write<Count>(to, [](auto piece, ptrdiff_t) EDGEKERN_INLINE_LAMBDA {
      return Bytes<decltype(piece)::kSize>{} + int8_t{kShape.input_zero};
    });
  }

  template <ptrdiff_t Count>
  static EDGEKERN_INLINE void copy(const int8_t* from, Element* to) {
    write<Count>(to, [=](auto piece, ptrdiff_t first) EDGEKERN_INLINE_LAMBDA {
      return load<Bytes<decltype(piece)::kSize>>(from + first);
    });
  }

  // With the widest vectors that fit. The last may overlap the one before it.
  template <ptrdiff_t Count, int Size = kStep, typename Codes>
  static EDGEKERN_INLINE void write([[maybe_unused]] Element* to, const Codes& codes) {
    if constexpr (Count >= Size) {
      for (ptrdiff_t i = 0; i < Count - Size; i += Size) put<Size>(to + i, codes(Piece<Size>{}, i));
      put<Size>(to + Count - Size, codes(Piece<Size>{}, Count - Size));
    } else if constexpr (Count > 0) {
      write<Count, Size / 2>(to, codes);
    }
  }

  template <int Size>
  static EDGEKERN_INLINE void put(Element* to, Bytes<Size> codes) {
    if constexpr (std::is_unsigned_v<Element>) codes ^= int8_t{INT8_MIN};
    auto elements = __builtin_convertvector(codes, Vector<Element, Size>);
    if constexpr (sizeof(Element) > 1 && Size == kStep) {
      // GCC would convert it in halves.
      elements = decltype(elements)(Products<false>::weights(reinterpret_cast<int8_t*>(&codes)));
    }
    __builtin_memcpy(to, &elements, sizeof elements);
  }
};

}  // namespace vector
}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model::integer
