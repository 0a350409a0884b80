// Where a daemon's sockets are.
#pragma once

#include <string>

namespace acceld::posix {

// Where a daemon listens unless it is told: ACCELD_DIR, else the runtime directory of a user other
// than root, else /run/acceld.
std::string DefaultDaemonDir();

// Where a client looks unless it is told: ACCELD_DIR, else the user's own daemon if there is one,
// else /run/acceld.
std::string DefaultClientDir();

inline std::string PublicDir(const std::string& dir) { return dir + "/public"; }
inline std::string ClientSocket(const std::string& dir) { return PublicDir(dir) + "/client.sock"; }
inline std::string GrpcSocket(const std::string& dir) { return PublicDir(dir) + "/grpc.sock"; }
inline std::string AdminSocket(const std::string& dir) { return dir + "/admin.sock"; }

}  // namespace acceld::posix
