// The benchmarks. docs/performance.md gives each one's method.
#pragma once

#include "tests/bench/harness.h"

namespace acceld::bench {

// latency.cc
void CopyAndWait(Report& report);
void StreamOfCopies(Report& report);
void PingPong(Report& report);
void SleepingPingPong(Report& report);

// contention.cc
void ManyClients(Report& report);
void BesideAFlood(Report& report);
void BesideBusyProcesses(Report& report);

// bandwidth.cc
void LargeCopy(Report& report);
void StridedCopies(Report& report);
void UntunedCopies(Report& report);

// graphs.cc
void ReplayEmptyKernels(Report& report);
void UntunedGraphs(Report& report);
void Finalization(Report& report);

// interop.cc
void PointerLookups(Report& report);
void PrivateCopies(Report& report);

// launches.cc
void Launches(Report& report);

// staging.cc, where the fake CUDA driver is built.
void StagedCopies(Report& report);

// put.cc
void PutFile(Report& report);

// control.cc
void PoolAllocation(Report& report);
void OpenAndMap(Report& report);
void FirstConnection(Report& report);
void UntunedAllocations(Report& report);

// footprint.cc
void IdleDaemon(Report& report);
void CrowdedDaemon(Report& report);

}  // namespace acceld::bench
