// The host's stream. Up to a chunk of copying on an idle stream is done in the call that submits
// it. The rest is done a chunk at a time by Poll, by Await and by the workforce, so the caller
// polls until a Poll does no work, and then awaits. Kernels run in Lend and on the workforce's
// threads.
#pragma once

#include <memory>

#include "backends/backend.h"
#include "backends/host/workforce.h"

namespace acceld::backend::host {

// `workforce` outlives the stream.
std::unique_ptr<Stream> CreateStream(Workforce& workforce);

}  // namespace acceld::backend::host
