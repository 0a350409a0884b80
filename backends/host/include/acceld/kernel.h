/* Kernels for acceld's `host` devices. A module is a shared object, which needs no library of
 * acceld's:  c++ -O2 -shared -fPIC scale.cc -o scale.so
 *
 * The kernel `scale` is the exported acceld_host_kernel named `acceld_kernel_scale`. Its function
 * is called once for each block of the grid, in any order and on several threads at once, and does
 * the work of all of that block's threads. A block may wait for a kernel that is not ordered with
 * its own, but not for another block of its grid. In C++ one macro writes the rest:
 *
 *   static void scale(const acceld_block& block, float* values, uint64_t count, float by) {...}
 *   ACCELD_KERNEL(scale);
 */
#ifndef ACCELD_KERNEL_H_
#define ACCELD_KERNEL_H_

#include <stdint.h>

#define ACCELD_KERNEL_ABI 1u

typedef struct acceld_extent {
  uint32_t x, y, z;
} acceld_extent;

typedef struct acceld_block {
  acceld_extent index; /* CUDA's blockIdx. */
  acceld_extent grid;  /* gridDim */
  acceld_extent size;  /* blockDim */
  uint32_t shared_bytes;
  void* shared; /* Scratch memory for this call, aligned to 64 bytes, with any contents. */
} acceld_block;

/* Stands for a view among the sizes of parameters. */
#define ACCELD_VIEW_PARAMETER 0u

typedef struct acceld_host_kernel {
  uint32_t abi; /* ACCELD_KERNEL_ABI */
  uint32_t parameter_count;
  const uint32_t* parameter_sizes;
  /* Each argument points to a scalar's bytes, or to the pointer to a view's first byte. */
  void (*run)(const acceld_block* block, const void* const* arguments);
} acceld_host_kernel;

#ifdef __cplusplus

#include <array>
#include <cstddef>
#include <cstring>
#include <type_traits>
#include <utility>

/* Hidden, since a shared object that exports a template's data can never be unloaded. */
#pragma GCC visibility push(hidden)
namespace acceld::detail {

template <auto Function>
struct HostKernel;

template <typename... Parameters, bool NoExcept,
          void (*Function)(const acceld_block&, Parameters...) noexcept(NoExcept)>
struct HostKernel<Function> {
  static_assert((std::is_trivially_copyable_v<Parameters> && ...),
                "a kernel takes pointers and plain values");

  template <typename T>
  static T load(const void* bytes) {
    T value;
    std::memcpy(&value, bytes, sizeof(T));  // NOLINT(bugprone-sizeof-expression)
    return value;
  }

  template <std::size_t... Index>
  static void call(const acceld_block& block, [[maybe_unused]] const void* const* arguments,
                   std::index_sequence<Index...> /*indices*/) {
    Function(block, load<Parameters>(arguments[Index])...);
  }

  static void run(const acceld_block* block, const void* const* arguments) {
    call(*block, arguments, std::index_sequence_for<Parameters...>());
  }

  static constexpr std::array<uint32_t, sizeof...(Parameters)> sizes = {
      // NOLINTNEXTLINE(bugprone-sizeof-expression)
      (std::is_pointer_v<Parameters> ? ACCELD_VIEW_PARAMETER : sizeof(Parameters))...};
  static constexpr acceld_host_kernel entry = {ACCELD_KERNEL_ABI, sizes.size(), sizes.data(), run};
};

}  // namespace acceld::detail
#pragma GCC visibility pop

#define ACCELD_KERNEL(function)                       \
  extern "C" __attribute__((visibility("default")))   \
  const acceld_host_kernel acceld_kernel_##function = \
      ::acceld::detail::HostKernel<function>::entry

#endif /* __cplusplus */

#endif /* ACCELD_KERNEL_H_ */
