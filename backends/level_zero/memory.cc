#include "backends/level_zero/memory.h"

#include <sys/stat.h>

#include "backends/gpu/errors.h"
#include "proto/base/shape.h"
#include "proto/posix/memory.h"

namespace acceld::backend::ze {
namespace {

bool IsDescriptorOf(int number, const posix::Fd& file) {
  struct stat found {};
  struct stat expected {};
  return fstat(number, &found) == 0 && fstat(file.get(), &expected) == 0 &&
         found.st_dev == expected.st_dev && found.st_ino == expected.st_ino;
}

// A pNext chain that starts with `extension`, or before it with leave for a large allocation.
class Chain {
 public:
  Chain(const Gpu& gpu, uint64_t size, const void* extension)
      : relaxed_{ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC, extension,
                 ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE},
        large_(size > gpu.max_allocation && gpu.Has(ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME)) {}

  const void* head() const { return large_ ? &relaxed_ : relaxed_.pNext; }

 private:
  ze_relaxed_allocation_limits_exp_desc_t relaxed_;
  bool large_;
};

// Takes what a zeMemAlloc call gave, and commits it, so that a shortage shows now and not in a
// copy.
Result<Allocation> MakeResident(const Context& context, void* pointer, uint64_t size) {
  Allocation allocation(pointer, {&context});
  TRY(ZE_CALL(context.driver(), zeContextMakeMemoryResident, context.handle(), context.device(),
              pointer, size));
  return allocation;
}

}  // namespace

Result<std::optional<Identity>> Identify(const Context& context, const void* pointer) {
  ze_memory_allocation_properties_t found{ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES};
  ze_device_handle_t device = nullptr;
  TRY(ZE_CALL(context.driver(), zeMemGetAllocProperties, context.handle(), pointer, &found,
              &device));
  if (found.type == ZE_MEMORY_TYPE_UNKNOWN) return std::nullopt;
  return Identity{found.id, found.type, device};
}

Status CheckHolds(const Context& context, const void* start, uint64_t size) {
  size_t room = 0;
  TRY(ZE_CALL(context.driver(), zeMemGetAddressRange, context.handle(), start, nullptr, &room));
  return CheckRange(0, size, room).In("the allocation ends sooner");
}

Result<posix::Fd> DescriptorOf(const Context& context, const void* start) {
  ze_external_memory_export_fd_t exported{ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_FD, nullptr,
                                          ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF, -1};
  ze_memory_allocation_properties_t properties{ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES,
                                               &exported};
  TRY(ZE_CALL(context.driver(), zeMemGetAllocProperties, context.handle(), start, &properties,
              nullptr));
  // The driver closes its own when the allocation is freed.
  return posix::Fd::Duplicate(exported.fd);
}

// The specification does not say who closes an imported descriptor, and Intel's driver began to in
// 2026. One left open holds GPU memory for good, and one closed twice may be somebody else's by
// then. So this finds out, with a dma-buf that no other thread could open under the same number.
Result<Allocator> Allocator::Create(const Context& context) {
  Allocator allocator(context);
  const posix::Fd sample = TRY(DescriptorOf(context, TRY(allocator.Allocate(1)).get()));
  posix::Fd lent = TRY(posix::Fd::Duplicate(sample.get()));
  const Allocation imported(TRY(allocator.ImportRaw(lent.get(), 1)), {&context});
  allocator.import_closes_ = !IsDescriptorOf(lent.get(), sample);
  if (allocator.import_closes_) lent.release();
  return allocator;
}

Result<Allocation> Allocator::Allocate(uint64_t size) const {
  const ze_external_memory_export_desc_t exportable{ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_DESC,
                                                    nullptr, ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF};
  return MakeResident(*context_, TRY(AllocateWith(&exportable, size)), size);
}

Result<Allocation> Allocator::Import(int fd, uint64_t size) const {
  posix::Fd lent = TRY(posix::Fd::Duplicate(fd));
  void* pointer = TRY(gpu::BlameClient(*context_, ImportRaw(lent.get(), size),
                                       "the descriptor is not a dma-buf that this GPU can use"));
  if (import_closes_) lent.release();
  Allocation allocation(pointer, {context_});
  // The driver maps the whole dma-buf, and takes no notice of the size.
  TRY(CheckHolds(*context_, pointer, size));
  return MakeResident(*context_, allocation.release(), size);
}

Result<Allocation> Allocator::AllocateHost(uint64_t size, const void* extension,
                                           ze_host_mem_alloc_flags_t flags) const {
  const Chain chain(context_->gpu(), size, extension);
  const ze_host_mem_alloc_desc_t description{ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC, chain.head(),
                                             flags};
  void* pointer = nullptr;
  TRY(ZE_CALL(context_->driver(), zeMemAllocHost, context_->handle(), &description, size,
              posix::PageBytes(), &pointer));
  return MakeResident(*context_, pointer, size);
}

Result<void*> Allocator::ImportRaw(int fd, uint64_t size) const {
  const ze_external_memory_import_fd_t source{ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_FD, nullptr,
                                              ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF, fd};
  return AllocateWith(&source, size);
}

Result<void*> Allocator::AllocateWith(const void* extension, uint64_t size) const {
  if (!RangeFits(size, kGranularity, UINT64_MAX)) {
    return Fail(Code::kResourceExhausted, "no GPU holds ", FormatSize(size));
  }
  const uint64_t extent = RoundUp(size, kGranularity);
  const Chain chain(context_->gpu(), extent, extension);
  const ze_device_mem_alloc_desc_t description{ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC,
                                               chain.head()};
  void* pointer = nullptr;
  TRY(ZE_CALL(context_->driver(), zeMemAllocDevice, context_->handle(), &description, extent,
              kGranularity, context_->device(), &pointer));
  return pointer;
}

}  // namespace acceld::backend::ze
