// The fake's one exported symbol, and what every call goes through.
#include <unistd.h>

#include "tests/fakes/cuda/state.h"

namespace acceld::fake::cuda {
namespace {

struct ErrorText {
  CUresult error;
  const char* name;
  const char* text;
};

#define ERROR_TEXT(error, text) \
  ErrorText { error, #error, text }
constexpr std::array kErrorTexts = {
    ERROR_TEXT(CUDA_ERROR_INVALID_VALUE, "bad argument"),
    ERROR_TEXT(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
    ERROR_TEXT(CUDA_ERROR_NOT_INITIALIZED, "not initialized"),
    ERROR_TEXT(CUDA_ERROR_NO_DEVICE, "no device"),
    ERROR_TEXT(CUDA_ERROR_INVALID_DEVICE, "bad device"),
    ERROR_TEXT(CUDA_ERROR_INVALID_CONTEXT, "bad context"),
    ERROR_TEXT(CUDA_ERROR_INVALID_HANDLE, "bad handle"),
    ERROR_TEXT(CUDA_ERROR_INVALID_PTX, "the PTX does not compile"),
    ERROR_TEXT(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "the PTX is too new"),
    ERROR_TEXT(CUDA_ERROR_NO_BINARY_FOR_GPU, "no code for this GPU"),
    ERROR_TEXT(CUDA_ERROR_ECC_UNCORRECTABLE, "memory is corrupt"),
    ERROR_TEXT(CUDA_ERROR_ILLEGAL_ADDRESS, "the device used a bad address"),
    ERROR_TEXT(CUDA_ERROR_NOT_SUPPORTED, "not supported"),
    ERROR_TEXT(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, "mismatched driver"),
};

template <const char* ErrorText::*kField>
CUresult DescribeError(CUresult error, const char** out) {
  *out = nullptr;
  for (const ErrorText& known : kErrorTexts) {
    if (known.error == error) *out = known.*kField;
  }
  return *out != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

std::vector<Entry> AllEntries() {
  std::vector<Entry> all = {
      FAKE_CUDA_ENTRY(cuGetErrorName, 6000, kNothing, DescribeError<&ErrorText::name>),
      FAKE_CUDA_ENTRY(cuGetErrorString, 6000, kNothing, DescribeError<&ErrorText::text>),
  };
  for (const auto& part :
       {DeviceEntries(), GraphEntries(), MemoryEntries(), ModuleEntries(), StreamEntries()}) {
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

}  // namespace

State& state() {
  static auto* const state = new State;
  return *state;
}

CUresult Admit(std::string_view name, Needs needs) {
  if (const int error = state().board.Visit(name); error != 0) return static_cast<CUresult>(error);
  if (needs == Needs::kNothing) return CUDA_SUCCESS;
  const pid_t initialized_by = state().initialized_by;
  Require(initialized_by != 0, "cuInit has not succeeded", CUDA_ERROR_NOT_INITIALIZED);
  if (initialized_by != getpid()) return CUDA_ERROR_NOT_INITIALIZED;
  if (needs == Needs::kContext) CurrentContext();
  return needs == Needs::kInit ? CUDA_SUCCESS : Health();
}

CUresult Refuse(std::string_view name) {
  return static_cast<CUresult>(ErrorFor(state().board, name, state().sticky_error,
                                        CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_INVALID_VALUE));
}

}  // namespace acceld::fake::cuda

extern "C" [[gnu::visibility("default")]] CUresult cuGetProcAddress_v2(
    const char* symbol, void** address, int version, cuuint64_t /*flags*/,
    CUdriverProcAddressQueryResult* status) {
  namespace cuda = acceld::fake::cuda;
  static const auto* const entries = new std::vector(cuda::AllEntries());
  if (version > cuda::state().version) return CUDA_ERROR_INVALID_VALUE;
  *address = nullptr;
  auto outcome = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  // Versions of one call are listed oldest first.
  for (const cuda::Entry& entry : *entries) {
    if (entry.name != symbol) continue;
    if (entry.version <= version) *address = entry.address;
    outcome = *address != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS
                                  : CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
  }
  if (status != nullptr) *status = outcome;
  return CUDA_SUCCESS;
}
