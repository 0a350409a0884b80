// A Command of service.proto on its way into a queue, a graph or an executable.
#pragma once

#include "daemon/gateway/operations.h"

namespace acceld::gateway {

// Places in a queue.
struct Room {
  uint64_t own;
  uint64_t updates = 0;  // For those that a launch's executable has waiting.
};

// Of a command that will be refused, it is a guess.
Room RoomOf(const Session& session, const v1::Command& command);

// Blocks, with no regard for the call, if the queue lacks the room.
Status Enqueue(const Session& session, const v1::Command& command, const Queue& queue);

// These two charge the graph's tenant for the node, and need Session::LockGraphs.
Status Record(const Session& session, const v1::Command& command, const BatchQueue& recorder);
Result<Node> AddNode(const Session& session, const v1::Node& node, const HeldGraph& graph);

// Needs the executable's turn.
Status Update(const Session& session, const v1::Update& update, const HeldExecutable& target);

}  // namespace acceld::gateway
