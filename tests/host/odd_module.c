/* Entries written by hand, most of them wrongly. It is linked so that it can never be unloaded. */
#include <acceld/kernel.h>
#include <stddef.h>

#define EXPORT __attribute__((visibility("default"))) const acceld_host_kernel

static uint32_t calls;

/* Writes how often this copy of the module has run it. */
static void Count(const acceld_block* block, const void* const* arguments) {
  (void)block;
  **(uint32_t* const*)arguments[0] = ++calls;
}

static const uint32_t kView[] = {ACCELD_VIEW_PARAMETER};

EXPORT acceld_kernel_count = {ACCELD_KERNEL_ABI, 1, kView, Count};
EXPORT acceld_kernel_future = {ACCELD_KERNEL_ABI + 1, 1, kView, Count};
EXPORT acceld_kernel_greedy = {ACCELD_KERNEL_ABI, 100000, kView, Count};
EXPORT acceld_kernel_sizeless = {ACCELD_KERNEL_ABI, 1, NULL, Count};
EXPORT acceld_kernel_idle = {ACCELD_KERNEL_ABI, 1, kView, NULL};
