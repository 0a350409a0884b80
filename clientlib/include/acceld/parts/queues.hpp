// Queues and their pools. Include <acceld/acceld.hpp>.
#ifndef ACCELD_PARTS_QUEUES_HPP_
#define ACCELD_PARTS_QUEUES_HPP_

#include <acceld/parts/graphs.hpp>
#include <concepts>

namespace acceld {

// A view from a pool, given back when this is closed or destroyed. Its slices are refused from
// then.
class Scratch : public View {
 public:
  Scratch() = default;
  Scratch(Scratch&&) = default;
  Scratch& operator=(Scratch&& other) noexcept {
    close();
    pool_ = other.pool_;
    View::operator=(std::move(other));
    return *this;
  }
  ~Scratch() { close(); }

  void close() {
    if (range_.buffer != nullptr) acceld_pool_free(pool_, std::exchange(range_, {}));
    raw_.reset();
  }

 private:
  friend class Pool;
  acceld_pool* pool_ = nullptr;
};

class Pool : public detail::Shared<acceld_pool, acceld_pool_close> {
 public:
  using Shared::Shared;

  Scratch allocate(uint64_t size) const {
    Scratch scratch;
    detail::check(acceld_pool_allocate(get(), size, &scratch.range_));
    scratch.pool_ = get();
    scratch.raw_ = {raw_, scratch.range_.buffer};  // It and its slices keep the pool open.
    return scratch;
  }
};

class Queue : public detail::Shared<acceld_queue, acceld_queue_close> {
 public:
  using Strides = acceld::Strides;

  using Shared::Shared;

  std::string device() const { return acceld_queue_device(get()); }

  void copy(const View& dst, const View& src) const {
    detail::check(acceld_queue_copy(get(), dst.range(), src.range()));
  }
  void copy_strided(const View& dst, const View& src, Strides strides) const {
    detail::check(acceld_queue_copy_strided(get(), dst.range(), src.range(), strides.count,
                                            strides.block, strides.dst_stride, strides.src_stride));
  }
  void fill(const View& dst, uint8_t value) const {
    detail::check(acceld_queue_fill(get(), dst.range(), value));
  }
  // The caller's memory is a contiguous range no longer than the view. It is used later, so a
  // temporary container does not compile.
  template <typename Range>
  void write(const View& dst, Range&& data) const {
    static_assert(std::ranges::borrowed_range<Range>, "the data must outlive the command");
    const auto bytes = std::as_bytes(std::span(data));
    detail::check(acceld_queue_write(get(), dst.view(0, bytes.size()).range(), bytes.data()));
  }
  template <typename Range>
  void read(const View& src, Range&& into) const {
    static_assert(std::ranges::borrowed_range<Range>, "the data must outlive the command");
    const auto bytes = std::as_writable_bytes(std::span(into));
    detail::check(acceld_queue_read(get(), src.view(0, bytes.size()).range(), bytes.data()));
  }
  void wait(const Timeline& timeline, uint64_t value) const {
    detail::check(acceld_queue_wait(get(), timeline.get(), value));
  }
  void signal(const Timeline& timeline, uint64_t value) const {
    detail::check(acceld_queue_signal(get(), timeline.get(), value));
  }

  // Each argument is a view, in(view) or a scalar.
  template <std::convertible_to<Argument>... Each>
  void launch(const Kernel& kernel, const LaunchGeometry& geometry, const Each&... each) const {
    launch(kernel, geometry, Arguments{Argument(each)...});
  }
  void launch(const Kernel& kernel, const LaunchGeometry& geometry,
              const Arguments& arguments) const {
    detail::check(acceld_queue_launch_kernel(get(), kernel.get(), geometry.c(),
                                             detail::to_c(arguments).data(), arguments.size()));
  }

  // `views` has one for each of the graph's slots.
  void launch(const Executable& executable, const std::vector<View>& views = {},
              const std::vector<BoundValue>& values = {}) const {
    std::vector<acceld_view> ranges(views.size());
    for (size_t i = 0; i < views.size(); ++i) ranges[i] = views[i].range();
    const std::vector<acceld_bound_value> bound = detail::to_c(values);
    const acceld_bindings bindings{ranges.data(), ranges.size(), bound.data(), bound.size()};
    detail::check(acceld_queue_launch(get(), executable.get(), &bindings));
  }

  // Between these two, commands become a chain of the graph's nodes instead of running.
  void begin_recording(const Graph& graph) const {
    detail::check(acceld_queue_begin_recording(get(), graph.get()));
  }
  void end_recording() const { detail::check(acceld_queue_end_recording(get())); }
  Node last_recorded() const {
    Node node = 0;
    detail::check(acceld_queue_last_recorded(get(), &node));
    return node;
  }

  void synchronize(Timeout timeout = forever) const {
    detail::check(acceld_queue_synchronize(get(), timeout.ns()));
  }
  // Whether every submitted command has completed.
  bool query() const {
    int idle = 0;
    detail::check(acceld_queue_query(get(), &idle));
    return idle != 0;
  }
  void reserve(uint32_t commands, Timeout timeout = forever) const {
    detail::check(acceld_queue_reserve(get(), commands, timeout.ns()));
  }
  Watch watch() const { return make<Watch>(acceld_queue_watch, get()); }
  Pool pool(uint64_t capacity) const { return make<Pool>(acceld_queue_pool, get(), capacity); }
};

}  // namespace acceld

#endif  // ACCELD_PARTS_QUEUES_HPP_
