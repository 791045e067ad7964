// sum, mean, prod, cumsum, any and var.
#include "cpu/checks.h"
#include "cpu/reduce/arguments.h"
#include "cpu/reduce/reducers.h"
#include "edgekern/kernel.h"

namespace edgekern::native {
namespace {

using Dims = std::optional<IntArrayRef>;
using Dtype = std::optional<ScalarType>;

bool is_inexact(ScalarType dtype) { return cpu::is_floating(dtype) || cpu::is_complex(dtype); }

bool check_total_dtypes(KernelContext& context, const Tensor& self, Dtype dtype,
                        const Tensor& out) {
  EDGEKERN_CHECK(context, cpu::is_number(self.dtype()) && cpu::is_number(out.dtype()), InvalidType,
                 false, "self and out must hold numbers");
  EDGEKERN_CHECK(context, !dtype || *dtype == out.dtype(), InvalidType, false,
                 "out must have the dtype that is asked for");
  return true;
}

Tensor& total(KernelContext& context, decltype(cpu::sum)& reduce, const Tensor& self, Dims dim,
              bool keepdim, Dtype dtype, Tensor& out) {
  if (!check_total_dtypes(context, self, dtype, out)) return out;
  const cpu::ReducedDims dims(context, self, dim);
  if (dims.resize(out, keepdim)) reduce(context, self, dims, out);
  return out;
}

void find_variance(KernelContext& context, const Tensor& self, Dims dim,
                   const std::optional<Scalar>& correction, bool keepdim, const Tensor& out,
                   const Tensor* means) {
  EDGEKERN_CHECK(context, is_inexact(self.dtype()) && cpu::is_floating(out.dtype()), InvalidType, ,
                 "self must be floating or complex, and the variance floating");
  EDGEKERN_CHECK(context, !means || means->dtype() == self.dtype(), InvalidType, ,
                 "the mean must have the dtype of self");
  const cpu::ReducedDims dims(context, self, dim);
  if (!dims.resize(out, keepdim) || (means && !dims.resize(*means, keepdim))) return;
  cpu::variance(context, self, dims, correction ? correction->to<double>() : 1, out, means);
}

bool check_any(KernelContext& context, const Tensor& self, const Tensor& out) {
  EDGEKERN_CHECK(context,
                 cpu::is_number(self.dtype()) &&
                     (out.dtype() == ScalarType::Bool || out.dtype() == ScalarType::Byte),
                 InvalidType, false, "self must hold numbers, and out be Bool or Byte");
  return true;
}

}  // namespace

Tensor& sum_dims_out(KernelContext& context, const Tensor& self, Dims dim, bool keepdim,
                     Dtype dtype, Tensor& out) {
  return total(context, cpu::sum, self, dim, keepdim, dtype, out);
}

Tensor& mean_dims_out(KernelContext& context, const Tensor& self, Dims dim, bool keepdim,
                      Dtype dtype, Tensor& out) {
  EDGEKERN_CHECK(context, is_inexact(out.dtype()) && (dtype || is_inexact(self.dtype())),
                 InvalidType, out, "a mean needs a floating or complex dtype");
  return total(context, cpu::mean, self, dim, keepdim, dtype, out);
}

Tensor& mean_all_out(KernelContext& context, const Tensor& self, Dtype dtype, Tensor& out) {
  return mean_dims_out(context, self, {}, false, dtype, out);
}

Tensor& prod_dim_out(KernelContext& context, const Tensor& self, int64_t dim, bool keepdim,
                     Dtype dtype, Tensor& out) {
  return total(context, cpu::product, self, IntArrayRef(&dim, 1), keepdim, dtype, out);
}

Tensor& prod_all_out(KernelContext& context, const Tensor& self, Dtype dtype, Tensor& out) {
  return total(context, cpu::product, self, {}, false, dtype, out);
}

Tensor& cumsum_out(KernelContext& context, const Tensor& self, int64_t dim, Dtype dtype,
                   Tensor& out) {
  if (!check_total_dtypes(context, self, dtype, out)) return out;
  const ptrdiff_t wrapped = cpu::wrap_dim(dim, self.dim());
  EDGEKERN_CHECK(context, wrapped >= 0, InvalidArgument, out, "dim is out of range");
  EDGEKERN_CHECK_RESIZE(context, out, out, self.sizes());
  cpu::running_sum(context, self, wrapped, out);
  return out;
}

Tensor& any_dims_out(KernelContext& context, const Tensor& self, Dims dim, bool keepdim,
                     Tensor& out) {
  if (!check_any(context, self, out)) return out;
  // Here alone, an empty list means no dimension rather than all.
  if (dim && dim->empty()) {
    if (cpu::resize_output(context, out, self.sizes())) cpu::any(context, self, 0, out);
    return out;
  }
  const cpu::ReducedDims dims(context, self, dim);
  if (dims.resize(out, keepdim)) cpu::any(context, self, dims, out);
  return out;
}

Tensor& any_dim_out(KernelContext& context, const Tensor& self, int64_t dim, bool keepdim,
                    Tensor& out) {
  return any_dims_out(context, self, IntArrayRef(&dim, 1), keepdim, out);
}

Tensor& any_all_out(KernelContext& context, const Tensor& self, Tensor& out) {
  if (check_any(context, self, out) && cpu::resize_output(context, out, cpu::Shape())) {
    *out.mutable_data_ptr<uint8_t>() = cpu::any_element(self);
  }
  return out;
}

Tensor& var_out(KernelContext& context, const Tensor& self, Dims dim, bool unbiased, bool keepdim,
                Tensor& out) {
  find_variance(context, self, dim, Scalar(unbiased), keepdim, out, nullptr);
  return out;
}

Tensor& var_correction_out(KernelContext& context, const Tensor& self, Dims dim,
                           const std::optional<Scalar>& correction, bool keepdim, Tensor& out) {
  find_variance(context, self, dim, correction, keepdim, out, nullptr);
  return out;
}

std::tuple<Tensor&, Tensor&> var_mean_out(KernelContext& context, const Tensor& self, Dims dim,
                                          const std::optional<Scalar>& correction, bool keepdim,
                                          Tensor& out0, Tensor& out1) {
  find_variance(context, self, dim, correction, keepdim, out0, &out1);
  return {out0, out1};
}

}  // namespace edgekern::native
