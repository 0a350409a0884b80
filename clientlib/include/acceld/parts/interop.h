/* The caller's own pointers, memory and streams. Include <acceld/acceld.h>.
 *
 * A `context` is the caller's ze_context_handle_t on a Level Zero device, and NULL on any other. */
#ifndef ACCELD_PARTS_INTEROP_H_
#define ACCELD_PARTS_INTEROP_H_

#include <acceld/parts/core.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct acceld_stream acceld_stream;

/* ---- Questions ---- */

typedef struct acceld_pointer_info {
  uint64_t buffer_id;
  const char* device; /* The id. Valid until the client is closed. */
  void* base;         /* Where the mapping or the registered memory starts. */
  acceld_view view;   /* The same bytes, as a range of their buffer. */
  uint64_t offset;    /* Of the pointer, from `base`. */
} acceld_pointer_info;

/* Whether the pointer lies in one of this client's mappings, or in memory that it has registered.
 * Of several such ranges, `info` gets the one that ends last. Its view is valid while the mapping
 * or the registered buffer is open. It takes a lock only if another thread is changing the ranges,
 * and never reads what the pointer points to. */
int acceld_client_find(acceld_client* client, const void* pointer, acceld_pointer_info* info);

/* The id of the device that `vendor` ("cuda", "hip" or "ze") calls `ordinal` in this process. It
 * loads the vendor's driver. The id is valid until the client is closed. */
acceld_code acceld_client_native_device(acceld_client* client, const char* vendor, int ordinal,
                                        const char** device);

/* Whether two tokens are of one object, whatever their rights. It does not ask the daemon, so it
 * proves neither that a token is valid nor that it gives any right. */
acceld_code acceld_token_same_object(const char* first, const char* second, int* same);

/* As acceld_view_map, for use in `context`, which must outlive the mapping. */
acceld_code acceld_view_map_in(acceld_view view, void* context, acceld_mapping** mapping);

/* ---- Copies of private memory ---- */

/* Commands that copy `view.size` bytes from or to any memory that the CPU can reach. They return at
 * once, and use `data` when their turn comes. It must stay valid until the command has completed,
 * a call of this client's has reported that the queue or the daemon has failed, or the client has
 * been disconnected, which cancels them. A queue that is recording refuses them. */
acceld_code acceld_queue_write(acceld_queue* queue, acceld_view view, const void* data);
acceld_code acceld_queue_read(acceld_queue* queue, acceld_view view, void* data);

/* ---- Registered memory ---- */

/* Makes a buffer of the first `size` bytes behind a descriptor, which it does not take: on `host` a
 * memfd with F_SEAL_SHRINK, and otherwise a dma-buf or an exported VMM allocation. `address` is
 * where the caller has them, for acceld_client_find, or NULL. The buffer can be exported but not
 * published, and ends for every holder when this client lets go of it or dies. The holes in a
 * memfd's range are filled first. */
acceld_code acceld_client_register_fd(acceld_client* client, const char* device, int fd,
                                      uint64_t size, void* address, acceld_buffer** buffer);

/* The same for any range within memory from cudaMalloc or hipMalloc. The client needs
 * ACCELD_CONNECT_KERNELS and no group, and only its own queues can use the buffer. Synchronize them
 * and close it before freeing the memory. Level Zero memory is registered from its start, by its
 * dma-buf. */
acceld_code acceld_client_register_pointer(acceld_client* client, const char* device, void* context,
                                           void* pointer, uint64_t size, acceld_buffer** buffer);

/* ---- The caller's own streams ---- */

/* Lets a CUstream, cudaStream_t, hipStream_t or ze_command_list_handle_t of `device` wait for and
 * signal timelines.
 *
 * If a wait can never end, because its timeline has failed or the client or the daemon has gone,
 * the stream fails for good. It is let go, and ITS LATER WORK RUNS ON DATA THAT NEVER ARRIVED. Its
 * later signals fail their timelines, and every call here returns the failure. So trust its results
 * only after acceld_stream_synchronize or acceld_stream_check. */
acceld_code acceld_client_stream(acceld_client* client, const char* device, void* context,
                                 void* native, acceld_stream** stream);

/* Does not wait: its waits and signals still happen, and keep their timelines. A failure that no
 * call has returned is written to standard error. */
void acceld_stream_close(acceld_stream* stream);

/* Holds back the stream's later work until the timeline reaches `value`. */
acceld_code acceld_stream_wait(acceld_stream* stream, acceld_timeline* timeline, uint64_t value);
/* Signals once the stream's earlier work has completed. */
acceld_code acceld_stream_signal(acceld_stream* stream, acceld_timeline* timeline, uint64_t value);

/* Waits for all of the stream's work so far, and then is acceld_stream_check. */
acceld_code acceld_stream_synchronize(acceld_stream* stream, int64_t timeout_ns);
/* Makes the signals that are due, and returns the stream's failure, if any. It does not wait. */
acceld_code acceld_stream_check(acceld_stream* stream);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* ACCELD_PARTS_INTEROP_H_ */
