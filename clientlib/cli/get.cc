#include <future>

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

// Writes one piece while the next is fetched.
Status WriteCopies(const Buffer& buffer, const Destination& destination, Progress& progress) {
  using Bytes = std::vector<std::byte>;
  const auto fetch = [&buffer](uint64_t index, Bytes bytes) {
    const View piece = Piece(buffer, index);
    bytes.resize(piece.size());
    piece.read_into(bytes);
    return bytes;
  };
  Bytes current = fetch(0, {});
  Bytes spare;
  for (uint64_t index = 1; index <= PieceCount(buffer); ++index) {
    std::future<Bytes> next;
    if (index < PieceCount(buffer)) {
      next = std::async(std::launch::async, fetch, index, std::exchange(spare, {}));
    }
    TRY(destination.Write(current));
    progress.Advance(current.size());
    if (next.valid()) spare = std::exchange(current, next.get());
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
                       : WriteCopies(buffer, destination, progress));
  }
  TRY(destination.Commit());
  if (!destination.is_standard_output()) {
    Report(Transfer{false, name, file, buffer.device(), buffer.size(), Clock::now() - start},
           options.json);
  }
  return {};
}

}  // namespace acceld::cli
