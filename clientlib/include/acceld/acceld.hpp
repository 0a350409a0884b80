// The C++ interface to the acceld daemon: header-only, over <acceld/acceld.h>, which documents each
// call. Failures throw acceld::Error.
//
// Objects are shared handles. Copies refer to the same thing, which is closed when the last of them
// is closed or destroyed. An object counts as a copy of the one that made it: a view keeps its
// buffer, and a buffer its client. Only Client::close acts at once.
#ifndef ACCELD_ACCELD_HPP_
#define ACCELD_ACCELD_HPP_

#include <acceld/acceld.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace acceld {

class Error : public std::runtime_error {
 public:
  Error(acceld_code code, const std::string& message) : std::runtime_error(message), code_(code) {}

  acceld_code code() const { return code_; }
  // "RESOURCE_EXHAUSTED" and so on.
  const char* code_name() const { return acceld_code_name(code_); }

 private:
  acceld_code code_;
};

// Any std::chrono duration. One that is negative has run out, and one too long to count never does.
class Timeout {
 public:
  template <typename Rep, typename Period>
  constexpr Timeout(std::chrono::duration<Rep, Period> time) {  // NOLINT(*-explicit-constructor)
    const double count = std::chrono::duration<double, std::nano>(time).count();
    ns_ = count >= 9e18 ? ACCELD_FOREVER : count > 0 ? static_cast<int64_t>(count) : 0;
  }

  constexpr int64_t ns() const { return ns_; }

 private:
  int64_t ns_ = 0;
};

inline constexpr Timeout forever = std::chrono::hours::max();

namespace detail {

inline void check(acceld_code code) {
  if (code != ACCELD_OK) [[unlikely]]
    throw Error(code, acceld_last_error());
}

// C would end the text at its first NUL, and so name something else.
inline const char* c_str(const std::string& text) {
  if (text.find('\0') != std::string::npos) {
    throw Error(ACCELD_INVALID_ARGUMENT, "a name, token, device or path holds a NUL character");
  }
  return text.c_str();
}

// Gathers what a C listing call visits. No exception crosses the C frames.
template <typename Item, typename Info>
std::vector<Item> collect(acceld_code (*list)(acceld_client*, void (*)(void*, const Info*), void*),
                          acceld_client* client) {
  struct State {
    std::vector<Item> items;
    std::exception_ptr thrown;
  } state;
  const auto visit = [](void* context, const Info* info) {
    auto* into = static_cast<State*>(context);
    try {
      into->items.push_back(Item::from(*info));
    } catch (...) {
      into->thrown = std::current_exception();
    }
  };
  check(list(client, visit, &state));
  if (state.thrown) std::rethrow_exception(state.thrown);
  return std::move(state.items);
}

template <typename Raw, void (*Close)(Raw*)>
class Shared {
 public:
  Shared() = default;
  // Takes over a C object, and keeps `parent` for as long.
  explicit Shared(Raw* raw, std::shared_ptr<void> parent = nullptr)
      : raw_(raw, [parent = std::move(parent)](Raw* object) mutable {
          Close(object);
          parent.reset();
        }) {}

  // The C object, or null once closed.
  Raw* get() const { return raw_.get(); }
  explicit operator bool() const { return raw_ != nullptr; }
  void close() { raw_.reset(); }

 protected:
  // Wraps the object that `create(arguments..., &object)` makes.
  template <typename Wrapper, typename Create, typename... Arguments>
  Wrapper make(Create create, Arguments... arguments) const {
    decltype(std::declval<Wrapper>().get()) raw = nullptr;
    check(create(arguments..., &raw));
    return Wrapper(raw, raw_);
  }

  std::shared_ptr<Raw> raw_;
};

}  // namespace detail

struct Device {
  std::string id, uuid, vendor, name;
  uint64_t total_bytes, used_bytes;

  static Device from(const acceld_device_info& c) {
    return {c.id, c.uuid, c.vendor, c.name, c.total_bytes, c.used_bytes};
  }
};

struct Name {
  std::string name, device;
  uint64_t size;
  acceld_kind kind;
  bool writable;

  static Name from(const acceld_name_info& c) {
    return {c.name, c.device, c.size, c.kind, c.writable != 0};
  }
};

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

class Watch : public detail::Shared<acceld_watch, acceld_watch_close> {
 public:
  using Shared::Shared;

  int fd() const { return acceld_watch_fd(get()); }
  bool check() const {
    int done = 0;
    detail::check(acceld_watch_check(get(), &done));
    return done != 0;
  }
};

class Timeline : public detail::Shared<acceld_timeline, acceld_timeline_close> {
 public:
  struct ExportOptions {
    bool signal = false;
  };
  struct PublishOptions {
    bool signal = false;
    bool replace = false;
  };

  using Shared::Shared;

  void signal(uint64_t value) const { detail::check(acceld_timeline_signal(get(), value)); }
  void wait(uint64_t value, Timeout timeout = forever) const {
    detail::check(acceld_timeline_wait(get(), value, timeout.ns()));
  }
  uint64_t value() const {
    uint64_t reached = 0;
    detail::check(acceld_timeline_value(get(), &reached));
    return reached;
  }
  bool can_signal() const { return acceld_timeline_can_signal(get()) != 0; }
  Watch watch(uint64_t value) const { return make<Watch>(acceld_timeline_watch, get(), value); }

  std::string export_token() const { return export_token({}); }
  std::string export_token(ExportOptions options) const {
    acceld_token token;
    detail::check(acceld_timeline_export(get(), options.signal ? ACCELD_SIGNAL : 0, &token));
    return token.text;
  }

  void publish(const std::string& name) const { publish(name, {}); }
  void publish(const std::string& name, PublishOptions options) const {
    detail::check(acceld_timeline_publish(
        get(), detail::c_str(name),
        (options.signal ? ACCELD_SIGNAL : 0) | (options.replace ? ACCELD_REPLACE : 0)));
  }
};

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
  struct Strides {
    uint64_t count, block, dst_stride, src_stride;
  };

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
  void wait(const Timeline& timeline, uint64_t value) const {
    detail::check(acceld_queue_wait(get(), timeline.get(), value));
  }
  void signal(const Timeline& timeline, uint64_t value) const {
    detail::check(acceld_queue_signal(get(), timeline.get(), value));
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

class Client : public detail::Shared<acceld_client, acceld_client_close> {
 public:
  using Object = std::variant<Buffer, Timeline>;

  using Shared::Shared;

  // Ends the client for every copy of it. Other threads may be using it.
  void close() const { acceld_client_disconnect(get()); }

  std::vector<Device> devices() const {
    return detail::collect<Device>(acceld_client_devices, get());
  }
  std::vector<Name> names() const { return detail::collect<Name>(acceld_client_names, get()); }
  void remove_name(const std::string& name) const {
    detail::check(acceld_client_remove_name(get(), detail::c_str(name)));
  }

  Buffer allocate(const std::string& device, uint64_t size) const {
    return make<Buffer>(acceld_client_allocate, get(), detail::c_str(device), size);
  }
  Timeline timeline(uint64_t initial_value = 0) const {
    return make<Timeline>(acceld_client_timeline, get(), initial_value);
  }
  Queue queue(const std::string& device) const {
    return make<Queue>(acceld_client_queue, get(), detail::c_str(device));
  }

  // T is Buffer, Timeline, or Object for either.
  template <typename T = Buffer>
  T open(const std::string& token) const {
    return open_as<T>(acceld_client_open, detail::c_str(token));
  }
  template <typename T = Buffer>
  T open_name(const std::string& name, Timeout timeout = std::chrono::seconds(0)) const {
    return open_as<T>(acceld_client_open_name, detail::c_str(name), timeout.ns());
  }

 private:
  template <typename T, typename Open, typename... Arguments>
  T open_as(Open open, Arguments... arguments) const {
    acceld_buffer* buffer = nullptr;
    acceld_timeline* timeline = nullptr;
    detail::check(open(get(), arguments..., std::is_same_v<T, Timeline> ? nullptr : &buffer,
                       std::is_same_v<T, Buffer> ? nullptr : &timeline));
    if constexpr (std::is_same_v<T, Buffer>) {
      return Buffer(buffer, raw_);
    } else if constexpr (std::is_same_v<T, Timeline>) {
      return Timeline(timeline, raw_);
    } else {
      return buffer != nullptr ? Object(Buffer(buffer, raw_)) : Object(Timeline(timeline, raw_));
    }
  }
};

struct ConnectOptions {
  std::string dir{};      // Empty: ACCELD_DIR, the user's own daemon, or /run/acceld.
  std::string program{};  // What `accelctl ps` shows. Empty: the program's name.
  Timeout timeout = std::chrono::seconds(0);  // 0: ten seconds.
  bool spin = true;
  int socket = -1;  // Connected to the daemon already, and taken over.
};

inline Client connect(const ConnectOptions& options = {}) {
  acceld_connect_options c{};
  c.struct_size = sizeof c;
  c.dir = options.dir.empty() ? nullptr : detail::c_str(options.dir);
  c.program = options.program.empty() ? nullptr : options.program.c_str();
  c.timeout_ns = options.timeout.ns();
  c.flags = (options.spin ? 0 : ACCELD_CONNECT_NO_SPIN) |
            (options.socket < 0 ? 0 : ACCELD_CONNECT_SOCKET);
  c.socket = options.socket;
  acceld_client* client = nullptr;
  detail::check(acceld_connect(&c, &client));
  return Client(client);
}

}  // namespace acceld

#endif  // ACCELD_ACCELD_HPP_
