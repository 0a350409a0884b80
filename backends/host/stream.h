// The host's stream. Up to a chunk of work on an idle stream is done in the call that submits it.
// The rest is done a chunk at a time by Poll, by Await and by the crew, so the caller polls until
// a Poll does no work, and then awaits.
#pragma once

#include <memory>

#include "backends/backend.h"
#include "backends/host/crew.h"

namespace acceld::backend::host {

// `crew` outlives the stream.
std::unique_ptr<Stream> CreateStream(Crew& crew);

}  // namespace acceld::backend::host
