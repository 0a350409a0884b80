#include "daemon/health/inventory.h"

#include "backends/vendors.h"
#include "daemon/common/errors.h"

namespace acceld::health {

Inventory::Inventory(EventLoop& loop, Children& children, Program monitor, const Settings& settings)
    : loop_(loop),
      children_(children),
      monitor_(std::move(monitor)),
      settings_(settings),
      surveys_(backend::kVendors.size()) {
  for (const std::string_view vendor : backend::kVendors) {
    evidence_.push_back({.vendor = std::string(vendor)});
  }
}

Undo Inventory::Refresh(Task done) {
  for (size_t vendor = 0; vendor < evidence_.size(); ++vendor) {
    const Deadline taken = evidence_[vendor].taken;
    const bool fresh = taken != Deadline() && Clock::now() - taken < limits::kHealthEvidenceAge;
    if (fresh || surveys_[vendor].serial != 0) continue;
    surveys_[vendor].serial = ++serial_;
    if (Status status = Start(vendor); !status.ok()) Finish(vendor, serial_, std::move(status));
  }
  waiting_[++serial_] = std::move(done);
  loop_.Post([this] { TellIfSettled(); });
  return Undo([this, serial = serial_] { const auto removed = waiting_.extract(serial); });
}

void Inventory::TellIfSettled() {
  for (const Survey& survey : surveys_) {
    if (survey.serial != 0) return;
  }
  while (!waiting_.empty()) waiting_.extract(waiting_.begin()).mapped()();
}

Status Inventory::Start(size_t vendor) {
  Survey& survey = surveys_[vendor];
  const uint64_t serial = survey.serial;
  Children::Child child = TRY(children_.Spawn(monitor_, {}, {}, [=, this](const std::string& how) {
    // Posted, so that an answer which arrived with the exit is read first.
    loop_.Post([=, this] {
      Finish(vendor, serial, Fail(Code::kInternal, "the process that asked the driver ", how));
    });
  }));
  survey.kill = std::move(child.kill);
  survey.link =
      TRY(Link::Open(loop_, std::move(child.socket),
                     {.max_body_bytes = limits::kRequestBytes,
                      .trusted = true,
                      .on_frame =
                          [=, this](const posix::Frame& frame) {
                            v1::Findings findings;
                            findings.ParseFromString(frame.body);
                            Finish(vendor, serial, FromMessage(findings.error()), findings);
                          },
                      .on_end = [](const Status&) {}}));
  survey.timer = loop_.After(settings_.driver_timeout, [=, this] {
    Finish(vendor, serial,
           Fail(Code::kDeadlineExceeded, "the driver did not answer within ",
                FormatDuration(settings_.driver_timeout)));
  });

  v1::Survey question;
  question.set_vendor(evidence_[vendor].vendor);
  question.mutable_host()->set_devices(settings_.host_devices);
  question.mutable_host()->set_bytes(settings_.host_bytes);
  survey.link->Send(0, question);
  return {};
}

void Inventory::Finish(size_t vendor, uint64_t serial, Status status, v1::Findings findings) {
  if (surveys_[vendor].serial != serial) return;
  const Survey finished = std::exchange(surveys_[vendor], {});
  if (finished.link) finished.link->Close();
  Evidence& evidence = evidence_[vendor];
  evidence.status = status.ok() && findings.found().empty()
                        ? Fail(Code::kNotFound, "the driver lists no device")
                        : std::move(status);
  evidence.findings = std::move(findings);
  evidence.taken = Clock::now();
  TellIfSettled();
}

}  // namespace acceld::health
