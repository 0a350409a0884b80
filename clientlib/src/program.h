// Handing a module's image, or a graph's description, to the worker.
#pragma once

#include <initializer_list>
#include <memory>
#include <span>

#include "clientlib/src/client.h"

namespace acceld::client {

// A program that the daemon has made room for. It is released unless it is built.
class Draft {
 public:
  static Result<Draft> Create(Client& client, ProgramKind kind, uint64_t size,
                              std::span<const char* const> devices);

  Draft(Draft&&) = default;
  ~Draft();

  const std::string& device() const { return grant_.device; }
  uint64_t worker() const { return grant_.worker; }

  // `parts` add up to its size. Blocks until the worker has loaded or finalized it.
  Result<std::unique_ptr<Hold>> Build(std::initializer_list<std::span<const std::byte>> parts);

 private:
  Draft(Client& client, Grant grant)
      : client_(client.shared_from_this()), grant_(std::move(grant)) {}

  std::shared_ptr<Client> client_;  // Null once the handle is no longer this object's to release.
  Grant grant_;
};

}  // namespace acceld::client
