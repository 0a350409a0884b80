// The Open MPI peer. Its arguments are each rank's CPU. It answers:
//   trips BATCH                                              nanoseconds for a round trip
//   pack DIR DST_TOKEN SRC_TOKEN COUNT BLOCK DST_STRIDE SRC_STRIDE   seconds for one copy
#include <mpi.h>

#include <array>
#include <map>
#include <sstream>

#include "proto/base/shape.h"
#include "tests/bench/bytes.h"
#include "tests/bench/cpus.h"
#include "tests/bench/team.h"
#include "tests/bench/timing.h"

namespace acceld::bench {
namespace {

double RoundTrips(int rank, int batch, uint64_t seed) {
  std::array<std::byte, kSmallBytes> sent{};
  std::array<std::byte, kSmallBytes> received{};
  Stamp(sent, seed);
  const double cost = NanosecondsEach(batch, [&] {
    if (rank == 0) MPI_Send(sent.data(), kSmallBytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(received.data(), kSmallBytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(received.data(), kSmallBytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  });
  RequireStamp(received, seed);
  return cost;
}

// One of the shape's sides is packed.
double Pack(std::byte* dst, const std::byte* src, const Shape& shape) {
  const int bytes = static_cast<int>(shape.bytes());
  MPI_Datatype vector = MPI_DATATYPE_NULL;
  MPI_Type_vector(static_cast<int>(shape.count), static_cast<int>(shape.block),
                  static_cast<int>(std::max(shape.dst_stride, shape.src_stride)), MPI_BYTE,
                  &vector);
  MPI_Type_commit(&vector);
  int position = 0;
  const double seconds = Seconds([&] {
    if (shape.dst_stride == shape.block) {
      MPI_Pack(src, 1, vector, dst, bytes, &position, MPI_COMM_SELF);
    } else {
      MPI_Unpack(src, bytes, &position, dst, 1, vector, MPI_COMM_SELF);
    }
  });
  MPI_Type_free(&vector);
  return seconds;
}

// Works on the very buffers that acceld does, so that both have the same pages.
class Packer {
 public:
  double Answer(std::istream& request) {
    std::string dir, dst, src;
    Shape shape;
    request >> dir >> dst >> src >> shape.count >> shape.block >> shape.dst_stride >>
        shape.src_stride;
    if (!client_) client_ = connect({.dir = dir});
    return Pack(Map(dst), Map(src), shape);
  }

 private:
  std::byte* Map(const std::string& token) {
    Mapping& mapping = mappings_[token];
    if (!mapping) mapping = client_.open(token).map();
    return mapping.data();
  }

  Client client_;
  std::map<std::string, Mapping> mappings_;
};

void Run(int rank) {
  Packer packer;
  uint64_t seed = 0;
  Serve(JoinTeam(), [&](const std::string& text) {
    std::istringstream request(text);
    std::string verb;
    request >> verb;
    if (verb == "pack") return Samples{packer.Answer(request)};
    int batch = 0;
    request >> batch;
    return Samples{RoundTrips(rank, batch, ++seed)};
  });
}

}  // namespace
}  // namespace acceld::bench

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (1 + rank < argc) acceld::bench::Pin(std::stoi(argv[1 + rank]));
  acceld::bench::Run(rank);
  MPI_Finalize();
}
