#include "proto/base/sizes.h"
#include "tests/conformance/fixture.h"
#include "tests/conformance/shuffler.h"

namespace acceld::testing {
namespace {

TEST_P(Conformance, CopiesInEveryDirectionMatchTheReference) {
  Shuffler shuffler(queue, 1);
  for (const std::string& to : devices) {
    for (const std::string& from : devices) {
      Twin dst(client, to, 3 * kMiB + 1);
      Twin src(client, from, 3 * kMiB + 1);
      for (int round = 0; round < 5; ++round) {
        for (int i = 0; i < 6; ++i) shuffler.Any(dst, src);
        queue.synchronize();
        ASSERT_TRUE(dst.Agrees()) << from << " to " << to;
      }
      EXPECT_TRUE(src.Agrees()) << from << " to " << to;
    }
  }
}

TEST_P(Conformance, CopiesWithinABufferBehaveAsMemmove) {
  Shuffler shuffler(queue, 2);
  for (const auto& [size, rounds] : {std::pair{5'000, 300}, {9'000'001, 60}}) {
    Twin twin(client, device, size);
    for (int round = 0; round < rounds; ++round) {
      round % 2 == 0 ? shuffler.Copy(twin, twin) : shuffler.CopyStrided(twin, twin);
      queue.synchronize();
      ASSERT_TRUE(twin.Agrees()) << size << ", round " << round;
    }
  }
}

TEST_P(Conformance, LongMovesInBothDirectionsKeepEveryByte) {
  Twin twin(client, device, 12 * kMiB);
  for (const uint64_t gap : {uint64_t{1}, kMiB - 1, kMiB + 3}) {
    const uint64_t size = twin.expected.size() - gap;
    for (const auto& [to, from] : {std::pair{gap, uint64_t{0}}, {0, gap}}) {
      queue.copy(twin.buffer.view(to, size), twin.buffer.view(from, size));
      ReferenceCopy(twin.expected, to, twin.expected, from, Shape::Contiguous(size));
      queue.synchronize();
      ASSERT_TRUE(twin.Agrees()) << from << " to " << to;
    }
  }
}

TEST_P(Conformance, OverlapIsSeenThroughTwoHandles) {
  Twin twin(client, device, kMiB);
  const Buffer same = client.open(twin.buffer.export_token());
  queue.copy(twin.buffer.view(7, kMiB - 7), same.view(0, kMiB - 7));
  ReferenceCopy(twin.expected, 7, twin.expected, 0, Shape::Contiguous(kMiB - 7));
  queue.synchronize();
  EXPECT_TRUE(twin.Agrees());
}

TEST_P(Conformance, DependentCopiesStayInOrderAcrossDevices) {
  // One run has large commands, the other only ones small enough to be batched.
  for (const auto& [size, commands] : {std::pair{1'000'003, 400}, {2'000, 6'000}}) {
    std::vector<Twin> twins = {Twin(client, device, size)};
    for (const std::string& on : devices) twins.emplace_back(client, on, size);
    Shuffler shuffler(queue, size);
    for (int i = 0; i < commands; ++i) {
      Twin& dst = shuffler.Pick(twins);
      shuffler.Any(dst, shuffler.Pick(twins));
    }
    queue.synchronize();
    for (const Twin& twin : twins) EXPECT_TRUE(twin.Agrees());
  }
}

TEST_P(Conformance, HostQueueReachesTheDeviceToo) {
  const Queue host_queue = client.queue("host:0");
  Twin dst(client, device, 100'000);
  Twin src(client, device, 100'000);
  Shuffler shuffler(host_queue, 3);
  for (int i = 0; i < 50; ++i) shuffler.Any(dst, src);
  host_queue.synchronize();
  EXPECT_TRUE(dst.Agrees());
}

TEST_P(Conformance, SizesAboveFourGiBWork) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP()
      << "ThreadSanitizer would shadow these 4 GiB with 16 more; the other builds run this";
#endif
  constexpr uint64_t kGap = 3 * kMiB;
  constexpr uint64_t kSize = 4 * kGiB + kMiB;
  const Buffer buffer = client.allocate(device, kSize + kGap);
  const auto at = [&](uint64_t offset) { return buffer.view(offset, 64).read(); };

  queue.fill(buffer.view(0, kSize), 5);
  queue.synchronize();
  EXPECT_TRUE(SameBytes(at(kSize - 64), Filled(64, 5)));
  EXPECT_TRUE(SameBytes(at(kSize), Filled(64, 0)));

  const std::vector<uint64_t> marks = {0, 2 * kGiB - 32, 4 * kGiB - 32, kSize - 64};
  for (const uint64_t mark : marks) buffer.write(RandomBytes(64, mark), mark);
  queue.copy(buffer.view(kGap, kSize), buffer.view(0, kSize));
  queue.copy_strided(buffer.view(64, kSize), Holding(device, Filled(64, 6)),
                     {.count = 2, .block = 64, .dst_stride = 4 * kGiB + 1, .src_stride = 0});
  queue.synchronize();
  for (const uint64_t mark : marks) EXPECT_TRUE(SameBytes(at(mark + kGap), RandomBytes(64, mark)));
  EXPECT_TRUE(SameBytes(at(4 * kGiB + 65), Filled(64, 6)));
}

TEST_P(Conformance, RangesThatOverflowAreRefusedAndHarmNothing) {
  const Twin twin(client, device, 1000);
  const Buffer& buffer = twin.buffer;
  const Buffer other = client.allocate(device, 1000);
  constexpr uint64_t kHuge = uint64_t{1} << 63;
  EXPECT_ERROR(buffer.view(1001, 0), "OUT_OF_RANGE", "1000 bytes");
  EXPECT_ERROR(buffer.view(8, UINT64_MAX), "OUT_OF_RANGE", "offset 8");
  EXPECT_ERROR(buffer.write(Filled(2, 0), UINT64_MAX), "OUT_OF_RANGE", "do not fit");
  EXPECT_ERROR(queue.copy(buffer.view(0, 10), other), "INVALID_ARGUMENT", "1000 bytes");
  EXPECT_ERROR(queue.copy_strided(buffer, other, {11, 1, 100, 1}), "OUT_OF_RANGE", "destination");
  EXPECT_ERROR(queue.copy_strided(buffer, other, {3, 1, 1, kHuge}), "OUT_OF_RANGE", "source");
  EXPECT_ERROR(queue.copy_strided(buffer, other, {kHuge + 1, 2, 2, 2}), "OUT_OF_RANGE", "blocks");
  EXPECT_ERROR(queue.copy_strided(buffer, other, {2, 8, 4, 8}), "INVALID_ARGUMENT", "overwrite");
  EXPECT_ERROR(queue.copy_strided(buffer, buffer, {2, 8, 8, 4}), "INVALID_ARGUMENT", "apart");
  queue.copy(other, buffer);
  queue.synchronize();
  EXPECT_TRUE(SameBytes(other.read(), twin.expected));
}

}  // namespace
}  // namespace acceld::testing
