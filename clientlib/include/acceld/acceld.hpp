// The C++ interface to the acceld daemon: header-only, over <acceld/acceld.h>, which documents each
// call. Failures throw acceld::Error.
//
// Objects are shared handles. Copies refer to the same thing, which is closed when the last of them
// is closed or destroyed. An object counts as a copy of the one that made it: a view keeps its
// buffer, and a buffer its client. Only Client::close acts at once.
#ifndef ACCELD_ACCELD_HPP_
#define ACCELD_ACCELD_HPP_

#include <acceld/parts/interop.hpp>
#include <acceld/parts/queues.hpp>
#include <optional>
#include <variant>

namespace acceld {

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

  std::optional<PointerInfo> find(const void* pointer) const {
    PointerInfo info;
    return acceld_client_find(get(), pointer, &info) != 0 ? std::optional(info) : std::nullopt;
  }
  std::string native_device(const std::string& vendor, int ordinal) const {
    const char* device = nullptr;
    detail::check(acceld_client_native_device(get(), detail::c_str(vendor), ordinal, &device));
    return device;
  }
  Buffer register_fd(const std::string& device, int fd, uint64_t size,
                     void* address = nullptr) const {
    return make<Buffer>(acceld_client_register_fd, get(), detail::c_str(device), fd, size, address);
  }
  Buffer register_pointer(const std::string& device, void* pointer, uint64_t size,
                          void* context = nullptr) const {
    return make<Buffer>(acceld_client_register_pointer, get(), detail::c_str(device), context,
                        pointer, size);
  }
  Stream stream(const std::string& device, void* native, void* context = nullptr) const {
    return make<Stream>(acceld_client_stream, get(), detail::c_str(device), context, native);
  }

  Graph graph() const { return make<Graph>(acceld_client_graph, get()); }

  // `image` is any contiguous range.
  template <typename Range>
  Module load_module(const std::string& device, const Range& image) const {
    const auto bytes = std::as_bytes(std::span(image));
    return make<Module>(acceld_client_load_module, get(), detail::c_str(device), bytes.data(),
                        bytes.size());
  }
  Module load_module_file(const std::string& device, const std::string& path) const {
    return make<Module>(acceld_client_load_module_file, get(), detail::c_str(device),
                        detail::c_str(path));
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
  int socket = -1;       // Connected to the daemon already, and taken over.
  bool kernels = false;  // A worker of its own, so that it may load modules.
  std::string group{};   // The same, but shared with the tenant's clients of this group.
  Timeout kernel_timeout = forever;  // A kernel that runs for longer ends the worker.
};

inline Client connect(const ConnectOptions& options = {}) {
  acceld_connect_options c{};
  c.struct_size = sizeof c;
  c.dir = options.dir.empty() ? nullptr : detail::c_str(options.dir);
  c.program = options.program.empty() ? nullptr : options.program.c_str();
  c.timeout_ns = options.timeout.ns();
  c.flags = (options.spin ? 0 : ACCELD_CONNECT_NO_SPIN) |
            (options.socket < 0 ? 0 : ACCELD_CONNECT_SOCKET) |
            (options.kernels ? ACCELD_CONNECT_KERNELS : 0);
  c.socket = options.socket;
  c.group = options.group.empty() ? nullptr : detail::c_str(options.group);
  c.kernel_timeout_ns = options.kernel_timeout.ns();
  acceld_client* client = nullptr;
  detail::check(acceld_connect(&c, &client));
  return Client(client);
}

}  // namespace acceld

#endif  // ACCELD_ACCELD_HPP_
