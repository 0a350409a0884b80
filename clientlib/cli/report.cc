// The JSON is spelled out, since protobuf's own writes 64-bit numbers as strings.
#include "clientlib/cli/report.h"

#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "clientlib/cli/table.h"
#include "proto/base/sizes.h"

namespace acceld::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr bool kRight = true;

// In ASCII, so that no name can act on a terminal. A file's name need not be UTF-8.
std::string Dump(const Json& json) {
  return json.dump(2, ' ', true, Json::error_handler_t::replace);
}

void Print(const Json& json) { std::cout << Dump(json) << '\n'; }

double Seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

std::string IfKnown(uint32_t pid) { return pid == 0 ? "" : Cat(pid); }

std::string AbsenceNotes(const v1::DeviceList& list) {
  std::string notes = list.absent_vendors().empty() ? "" : "\n";
  for (const v1::AbsentVendor& vendor : list.absent_vendors()) {
    notes += Printable(Cat("no ", vendor.vendor(), " devices: ", vendor.reason())) + '\n';
  }
  return notes;
}

bool IsAccelerator(const v1::Device& device) { return device.vendor() != "host"; }

// How `from` reaches the memory of the accelerator `to`.
const char* PathBetween(const v1::Device& from, const v1::Device& to) {
  const auto among = [&to](const auto& ids) {
    return std::find(ids.begin(), ids.end(), to.id()) != ids.end();
  };
  if (!IsAccelerator(from) || from.id() == to.id()) return "";
  if (among(from.peers())) return "direct";
  return among(from.peers_turned_off()) ? "off" : "staged";
}

}  // namespace

void Report(const v1::DeviceList& list, bool json) {
  Json devices = Json::array();
  Table table({{"DEVICE"}, {"NAME"}, {"USED", kRight}, {"TOTAL", kRight}, {"UUID"}});
  for (const v1::Device& device : list.devices()) {
    devices.push_back({{"id", device.id()},
                       {"uuid", device.uuid()},
                       {"vendor", device.vendor()},
                       {"name", device.name()},
                       {"pci_address", device.pci_address()},
                       {"total_bytes", device.total_bytes()},
                       {"used_bytes", device.used_bytes()},
                       {"numa_node", device.numa_node()},
                       {"bandwidth", device.bandwidth()},
                       {"peers", device.peers()},
                       {"peers_turned_off", device.peers_turned_off()}});
    table.Add({device.id(), device.name(), FormatSize(device.used_bytes()),
               FormatSize(device.total_bytes()), device.uuid()});
  }
  Json absent = Json::array();
  for (const v1::AbsentVendor& vendor : list.absent_vendors()) {
    absent.push_back({{"vendor", vendor.vendor()}, {"reason", vendor.reason()}});
  }
  if (json) return Print({{"devices", devices}, {"absent_vendors", absent}});
  std::cout << table.Render() << AbsenceNotes(list);
}

void ReportTopology(const v1::DeviceList& list) {
  std::vector<Table::Column> columns = {
      {"DEVICE"}, {"PCI"}, {"NUMA", kRight}, {"BANDWIDTH", kRight}};
  std::vector<const v1::Device*> accelerators;
  for (const v1::Device& device : list.devices()) {
    if (!IsAccelerator(device)) continue;
    accelerators.push_back(&device);
    columns.push_back({device.id().c_str()});
  }
  Table table(std::move(columns));
  for (const v1::Device& device : list.devices()) {
    std::vector<std::string> cells = {
        device.id(), device.pci_address(), device.numa_node() < 0 ? "" : Cat(device.numa_node()),
        device.bandwidth() == 0 ? "" : FormatRate(device.bandwidth(), std::chrono::seconds(1))};
    for (const v1::Device* other : accelerators) cells.emplace_back(PathBetween(device, *other));
    table.Add(std::move(cells));
  }
  std::cout << table.Render();
  if (accelerators.size() > 1) {
    std::cout << "\ndirect: the row's device addresses the memory of the column's\n"
                 "staged: copies pass through host memory\n"
                 "off:    they do because of acceld --no-peer\n";
  }
  std::cout << AbsenceNotes(list);
}

void Report(const v1::ClientList& list, bool json) {
  Json clients = Json::array();
  Table table({{"CLIENT", kRight},
               {"TENANT"},
               {"PID", kRight},
               {"PROGRAM"},
               {"HELD", kRight},
               {"BUFFERS", kRight},
               {"TIMELINES", kRight},
               {"QUEUES", kRight},
               {"WORKER", kRight}});
  for (const v1::Client& client : list.clients()) {
    clients.push_back({{"id", client.id()},
                       {"tenant", client.tenant()},
                       {"pid", client.pid()},
                       {"program", client.program()},
                       {"held_bytes", client.held_bytes()},
                       {"buffers", client.buffers()},
                       {"timelines", client.timelines()},
                       {"queues", client.queues()},
                       {"worker_pid", client.worker_pid()}});
    table.Add({Cat(client.id()), client.tenant(), IfKnown(client.pid()), client.program(),
               FormatSize(client.held_bytes()), Cat(client.buffers()), Cat(client.timelines()),
               Cat(client.queues()), IfKnown(client.worker_pid())});
  }
  if (json) return Print({{"clients", clients}});
  std::cout << table.Render();
}

void Report(const v1::NameList& list, bool json) {
  Json names = Json::array();
  Table table({{"NAME"}, {"TENANT"}, {"KIND"}, {"DEVICE"}, {"SIZE", kRight}, {"ACCESS"}});
  for (const v1::Name& name : list.names()) {
    const bool buffer = name.kind() == v1::KIND_BUFFER;
    const char* kind = buffer ? "buffer" : "timeline";
    names.push_back({{"name", name.name()},
                     {"tenant", name.tenant()},
                     {"kind", kind},
                     {"device", name.device()},
                     {"size", name.size()},
                     {"writable", name.writable()}});
    table.Add({name.name(), name.tenant(), kind, name.device(),
               buffer ? FormatSize(name.size()) : "", name.writable() ? "writable" : "read-only"});
  }
  if (json) return Print({{"names", names}});
  std::cout << table.Render();
}

void Report(const v1::RemoveNameRequest& removed, bool json) {
  if (json) Print({{"removed", removed.name()}});
}

void Report(const v1::Health& health, bool json) {
  Json devices = Json::array();
  Table table({{"DEVICE"}, {"STATE"}, {"REASON"}});
  for (const v1::Health::Device& device : health.devices()) {
    devices.push_back({{"id", device.id()},
                       {"state", device.state()},
                       {"reason", device.reason()},
                       {"age_seconds", device.age_seconds()}});
    table.Add({device.id(), device.state(), device.reason()});
  }
  if (json) {
    return Print({{"status", health.status()}, {"reason", health.reason()}, {"devices", devices}});
  }
  std::cout << health.status() << (health.reason().empty() ? "" : ": ")
            << Printable(health.reason()) << '\n';
  if (!devices.empty()) std::cout << '\n' << table.Render();
}

void Report(const Transfer& transfer, bool json) {
  if (json) {
    return Print({{"name", transfer.name},
                  {"file", transfer.file},
                  {"device", transfer.device},
                  {"size", transfer.bytes},
                  {"seconds", Seconds(transfer.time)}});
  }
  std::cout << (transfer.to_device ? Cat("published ", Quote(transfer.name), " on ")
                                   : Cat("wrote ", Quote(transfer.file), " from "))
            << transfer.device << ": " << FormatSize(transfer.bytes) << " in "
            << FormatDuration(transfer.time) << " (" << FormatRate(transfer.bytes, transfer.time)
            << ")\n";
}

void Report(const Traced& traced, bool json) {
  if (json) return Print({{"file", traced.file}, {"events", traced.events}, {"lost", traced.lost}});
  std::cerr << "wrote " << traced.events << (traced.events == 1 ? " event to " : " events to ")
            << Quote(traced.file);
  if (traced.lost != 0) std::cerr << ", and lost " << traced.lost << " that came too fast";
  std::cerr << '\n';
}

std::string JsonString(const std::string& text) { return Dump(text); }

std::string FormatRate(uint64_t bytes, Duration time) {
  const double seconds = Seconds(std::max<Duration>(time, std::chrono::microseconds(1)));
  return FormatSize(static_cast<uint64_t>(static_cast<double>(bytes) / seconds)) + "/s";
}

}  // namespace acceld::cli
