// The C interface: codes and messages.
#include <exception>
#include <new>

#include "clientlib/src/abi/abi.h"
#include "clientlib/src/interop/courier.h"

namespace acceld::client {
namespace {

thread_local Status last_failure;

// Made beforehand, since by then there is no memory to make it with.
const Status kOutOfMemory(Code::kResourceExhausted, "this process is out of memory");

}  // namespace

acceld_code Report(const Status& failure) noexcept {
  // A caller who learns that a copy has failed may free its memory at once.
  if (failure.code() != Code::kDeadlineExceeded) Courier::Quiesce();
  last_failure = failure;
  return static_cast<acceld_code>(failure.code());
}

acceld_code ReportException() noexcept {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return Report(kOutOfMemory);
  } catch (const std::exception& error) {
    return Report(Status(Code::kInternal, error.what()));
  }
}

}  // namespace acceld::client

const char* acceld_code_name(acceld_code code) {
  return acceld::CodeName(code == ACCELD_OK ? acceld::Code::kOk : acceld::FailureCode(code));
}

const char* acceld_last_error(void) { return acceld::client::last_failure.message().c_str(); }

const char* acceld_version(void) { return ACCELD_VERSION; }
