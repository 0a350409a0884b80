// A halo exchange in which MPI carries only tokens: mpirun -np 4 halo [DEVICE...]
//
// Each rank has a strip of a periodic grid in a buffer, with a halo column on either side. It pulls
// its neighbours' edge columns straight out of their buffers, ordered by timelines. The same
// exchange is made in ordinary memory with MPI_Type_vector, and the two must agree after each step.
#include <mpi.h>

#include <acceld/acceld.hpp>
#include <cstdio>
#include <string>
#include <vector>

namespace {

constexpr int kRows = 300;
constexpr int kColumns = 130;  // With the two halos.
constexpr int kSteps = 10;

using Grid = std::vector<double>;

struct Ring {
  int rank, left, right;
};

// What a rank shows its neighbours. The timeline is at 2n - 1 once step n's values are in the grid,
// and at 2n once the rank has pulled that step's halos.
struct Strip {
  acceld::Buffer grid;
  acceld::Timeline progress;
};

// Sends a token to one rank, and returns another's. No token has more than 64 bytes.
std::string Swap(const std::string& token, int to, int from) {
  acceld_token received{};
  MPI_Sendrecv(token.data(), static_cast<int>(token.size()), MPI_CHAR, to, 0, received.text,
               sizeof received.text - 1, MPI_CHAR, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return received.text;
}

Strip Meet(const acceld::Client& client, const Strip& own, int to, int from) {
  return {client.open(Swap(own.grid.export_token(), to, from)),
          client.open<acceld::Timeline>(Swap(own.progress.export_token(), to, from))};
}

void PullColumn(const acceld::Queue& queue, const acceld::Buffer& dst, int dst_column,
                const acceld::Buffer& src, int src_column) {
  constexpr uint64_t kCell = sizeof(double);
  constexpr uint64_t kRow = kColumns * kCell;
  const auto from = [](const acceld::Buffer& grid, uint64_t column) {
    return grid.view(column * kCell, grid.size() - column * kCell);
  };
  queue.copy_strided(from(dst, dst_column), from(src, src_column),
                     {.count = kRows, .block = kCell, .dst_stride = kRow, .src_stride = kRow});
}

void ExchangeWithMpi(Grid& grid, const Ring& ring) {
  MPI_Datatype column = MPI_DATATYPE_NULL;
  MPI_Type_vector(kRows, 1, kColumns, MPI_DOUBLE, &column);
  MPI_Type_commit(&column);
  MPI_Sendrecv(&grid[kColumns - 2], 1, column, ring.right, 0, grid.data(), 1, column, ring.left, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(&grid[1], 1, column, ring.left, 0, &grid[kColumns - 1], 1, column, ring.right, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Type_free(&column);
}

// Returns how many steps agreed.
int Run(const Ring& ring, const std::string& device) {
  Grid values(size_t{kRows} * kColumns);
  Grid pulled(values.size());
  const acceld::Client client = acceld::connect();
  const acceld::Queue queue = client.queue(device);
  const Strip own{client.allocate(device, values.size() * sizeof(double)), client.timeline()};
  const Strip left = Meet(client, own, ring.right, ring.left);
  const Strip right = Meet(client, own, ring.left, ring.right);

  int agreed = 0;
  for (uint64_t step = 1; step <= kSteps; ++step) {
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = ring.rank * 1e8 + static_cast<double>(step * values.size() + i);
    }
    queue.write(own.grid, values);
    queue.signal(own.progress, 2 * step - 1);
    queue.wait(left.progress, 2 * step - 1);
    PullColumn(queue, own.grid, 0, left.grid, kColumns - 2);
    queue.wait(right.progress, 2 * step - 1);
    PullColumn(queue, own.grid, kColumns - 1, right.grid, 1);
    queue.signal(own.progress, 2 * step);
    queue.read(own.grid, pulled);
    // The next step may overwrite the edges only once the neighbours have them.
    queue.wait(left.progress, 2 * step);
    queue.wait(right.progress, 2 * step);
    queue.synchronize();

    ExchangeWithMpi(values, ring);
    agreed += pulled == values ? 1 : 0;
  }
  return agreed;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int agreed = 0;
  try {
    agreed = Run({rank, (rank + ranks - 1) % ranks, (rank + 1) % ranks},
                 argc > 1 ? argv[1 + rank % (argc - 1)] : "host:0");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "halo: rank %d: %s\n", rank, error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Allreduce(MPI_IN_PLACE, &agreed, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  if (rank == 0) {
    std::printf("%d ranks: %d of %d steps match MPI_Type_vector\n", ranks, agreed, kSteps);
  }
  MPI_Finalize();
  return agreed == kSteps ? 0 : 1;
}
