/* Modules, their kernels, and launching one. Include <acceld/acceld.h>. */
#ifndef ACCELD_PARTS_MODULES_H_
#define ACCELD_PARTS_MODULES_H_

#include <acceld/parts/core.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct acceld_module acceld_module;
typedef struct acceld_kernel acceld_kernel;

/* ---- Modules ---- */

/* Loads the vendor's own kind of image on `device`, and on that vendor's other devices when they
 * first need it. The client must have connected with ACCELD_CONNECT_KERNELS or a group. */
acceld_code acceld_client_load_module(acceld_client* client, const char* device, const void* image,
                                      size_t size, acceld_module** module);
/* The same for a regular file, which this process reads. */
acceld_code acceld_client_load_module_file(acceld_client* client, const char* device,
                                           const char* path, acceld_module** module);

/* Its kernels, and the graphs and commands that use them, keep it loaded. */
void acceld_module_close(acceld_module* module);

/* The id of the device that it was loaded on. Valid until the module is closed. */
const char* acceld_module_device(const acceld_module* module);

/* ---- Kernels ---- */

acceld_code acceld_module_kernel(acceld_module* module, const char* name, acceld_kernel** kernel);

/* One kernel with the incarnations of all of these, which are for different vendors. Each launch
 * and node takes the one for its device. */
acceld_code acceld_kernel_combine(acceld_kernel* const* kernels, size_t count,
                                  acceld_kernel** combined);
void acceld_kernel_close(acceld_kernel* kernel);

/* ---- Launching ---- */

/* In x, y, z order, with 1 for a dimension that is not used. */
typedef struct acceld_geometry {
  uint32_t grid[3];  /* In blocks. */
  uint32_t block[3]; /* In threads. */
  uint32_t shared_bytes;
} acceld_geometry;

#define ACCELD_ARGUMENT_VIEW 1u
#define ACCELD_ARGUMENT_IN 2u
#define ACCELD_ARGUMENT_SCALAR 3u

/* Made by the three functions below. */
typedef struct acceld_argument {
  uint32_t kind;
  acceld_view view;
  const void* data;
  size_t size;
} acceld_argument;

/* A pointer to a view that the kernel may write. */
acceld_argument acceld_argument_view(acceld_view view);
/* A pointer to a view that the kernel is trusted only to read. */
acceld_argument acceld_argument_in(acceld_view view);
/* A value, which the call that takes the argument copies. Eight zero bytes are a null pointer. */
acceld_argument acceld_argument_scalar(const void* data, size_t size);

/* Runs the kernel on the queue's device, which must reach the views: those of `host`, or of its
 * own vendor. ACCELD_ABORTED if the module was lost with its worker. */
acceld_code acceld_queue_launch_kernel(acceld_queue* queue, acceld_kernel* kernel,
                                       acceld_geometry geometry, const acceld_argument* arguments,
                                       size_t count);

/* How many commands that launch counts as, for acceld_queue_reserve. */
uint64_t acceld_arguments_room(const acceld_argument* arguments, size_t count);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* ACCELD_PARTS_MODULES_H_ */
