// acceld-monitor: asks one vendor's driver for its devices, where a hang or a crash harms nobody.
#include <absl/strings/ascii.h>

#include <cstdlib>
#include <fstream>

#include "acceld/v1/monitor.pb.h"
#include "backends/registry.h"
#include "daemon/common/child.h"
#include "daemon/common/errors.h"
#include "proto/base/limits.h"
#include "proto/posix/frame.h"

namespace acceld::health {
namespace {

int NumaNodeOf(const std::string& pci_address) {
  std::ifstream file(
      Cat("/sys/bus/pci/devices/", absl::AsciiStrToLower(pci_address), "/numa_node"));
  int node = 0;
  return file >> node ? node : -1;
}

Status Enumerate(const v1::Survey& survey, v1::Findings& findings) {
  const std::unique_ptr<backend::Backend> backend =
      TRY(backend::Load(survey.vendor(), {survey.host().devices(), survey.host().bytes()}));
  for (const backend::DeviceInfo& info : TRY(backend->Enumerate())) {
    v1::Findings::Found& found = *findings.add_found();
    found.set_granularity(info.granularity);
    v1::Device& device = *found.mutable_device();
    device.set_vendor(survey.vendor());
    device.set_uuid(Printable(info.uuid));
    device.set_name(Printable(info.name));
    device.set_pci_address(Printable(info.pci_address));
    device.set_total_bytes(info.total_bytes);
    device.set_bandwidth(info.bandwidth);
    device.set_numa_node(NumaNodeOf(info.pci_address));
    for (const std::string& peer : info.peers) found.add_peer_uuids(Printable(peer));
  }
  return {};
}

Status Serve(const posix::Fd& socket) {
  v1::Survey survey;
  survey.ParseFromString(TRY(posix::FrameReader(limits::kRequestBytes).Receive(socket.get())).body);
  v1::Findings findings;
  const Status status = Enumerate(survey, findings);
  *findings.mutable_error() = ToMessage(status);
  return posix::SendFrame(socket.get(), 0, findings.SerializeAsString());
}

}  // namespace
}  // namespace acceld::health

int main() {
  const acceld::Status status = acceld::health::Serve(acceld::BecomeChild("acceld-monitor"));
  if (!status.ok()) acceld::Log(acceld::Level::kError, status.message());
  // A driver's exit handlers can hang.
  std::_Exit(status.ok() ? EXIT_SUCCESS : EXIT_FAILURE);
}
