// A driver for builds for size: one tensor and no conversions need only a fifth of the general one.
#include "cpu/checks.h"
#include "cpu/resources.h"
#include "tile/grid.h"
#include "tile/sweep.h"

namespace edgekern::tile {
namespace {

// Where `input` holds the element at this position of the output's memory.
ptrdiff_t offset_of(const Tensor& input, const Tensor& out, ptrdiff_t position) {
  const Strides strides = input.strides();
  ptrdiff_t offset = 0;
  for (size_t level = strides.size(); level-- > 0;) {
    const DimOrderType dim = out.dim_order()[level];
    offset += position % out.sizes()[dim] * strides[dim];
    position /= out.sizes()[dim];
  }
  return offset;
}

// Whole blocks that lie alike are passed as they are, and the others gathered one at a time.
Fault run_range(const LineProgram& program, const Tensor& input, const Tensor& out, bool is_alike,
                cpu::Range range) {
  constexpr ptrdiff_t kLongestLine = 1 << 30;
  const RunLine run_line =
      program.paths[program.paths[1] ? static_cast<int>(cpu::active_isa()) : 0];
  const size_t size = input.element_size();
  alignas(16) char gathered[kBlockBytes], results[kBlockBytes];
  Line line;
  for (ptrdiff_t position = range.first; position < range.last; position += line.count) {
    const ptrdiff_t left = min(range.last - position, kLongestLine);
    const bool is_direct = is_alike && left >= program.block;
    for (ptrdiff_t lane = 0; !is_direct && lane < program.block; ++lane) {
      // Lanes to spare repeat the first, so they fail no assertion that it passes.
      const ptrdiff_t offset = offset_of(input, out, position + (lane < left ? lane : 0));
      __builtin_memcpy(gathered + lane * size, cpu::element_at(input, offset), size);
    }
    char* const to = cpu::element_at(out, position);
    line.count = static_cast<int32_t>(is_direct ? left & -program.block : program.block);
    line.out = reinterpret_cast<Address>(is_direct ? to : results);
    line.inputs[0] = {
        reinterpret_cast<Address>(is_direct ? cpu::element_at(input, position) : gathered), 1};
    if (const Fault fault = run_line(line)) return fault;
    if (is_direct) continue;
    __builtin_memcpy(to, results, min<ptrdiff_t>(left, program.block) * out.element_size());
  }
  return 0;
}

}  // namespace

void map_unary(KernelContext& context, const Pointwise& kernel, const Tensor& given,
               const Tensor& out) {
  if constexpr (!cpu::kForSize) return map(context, kernel, {given}, out);
  Tensor input = given;
  const LineProgram* const program = program_for(kernel, input.dtype());
  EDGEKERN_CHECK(context, program && program->result == out.dtype(), InvalidType, ,
                 "the kernel was not built for these dtypes");
  EDGEKERN_CHECK_RESIZE(context, , out, input.sizes());
  const bool is_alike = input.has_layout(out.dim_order());
  const bool is_in_place =
      is_alike && address_of(input) == address_of(out) && input.dtype() == out.dtype();
  if (!is_in_place && !keep_apart(context, input, out)) return;

  Fault first_fault = 0;
  cpu::share_work(context, out.numel(), 1, [&](cpu::Range part) {
    if (const Fault fault = run_range(*program, input, out, is_alike, part)) {
      claim(first_fault, fault);
    }
  });
  if (first_fault) refuse(context, program->faults[first_fault - 1]);
}

}  // namespace edgekern::tile
