// Every limit of the product. docs/limits.md has the same table for users.
#pragma once

#include <chrono>
#include <cstdint>

#include "proto/base/sizes.h"

namespace acceld::limits {

inline constexpr uint32_t kDevicesPerVendor = 64;
inline constexpr uint32_t kDevices = 4 * kDevicesPerVendor;
// Threads of one worker that copy or commit host memory. More add nothing to its bandwidth.
inline constexpr uint32_t kHostThreads = 16;

inline constexpr uint32_t kNameBytes = 255;
inline constexpr uint32_t kTokenBytes = 64;
inline constexpr std::chrono::seconds kTokenHold{60};

inline constexpr uint32_t kRequestBytes = 512 * kKiB;
inline constexpr uint32_t kHealthRequestBytes = 256;
inline constexpr uint32_t kReplyBytes = 256 * kMiB;
inline constexpr uint32_t kCallsPerClient = 256;

inline constexpr uint32_t kCommandsPerQueue = 4096;
// Areas of host memory, in each worker, for copies that are staged or move within a buffer.
inline constexpr uint32_t kScratchAreas = 16;
inline constexpr uint64_t kScratchBytes = 8 * kMiB;
// Of host:0, for each of a client's threads that reads or writes an accelerator's buffer at once.
inline constexpr uint64_t kStagingBytes = 8 * kMiB;
inline constexpr uint32_t kIdleStagers = 2;
inline constexpr uint32_t kQueuesPerClient = 256;
inline constexpr uint32_t kQueuesPerTenant = 2048;
inline constexpr uint32_t kHandlesPerClient = 1 << 16;
inline constexpr uint32_t kHandlesPerTenant = 1 << 20;
inline constexpr uint32_t kNamesPerTenant = 1 << 16;
inline constexpr uint32_t kFreshTokensPerTenant = 1 << 17;

inline constexpr uint32_t kWorkersPerTenant = 128;
inline constexpr uint64_t kModuleBytes = 256 * kMiB;
inline constexpr uint32_t kKernelsPerModule = 1 << 16;
inline constexpr uint32_t kKernelNameBytes = 4 * kKiB;
inline constexpr uint32_t kKernelArguments = 256;
inline constexpr uint32_t kArgumentBytes = 4 * kKiB;        // Of all of one launch's arguments.
inline constexpr uint32_t kHostSharedBytes = 256 * kKiB;    // Of one block of a host kernel.
inline constexpr uint64_t kHostBlocks = uint64_t{1} << 48;  // Of one grid.
// Threads of one worker, beyond one for each CPU, for host kernels that others keep waiting.
inline constexpr uint32_t kHostSpareThreads = 64;
// How long a kernel may still run once its client has ended. Those that a device was given together
// have the sum of theirs, up to the second limit.
inline constexpr std::chrono::seconds kKernelGrace{5};
inline constexpr std::chrono::seconds kKernelGraceInAll{60};

// With subgraphs flattened.
inline constexpr uint32_t kGraphNodes = 1 << 18;
inline constexpr uint32_t kGraphEdges = 1 << 21;
inline constexpr uint64_t kGraphBytes = 256 * kMiB;  // Of its description.
inline constexpr uint32_t kGraphSlots = 1024;
inline constexpr uint32_t kShiftsPerLaunch = 1024;
// Of one launch on one device, beside those that the device's own graphs run.
inline constexpr uint32_t kBranchesPerDevice = 8;
// Of modules and of executables' descriptions.
inline constexpr uint64_t kProgramBytesPerTenant = kGiB;

// Of each worker, that a trace has not yet fetched.
inline constexpr uint32_t kTraceEvents = 1 << 15;
// Of a driver's handle for memory that a client registers.
inline constexpr uint32_t kNativeHandleBytes = 128;

// The broker uses at most this many descriptors, and fewer under a lower RLIMIT_NOFILE. Timelines
// cost two descriptors and one mapping, so this also keeps it under the default vm.max_map_count.
inline constexpr uint32_t kDescriptors = 100'000;
inline constexpr uint32_t kDescriptorsKeptBack = 128;

// Of the broker and of each worker.
inline constexpr uint32_t kBlockingThreads = 64;

inline constexpr std::chrono::seconds kConnectTimeout{10};
inline constexpr std::chrono::seconds kDriverTimeout{30};
inline constexpr std::chrono::seconds kDriverTimePerGiB{2};
inline constexpr std::chrono::seconds kBuildTimePerMiB{10};  // Of a module or a description.
inline constexpr std::chrono::seconds kWorkerIdleTime{30};
inline constexpr std::chrono::seconds kHealthEvidenceAge{10};

// The gateway's own, on top of the above. admin.sock counts apart from public/grpc.sock.
inline constexpr uint32_t kGrpcTenants = 64;
inline constexpr uint32_t kGrpcConnectionsPerTenant = 512;
inline constexpr uint32_t kGrpcClientsPerTenant = 256;
inline constexpr uint32_t kGrpcCallsPerTenant = 512;
inline constexpr uint32_t kGrpcReflectionCallsPerTenant = 16;
inline constexpr uint32_t kGrpcHandlesPerTenant = 8192;
// A handle may be a mapping in the gateway and a call's thread is two, so their totals stay well
// under the default vm.max_map_count. A tenant is assured of its first few, and shares the rest.
inline constexpr uint32_t kGrpcAssuredHandles = 128;
inline constexpr uint32_t kGrpcSharedHandles = 24 * 1024;
inline constexpr uint32_t kGrpcAssuredCalls = 16;
inline constexpr uint32_t kGrpcSharedCalls = 3 * 1024;
inline constexpr uint32_t kGrpcMessageBytes = 4 * kMiB;
inline constexpr uint32_t kGrpcTransportBytesPerTenant = 512 * kMiB;
// Of graphs and executables, by an estimate that errs high, and of modules on their way in.
inline constexpr uint64_t kGrpcProgramBytesPerTenant = 2 * kGiB;
inline constexpr uint64_t kGrpcAssuredProgramBytes = 32 * kMiB;
inline constexpr uint64_t kGrpcSharedProgramBytes = 4 * kGiB;
// How long a scrape or a health check waits for the broker before it reports it down.
inline constexpr std::chrono::seconds kBrokerAnswerTime{3};

}  // namespace acceld::limits
