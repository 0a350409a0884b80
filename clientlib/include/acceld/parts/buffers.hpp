// Buffers, views and mappings. Include <acceld/acceld.hpp>.
#ifndef ACCELD_PARTS_BUFFERS_HPP_
#define ACCELD_PARTS_BUFFERS_HPP_

#include <acceld/parts/base.hpp>
#include <cstddef>
#include <span>

namespace acceld {

class Mapping : public detail::Shared<acceld_mapping, acceld_mapping_close> {
 public:
  using Shared::Shared;

  std::byte* data() const { return static_cast<std::byte*>(acceld_mapping_data(get())); }
  uint64_t size() const { return acceld_mapping_size(get()); }
  bool writable() const { return acceld_mapping_writable(get()) != 0; }
  int ordinal() const { return acceld_mapping_ordinal(get()); }
};

// A range of a buffer.
class View : protected detail::Shared<acceld_buffer, acceld_buffer_close> {
 public:
  View() = default;

  uint64_t size() const { return range_.size; }
  // Where it starts in its buffer.
  uint64_t offset() const { return range_.offset; }
  std::string device() const { return acceld_buffer_device(range_.buffer); }
  bool writable() const { return acceld_buffer_writable(range_.buffer) != 0; }
  const acceld_view& range() const { return range_; }

  View view(uint64_t offset, uint64_t size) const {
    View slice = *this;
    detail::check(acceld_view_slice(range_, offset, size, &slice.range_));
    return slice;
  }

  // `data` is any contiguous range: a vector, an array, a span, a string.
  template <typename Range>
  void write(const Range& data, uint64_t offset = 0) const {
    const auto bytes = std::as_bytes(std::span(data));
    detail::check(acceld_view_write(range_, offset, bytes.data(), bytes.size()));
  }

  template <typename Range>
  void read_into(Range&& data, uint64_t offset = 0) const {
    const auto bytes = std::as_writable_bytes(std::span(data));
    detail::check(acceld_view_read(range_, offset, bytes.data(), bytes.size()));
  }

  std::vector<std::byte> read() const {
    std::vector<std::byte> bytes(size());
    read_into(bytes);
    return bytes;
  }

  // Until reading, writing or mapping a pool's view would not wait for an earlier view's commands.
  void wait(Timeout timeout = forever) const {
    detail::check(acceld_view_wait(range_, timeout.ns()));
  }

  Mapping map() const { return make<Mapping>(acceld_view_map, range_); }
  Mapping map_in(void* context) const { return make<Mapping>(acceld_view_map_in, range_, context); }

  View(const View&) = default;
  View(View&& other) noexcept { swap(other); }
  View& operator=(View other) noexcept {
    swap(other);
    return *this;
  }
  ~View() = default;

 protected:
  View(acceld_buffer* raw, std::shared_ptr<void> parent)
      : Shared(raw, std::move(parent)), range_(acceld_buffer_view(raw)) {}

  acceld_view range_{};

 private:
  friend View slot(uint32_t index, uint64_t size);

  void swap(View& other) noexcept {
    std::swap(static_cast<Shared&>(*this), static_cast<Shared&>(other));
    std::swap(range_, other.range_);
  }
};

class Buffer : public View {
 public:
  struct ExportOptions {
    bool writable = false;
    bool mappable = false;
  };
  struct PublishOptions {
    bool writable = false;
    bool replace = false;
    Timeout timeout = forever;
  };

  Buffer() = default;
  explicit Buffer(acceld_buffer* raw, std::shared_ptr<void> parent = nullptr)
      : View(raw, std::move(parent)) {}

  using Shared::get;
  using Shared::operator bool;
  void close() { *this = Buffer(); }

  uint64_t id() const { return acceld_buffer_id(get()); }

  // `export` is a keyword of C++.
  std::string export_token() const { return export_token({}); }
  std::string export_token(ExportOptions options) const {
    acceld_token token;
    detail::check(acceld_buffer_export(
        get(), (options.writable ? ACCELD_WRITABLE : 0) | (options.mappable ? ACCELD_MAPPABLE : 0),
        &token));
    return token.text;
  }

  void publish(const std::string& name) const { publish(name, {}); }
  void publish(const std::string& name, PublishOptions options) const {
    detail::check(acceld_buffer_publish(
        get(), detail::c_str(name),
        (options.writable ? ACCELD_WRITABLE : 0) | (options.replace ? ACCELD_REPLACE : 0),
        options.timeout.ns()));
  }
};

}  // namespace acceld

#endif  // ACCELD_PARTS_BUFFERS_HPP_
