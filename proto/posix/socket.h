// Unix stream sockets. Every descriptor made here is close-on-exec.
#pragma once

#include <sys/socket.h>

#include <string>
#include <utility>

#include "proto/base/clock.h"
#include "proto/posix/fd.h"

namespace acceld::posix {

// A non-blocking listener at `path`, where nothing may be yet.
Result<Fd> Listen(const std::string& path, mode_t mode);

// A blocking connection. Waits up to `timeout` for room in the listener's backlog.
Result<Fd> Connect(const std::string& path, Duration timeout);

// Two blocking ends.
Result<std::pair<Fd, Fd>> SocketPair();

// Who made the connection, as the kernel saw it. The pid is 0 outside our PID namespace.
Result<ucred> PeerOf(int socket);

}  // namespace acceld::posix
