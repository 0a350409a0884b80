/* Clients, buffers, timelines, queues and pools. Include <acceld/acceld.h>. */
#ifndef ACCELD_PARTS_CORE_H_
#define ACCELD_PARTS_CORE_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* The canonical codes of gRPC. */
typedef enum acceld_code {
  ACCELD_OK = 0,
  ACCELD_CANCELLED = 1,
  ACCELD_UNKNOWN = 2,
  ACCELD_INVALID_ARGUMENT = 3,
  ACCELD_DEADLINE_EXCEEDED = 4,
  ACCELD_NOT_FOUND = 5,
  ACCELD_ALREADY_EXISTS = 6,
  ACCELD_PERMISSION_DENIED = 7,
  ACCELD_RESOURCE_EXHAUSTED = 8,
  ACCELD_FAILED_PRECONDITION = 9,
  ACCELD_ABORTED = 10, /* A client or a worker that the work depended on has gone. */
  ACCELD_OUT_OF_RANGE = 11,
  ACCELD_UNIMPLEMENTED = 12,
  ACCELD_INTERNAL = 13,
  ACCELD_UNAVAILABLE = 14, /* The daemon is absent or has gone. */
  ACCELD_DATA_LOSS = 15,
  ACCELD_UNAUTHENTICATED = 16
} acceld_code;

#define ACCELD_FOREVER INT64_C(-1)

/* Flags of export and publish. */
#define ACCELD_WRITABLE 1u /* Those who open a buffer may write it. */
#define ACCELD_SIGNAL 1u   /* Those who open a timeline may signal it. */
#define ACCELD_MAPPABLE 2u /* export: another tenant may map it, and is trusted not to write. */
#define ACCELD_REPLACE 4u  /* publish: take over the name if it exists. */

typedef struct acceld_client acceld_client;
typedef struct acceld_buffer acceld_buffer;
typedef struct acceld_mapping acceld_mapping;
typedef struct acceld_timeline acceld_timeline;
typedef struct acceld_queue acceld_queue;
typedef struct acceld_pool acceld_pool;
typedef struct acceld_watch acceld_watch;

/* "RESOURCE_EXHAUSTED" and so on. */
const char* acceld_code_name(acceld_code code);

/* Why this thread's latest failing call failed. Valid until its next one. */
const char* acceld_last_error(void);

/* The library's release: "0.1.0". */
const char* acceld_version(void);

/* ---- Clients ---- */

/* Waits sleep at once instead of spinning first. ACCELD_SPIN=off in the environment does the same.
 */
#define ACCELD_CONNECT_NO_SPIN 1u
/* Use `socket`, which is connected to the daemon already. The call takes it, even if it fails. */
#define ACCELD_CONNECT_SOCKET 2u
/* The client gets a worker of its own, and so may load modules. */
#define ACCELD_CONNECT_KERNELS 4u

/* Zero it, set struct_size to its size, then set what you need. */
typedef struct acceld_connect_options {
  size_t struct_size;
  const char* dir;     /* NULL: ACCELD_DIR, the user's own daemon, or /run/acceld. */
  const char* program; /* What `accelctl ps` shows. NULL: the program's name. */
  int64_t timeout_ns;  /* How long the daemon may take to answer. 0: ten seconds. */
  uint32_t flags;
  int socket;
  /* Like ACCELD_CONNECT_KERNELS, but the tenant's clients of this group share the worker: their
   * kernels run at the same time, and one's fault ends them all. NULL: no group. */
  const char* group;
  /* A kernel that runs for longer ends the worker. 0: only the daemon's limit, if it has one. */
  int64_t kernel_timeout_ns;
} acceld_connect_options;

/* `options` may be NULL. */
acceld_code acceld_connect(const acceld_connect_options* options, acceld_client** client);

/* Ends the client, and may be called while other threads use it. Submitted commands still run,
 * up to a wait that is not yet satisfied. Then all that the client holds is released, except
 * mapped buffers. Calls on its objects fail from then on, blocked ones too. */
void acceld_client_disconnect(acceld_client* client);

/* Disconnects, and frees `client`. Its objects still need closing, to free their few bytes. */
void acceld_client_close(acceld_client* client);

typedef struct acceld_device_info {
  const char* id; /* "cuda:0" */
  const char* uuid;
  const char* vendor;
  const char* name;
  uint64_t total_bytes;
  uint64_t used_bytes;
} acceld_device_info;

/* Calls `visit` for each device, accelerators first. The strings last for that call. */
acceld_code acceld_client_devices(acceld_client* client,
                                  void (*visit)(void* context, const acceld_device_info* device),
                                  void* context);

/* ---- Tokens and names ---- */

/* Printable text that opens a buffer or timeline, from any tenant, while the object lives. It keeps
 * the object alive until it is first opened, for at most 60 s. */
typedef struct acceld_token {
  char text[65];
} acceld_token;

typedef enum acceld_kind { ACCELD_KIND_BUFFER = 1, ACCELD_KIND_TIMELINE = 2 } acceld_kind;

typedef struct acceld_name_info {
  const char* name;
  const char* device; /* Empty for a timeline. */
  uint64_t size;
  acceld_kind kind;
  int writable;
} acceld_name_info;

/* Calls `visit` for each of the tenant's names, in order. The strings last for that call. */
acceld_code acceld_client_names(acceld_client* client,
                                void (*visit)(void* context, const acceld_name_info* name),
                                void* context);

/* Those who have opened the name keep what they hold. */
acceld_code acceld_client_remove_name(acceld_client* client, const char* name);

/* Opens a token. Pass NULL for a kind that you do not accept; the other is set to NULL. */
acceld_code acceld_client_open(acceld_client* client, const char* token, acceld_buffer** buffer,
                               acceld_timeline** timeline);

/* The same for a name, waiting for it to be published. ACCELD_NOT_FOUND with a timeout of 0. */
acceld_code acceld_client_open_name(acceld_client* client, const char* name, int64_t timeout_ns,
                                    acceld_buffer** buffer, acceld_timeline** timeline);

/* ---- Buffers ---- */

/* A range of a buffer. It owns nothing, and is valid until the buffer is closed. */
typedef struct acceld_view {
  acceld_buffer* buffer;
  uint64_t offset;
  uint64_t size;
  uint64_t block; /* Set by acceld_pool_allocate; otherwise 0. */
} acceld_view;

/* A buffer of zeros on a device, named by id or UUID. */
acceld_code acceld_client_allocate(acceld_client* client, const char* device, uint64_t size,
                                   acceld_buffer** buffer);

/* Commands already submitted, and mappings, keep the memory for as long as they need it. */
void acceld_buffer_close(acceld_buffer* buffer);

uint64_t acceld_buffer_size(const acceld_buffer* buffer);
/* The same in every client that holds the buffer. */
uint64_t acceld_buffer_id(const acceld_buffer* buffer);
/* The device's id. Valid until the buffer is closed. */
const char* acceld_buffer_device(const acceld_buffer* buffer);
int acceld_buffer_writable(const acceld_buffer* buffer);

/* Flags: ACCELD_WRITABLE, ACCELD_MAPPABLE. */
acceld_code acceld_buffer_export(acceld_buffer* buffer, uint32_t flags, acceld_token* token);

/* Waits up to the timeout for this client's queued writes to the buffer, then gives it a name that
 * outlives the client. Without ACCELD_WRITABLE the buffer becomes read-only for every holder.
 * Flags: ACCELD_WRITABLE, ACCELD_REPLACE. */
acceld_code acceld_buffer_publish(acceld_buffer* buffer, const char* name, uint32_t flags,
                                  int64_t timeout_ns);

/* The whole buffer. */
acceld_view acceld_buffer_view(acceld_buffer* buffer);

/* `size` bytes of `view`, from `offset` within it. */
acceld_code acceld_view_slice(acceld_view view, uint64_t offset, uint64_t size, acceld_view* slice);

/* Copy between the caller's memory and any device, and return when done. They need no vendor
 * library in the caller. They wait for no queued commands but those of acceld_view_wait. */
acceld_code acceld_view_write(acceld_view view, uint64_t offset, const void* data, size_t size);
acceld_code acceld_view_read(acceld_view view, uint64_t offset, void* data, size_t size);

/* Waits for the commands that may still use a pool view's memory for an earlier view, as reading,
 * writing and mapping it do with no timeout. Any other view is ready at once. */
acceld_code acceld_view_wait(acceld_view view, int64_t timeout_ns);

/* Maps a view with no copy. The mapping holds the buffer, even after the client has closed. */
acceld_code acceld_view_map(acceld_view view, acceld_mapping** mapping);
void acceld_mapping_close(acceld_mapping* mapping);

/* A pointer for the CPU on `host`, and a device pointer otherwise. */
void* acceld_mapping_data(const acceld_mapping* mapping);
uint64_t acceld_mapping_size(const acceld_mapping* mapping);
int acceld_mapping_writable(const acceld_mapping* mapping);
/* The vendor's number for the device in this process, or -1 on `host`. */
int acceld_mapping_ordinal(const acceld_mapping* mapping);

/* ---- Timelines ---- */

/* A counter that only rises. It fails for good if a client that may signal it dies, or when nobody
 * can signal it any more. Waits for values that it has reached still succeed. */
acceld_code acceld_client_timeline(acceld_client* client, uint64_t initial_value,
                                   acceld_timeline** timeline);
void acceld_timeline_close(acceld_timeline* timeline);

/* Raises the timeline to `value`. A value that it has reached changes nothing. */
acceld_code acceld_timeline_signal(acceld_timeline* timeline, uint64_t value);
acceld_code acceld_timeline_wait(acceld_timeline* timeline, uint64_t value, int64_t timeout_ns);
/* The highest value reached, whether or not the timeline has failed since. */
acceld_code acceld_timeline_value(acceld_timeline* timeline, uint64_t* value);
int acceld_timeline_can_signal(const acceld_timeline* timeline);

/* Flags: ACCELD_SIGNAL. */
acceld_code acceld_timeline_export(acceld_timeline* timeline, uint32_t flags, acceld_token* token);
/* Flags: ACCELD_SIGNAL, ACCELD_REPLACE. */
acceld_code acceld_timeline_publish(acceld_timeline* timeline, const char* name, uint32_t flags);

/* ---- Queues ---- */

/* Commands run in order, asynchronously, on buffers of any device. A submission blocks only while
 * 4,096 commands are unfinished. One that is refused leaves the queue as it was. A command that
 * fails later fails the queue for good, with every timeline that it was still to signal. */
acceld_code acceld_client_queue(acceld_client* client, const char* device, acceld_queue** queue);

/* Does not wait. Submitted commands still run. */
void acceld_queue_close(acceld_queue* queue);

/* The device's id. Valid until the queue is closed. */
const char* acceld_queue_device(const acceld_queue* queue);

/* The views have one size. They may overlap, as with memmove. */
acceld_code acceld_queue_copy(acceld_queue* queue, acceld_view dst, acceld_view src);

/* Copies `count` blocks of `block` bytes, as if all were read before any is written. */
acceld_code acceld_queue_copy_strided(acceld_queue* queue, acceld_view dst, acceld_view src,
                                      uint64_t count, uint64_t block, uint64_t dst_stride,
                                      uint64_t src_stride);
acceld_code acceld_queue_fill(acceld_queue* queue, acceld_view dst, uint8_t value);

/* Holds back later commands until the timeline reaches `value`. */
acceld_code acceld_queue_wait(acceld_queue* queue, acceld_timeline* timeline, uint64_t value);
/* Signals once all earlier commands have completed. */
acceld_code acceld_queue_signal(acceld_queue* queue, acceld_timeline* timeline, uint64_t value);

/* Waits for the commands submitted so far. */
acceld_code acceld_queue_synchronize(acceld_queue* queue, int64_t timeout_ns);
/* Sets `idle` to whether they have completed. */
acceld_code acceld_queue_query(acceld_queue* queue, int* idle);
/* Waits until `commands` more can be submitted without blocking. A launch counts as several: see
 * acceld_arguments_room and acceld_executable_room. */
acceld_code acceld_queue_reserve(acceld_queue* queue, uint32_t commands, int64_t timeout_ns);

/* ---- Watches: waits for event loops ---- */

acceld_code acceld_timeline_watch(acceld_timeline* timeline, uint64_t value, acceld_watch** watch);
/* Watches the commands submitted so far. */
acceld_code acceld_queue_watch(acceld_queue* queue, acceld_watch** watch);
void acceld_watch_close(acceld_watch* watch);

/* Readable once the wait has ended, and now and then before. Poll it; do not read or close it. */
int acceld_watch_fd(const acceld_watch* watch);

/* Call this when the descriptor is readable. Fails as the wait would. */
acceld_code acceld_watch_check(acceld_watch* watch, int* done);

/* ---- Pools: scratch memory with no round trip ---- */

/* One buffer of `capacity` bytes on the queue's device, handed out in the queue's order. */
acceld_code acceld_queue_pool(acceld_queue* queue, uint64_t capacity, acceld_pool** pool);
void acceld_pool_close(acceld_pool* pool);

/* A view aligned to 256 bytes, with whatever was there before. Only the pool's queue can use it,
 * and it cannot be exported or published. Reading, writing or mapping it first waits for the
 * commands that may still use its memory for an earlier view: see acceld_view_wait. */
acceld_code acceld_pool_allocate(acceld_pool* pool, uint64_t size, acceld_view* view);

/* Gives a view back. Commands already submitted may still use it. */
acceld_code acceld_pool_free(acceld_pool* pool, acceld_view view);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* ACCELD_PARTS_CORE_H_ */
