// Modules, kernels, and what a kernel is launched with. Include <acceld/acceld.hpp>.
#ifndef ACCELD_PARTS_MODULES_HPP_
#define ACCELD_PARTS_MODULES_HPP_

#include <acceld/parts/buffers.hpp>
#include <type_traits>

namespace acceld {

class Kernel : public detail::Shared<acceld_kernel, acceld_kernel_close> {
 public:
  using Shared::Shared;

  // One kernel with the incarnations of all of these, which are for different vendors.
  static Kernel combine(const std::vector<Kernel>& kernels) {
    std::vector<acceld_kernel*> raw(kernels.size());
    for (size_t i = 0; i < kernels.size(); ++i) raw[i] = kernels[i].get();
    acceld_kernel* combined = nullptr;
    detail::check(acceld_kernel_combine(raw.data(), raw.size(), &combined));
    return Kernel(combined, kernels.front().raw_);
  }
};

class Module : public detail::Shared<acceld_module, acceld_module_close> {
 public:
  using Shared::Shared;

  std::string device() const { return acceld_module_device(get()); }
  Kernel kernel(const std::string& name) const {
    return make<Kernel>(acceld_module_kernel, get(), detail::c_str(name));
  }
};

struct Extent {
  // NOLINTNEXTLINE(*-explicit-constructor)
  constexpr Extent(uint32_t width = 1, uint32_t height = 1, uint32_t depth = 1)
      : x(width), y(height), z(depth) {}

  uint32_t x, y, z;
};

// {.grid = {64, 64}, .block = 256}
struct LaunchGeometry {
  Extent grid{};   // In blocks.
  Extent block{};  // In threads.
  uint32_t shared_bytes = 0;

  acceld_geometry c() const {
    return {{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, shared_bytes};
  }
};

// An address in this process would mean nothing to a kernel, so pointers are not among these.
template <typename T>
concept KernelScalar = std::is_trivially_copyable_v<T> && !std::is_pointer_v<std::decay_t<T>> &&
                       !std::is_member_pointer_v<T> && !std::is_same_v<T, acceld_view>;

// A view that the kernel may write, in(view), a scalar of the parameter's exact type, or nullptr.
class Argument {
 public:
  // NOLINTBEGIN(*-explicit-constructor)
  Argument(const View& view) : kind_(ACCELD_ARGUMENT_VIEW), view_(view) {}
  template <KernelScalar T>
  Argument(const T& value) : Argument(&value, sizeof value) {}
  Argument(std::nullptr_t) : Argument(uint64_t{0}) {}
  // NOLINTEND(*-explicit-constructor)

  // A scalar whose type is known only at run time.
  static Argument from_bytes(std::span<const std::byte> bytes) {
    return {bytes.data(), bytes.size()};
  }

  acceld_argument c() const { return {kind_, view_.range(), bytes_.data(), bytes_.size()}; }

 private:
  friend Argument in(const View& view);

  Argument(const void* data, size_t size) : bytes_(static_cast<const char*>(data), size) {}

  uint32_t kind_ = ACCELD_ARGUMENT_SCALAR;
  View view_;
  std::string bytes_;
};

using Arguments = std::vector<Argument>;

// A view that the kernel is trusted only to read, so its buffer may be read-only.
inline Argument in(const View& view) {
  Argument argument(view);
  argument.kind_ = ACCELD_ARGUMENT_IN;
  return argument;
}

// How many commands a launch with these counts as, for Queue::reserve.
inline uint64_t room(const Arguments& arguments) {
  return acceld_arguments_room(detail::to_c(arguments).data(), arguments.size());
}

}  // namespace acceld

#endif  // ACCELD_PARTS_MODULES_HPP_
