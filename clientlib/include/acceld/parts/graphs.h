/* Graphs: building, recording, finalizing, launching and updating. Include <acceld/acceld.h>. */
#ifndef ACCELD_PARTS_GRAPHS_H_
#define ACCELD_PARTS_GRAPHS_H_

#include <acceld/parts/modules.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct acceld_graph acceld_graph;
typedef struct acceld_executable acceld_executable;

/* A graph's nodes are numbered from 0 as they are added. Errors and updates use the same numbers.
 */
typedef uint32_t acceld_node;

/* ---- Building ---- */

/* A graph lives in this process, and keeps the buffers, timelines and kernels that it uses. */
acceld_code acceld_client_graph(acceld_client* client, acceld_graph** graph);
void acceld_graph_close(acceld_graph* graph);

/* How many nodes it has, which is the number of the next. */
uint32_t acceld_graph_size(const acceld_graph* graph);

/* A placeholder for the first `size` bytes of the view that each launch binds at `index`. It can be
 * sliced, and given wherever a graph, a recording queue or an update takes a view. */
acceld_view acceld_slot(uint32_t index, uint64_t size);

typedef struct acceld_node_spec {
  const char* device;       /* An id, a UUID, or any name that the finalization maps to one. */
  const acceld_node* after; /* The nodes that must complete before it starts. */
  size_t after_count;
  const char* label; /* For errors, DOT and traces. May be NULL. */
} acceld_node_spec;

/* Each adds a node that does what the queue's command does. `node` may be NULL. A call that is
 * refused leaves the graph as it was. */
acceld_code acceld_graph_copy(acceld_graph* graph, acceld_node_spec spec, acceld_view dst,
                              acceld_view src, acceld_node* node);
acceld_code acceld_graph_copy_strided(acceld_graph* graph, acceld_node_spec spec, acceld_view dst,
                                      acceld_view src, uint64_t count, uint64_t block,
                                      uint64_t dst_stride, uint64_t src_stride, acceld_node* node);
acceld_code acceld_graph_fill(acceld_graph* graph, acceld_node_spec spec, acceld_view dst,
                              uint8_t value, acceld_node* node);
acceld_code acceld_graph_kernel(acceld_graph* graph, acceld_node_spec spec, acceld_kernel* kernel,
                                acceld_geometry geometry, const acceld_argument* arguments,
                                size_t count, acceld_node* node);
/* `value` is the first launch's: see acceld_graph_set_step. */
acceld_code acceld_graph_wait(acceld_graph* graph, acceld_node_spec spec, acceld_timeline* timeline,
                              uint64_t value, acceld_node* node);
acceld_code acceld_graph_signal(acceld_graph* graph, acceld_node_spec spec,
                                acceld_timeline* timeline, uint64_t value, acceld_node* node);
acceld_code acceld_graph_empty(acceld_graph* graph, acceld_node_spec spec, acceld_node* node);

/* Adds a copy of `inner` as it is now, between two empty nodes, of which the last stands for the
 * whole. With no device in `spec` the nodes keep their own. Both graphs' slots have one numbering.
 */
acceld_code acceld_graph_subgraph(acceld_graph* graph, acceld_node_spec spec, acceld_graph* inner,
                                  acceld_node* node);
/* The number in `graph` of what was node `inner` of the graph that became `subgraph`. */
acceld_code acceld_graph_node_in(acceld_graph* graph, acceld_node subgraph, acceld_node inner,
                                 acceld_node* node);

/* `to` starts once `from` has completed. A cycle is found at finalization. */
acceld_code acceld_graph_add_edge(acceld_graph* graph, acceld_node from, acceld_node to);

/* Moves a node, or all of a subgraph, for later finalizations. */
acceld_code acceld_graph_set_device(acceld_graph* graph, acceld_node node, const char* device);

/* Each launch adds a timeline's step to the values of the launch before. By default that is the
 * span of the timeline's values in the graph, highest - lowest + 1, and it cannot be less. A wait
 * for 0 on a timeline that the graph signals is left out: it stands for the launch before. */
acceld_code acceld_graph_set_step(acceld_graph* graph, acceld_timeline* timeline, uint64_t step);

/* Calls `take` once, with the graph in Graphviz's DOT language. The text lasts for that call. */
acceld_code acceld_graph_dot(acceld_graph* graph, void (*take)(void* context, const char* text),
                             void* context);

/* ---- Recording ---- */

/* Until the end, the queue's commands do not run, but become a chain of nodes on its device. Any
 * number of queues may record into one graph. A recorded wait for exactly the value of one recorded
 * signal also comes after that signal. Synchronizing, querying or watching the queue, or launching
 * an executable on it, is ACCELD_FAILED_PRECONDITION meanwhile. */
acceld_code acceld_queue_begin_recording(acceld_queue* queue, acceld_graph* graph);
acceld_code acceld_queue_end_recording(acceld_queue* queue);

/* The node that the queue's latest recorded command became. */
acceld_code acceld_queue_last_recorded(acceld_queue* queue, acceld_node* node);

/* ---- Finalizing ---- */

typedef struct acceld_device_pair {
  const char* from;
  const char* to;
} acceld_device_pair;

/* Checks the graph and prepares it in the worker, with the nodes of each `from` on its `to`.
 * Buffers stay where they are. What happens to the graph later does not touch the executable. */
acceld_code acceld_graph_finalize(acceld_graph* graph, const acceld_device_pair* map, size_t count,
                                  acceld_executable** executable);
/* The same with every node on one device. */
acceld_code acceld_graph_finalize_on(acceld_graph* graph, const char* device,
                                     acceld_executable** executable);

/* Does not wait. Submitted launches still run. */
void acceld_executable_close(acceld_executable* executable);

/* ---- Launching ---- */

/* The value that the lowest of a timeline's nodes takes in one launch. It must be above all of the
 * previous launch's values on that timeline, though a wait for 0 that stands for the launch before
 * may take their highest. Later launches step on from there. */
typedef struct acceld_bound_value {
  acceld_timeline* timeline;
  uint64_t value;
} acceld_bound_value;

typedef struct acceld_bindings {
  const acceld_view* views; /* One for each slot, up to the highest that the graph uses. */
  size_t view_count;
  const acceld_bound_value* values;
  size_t value_count;
} acceld_bindings;

/* The queue only orders the launch, whatever its device. An executable's launches run one at a
 * time, in the order of these calls, and one that fails, or that a failed queue skips or refuses,
 * fails it for good. `bindings` may be NULL. ACCELD_ABORTED if the executable was lost with its
 * worker. */
acceld_code acceld_queue_launch(acceld_queue* queue, acceld_executable* executable,
                                const acceld_bindings* bindings);

/* How many commands the next launch counts as, with its updates and `bound_values` of those, for
 * acceld_queue_reserve. One that is more than a queue holds goes in piece by piece. */
uint64_t acceld_executable_room(const acceld_executable* executable, size_t bound_values);

/* ---- Updating ---- */

/* Each changes a node from the next launch on. Launches already submitted keep the old values. */

/* Replaces `count` arguments from `first` on: views with views, scalars with others of their size.
 */
acceld_code acceld_executable_update_arguments(acceld_executable* executable, acceld_node node,
                                               size_t first, const acceld_argument* arguments,
                                               size_t count);
acceld_code acceld_executable_update_geometry(acceld_executable* executable, acceld_node node,
                                              acceld_geometry geometry);
/* Either serves for a copy of either kind. */
acceld_code acceld_executable_update_copy(acceld_executable* executable, acceld_node node,
                                          acceld_view dst, acceld_view src);
acceld_code acceld_executable_update_copy_strided(acceld_executable* executable, acceld_node node,
                                                  acceld_view dst, acceld_view src, uint64_t count,
                                                  uint64_t block, uint64_t dst_stride,
                                                  uint64_t src_stride);
acceld_code acceld_executable_update_fill(acceld_executable* executable, acceld_node node,
                                          acceld_view dst, uint8_t value);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* ACCELD_PARTS_GRAPHS_H_ */
