#include "clientlib/cli/bulk.h"
#include "clientlib/cli/commands.h"
#include "clientlib/cli/destination.h"
#include "clientlib/cli/progress.h"
#include "clientlib/cli/report.h"

namespace acceld::cli {
namespace {

Status WriteInPlace(const Buffer& buffer, const Destination& destination, Progress& progress) {
  const Mapping mapping = buffer.map();
  for (uint64_t index = 0; index < PieceCount(buffer); ++index) {
    const View piece = Piece(buffer, index);
    TRY(destination.Write({mapping.data() + piece.offset(), piece.size()}));
    progress.Advance(piece.size());
  }
  return {};
}

// Writes from one stage while the next piece travels to the other.
Status WriteThroughStages(const Client& client, const Buffer& buffer,
                          const Destination& destination, Progress& progress) {
  const Stage stages[] = {{client, buffer}, {client, buffer}};
  const uint64_t count = PieceCount(buffer);
  stages[0].StartCopyFrom(Piece(buffer, 0));
  for (uint64_t index = 0; index < count; ++index) {
    if (index + 1 < count) stages[(index + 1) % 2].StartCopyFrom(Piece(buffer, index + 1));
    const uint64_t size = Piece(buffer, index).size();
    TRY(destination.Write(stages[index % 2].Await(size)));
    progress.Advance(size);
  }
  return {};
}

}  // namespace

Status Get(const Options& options, const std::string& name, const std::string& file) {
  const Deadline start = Clock::now();
  const Client client = ConnectForData(options);
  const Buffer buffer = client.open_name(name);
  Destination destination(file);
  TRY(destination.Open());
  if (buffer.size() > 0) {
    // The bar would overwrite the data, or whatever a pager makes of it.
    Progress progress(buffer.size(), !destination.is_standard_output());
    TRY(OnHost(buffer) ? WriteInPlace(buffer, destination, progress)
                       : WriteThroughStages(client, buffer, destination, progress));
  }
  TRY(destination.Commit());
  if (!destination.is_standard_output()) {
    Report(Transfer{false, name, file, buffer.device(), buffer.size(), Clock::now() - start},
           options.json);
  }
  return {};
}

}  // namespace acceld::cli
