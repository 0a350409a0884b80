"""Building, recording, finalizing, launching and updating graphs, and the bounds on them."""

import unittest

import grpc
from acceld.v1 import messages_pb2 as messages
from acceld.v1 import service_pb2 as service
from acceld.v1.service_pb2 import Command, Handle, Node, Point, View
from support import (
    MIB,
    Client,
    TestCase,
    copy,
    eventually,
    fill,
    gateway_has,
    launch,
    mixed,
    run,
    signal_,
    wait,
)

HANDLES, RING = 8192, 4096
EMPTY = Node(device="host:0", empty={})


def on(device, command, *after, label=""):
    return Node(device=device, command=command, after=after, label=label)


class GraphTest(TestCase):
    kernels = True

    def setUp(self):
        super().setUp()
        self.queue = self.client.queue()

    def graph(self, *nodes, **edits):
        graph = self.client.CreateGraph(messages.Empty()).handle
        self.edit(graph, *nodes, **edits)
        return graph

    def edit(self, graph, *nodes, **edits):
        return self.client.EditGraph(service.EditGraphRequest(graph=graph, nodes=nodes, **edits))

    def finalize(self, graph, **placement):
        return self.client.Finalize(service.FinalizeRequest(graph=graph, **placement)).handle

    def update(self, executable, *updates, **options):
        request = service.UpdateExecutableRequest(executable=executable, updates=updates)
        self.client.UpdateExecutable(request, **options)

    def dot(self, graph):
        return b"".join(
            chunk.data for chunk in self.client.ExportDot(Handle(handle=graph))
        ).decode()

    def submit(self, *commands):
        self.client.submit(self.queue, *commands, synchronize=True)

    def mix(self, dst, src, salt):
        arguments = {"view": dst}, {"read_only": src}, {"u64": 4}, {"u32": salt}
        return run(self.client.kernel("mix"), *arguments)


class Building(GraphTest):
    def test_every_kind_of_node_runs_in_the_order_of_its_edges(self):
        a, b = self.client.allocate(4), self.client.holding(b"abcd", "host:1")
        spread, done = self.client.allocate(8), self.client.timeline()
        strided = Command.CopyStrided(
            dst=View(handle=spread),
            src=View(handle=b),
            count=4,
            block=1,
            dst_stride=2,
            src_stride=1,
        )
        graph = self.graph(
            on("host:1", Command(copy_strided=strided)),
            on("host:0", wait(done, 1)),
            on("host:0", fill(a, 7), 1),
            on("host:0", self.mix(View(handle=a), View(handle=b), 3), 2),
            on("host:1", copy(View(handle=b), View(handle=a)), 3),
            Node(device="host:0", empty={}, after=[0]),
            on("host:0", signal_(done, 2), 5),
            edges=[{"source": 4, "target": 0}],
        )
        self.client.submit(self.queue, launch(self.finalize(graph)))
        self.assertEqual(self.client.read(a), bytes(4))
        self.client.Signal(Point(handle=done, value=1))
        self.client.Wait(Point(handle=done, value=2))
        self.assertEqual(self.client.read(spread)[::2], mixed(b"\7" * 4, b"abcd", 3))

    def test_a_hundred_thousand_nodes(self):
        done, graph = self.client.timeline(), self.graph(EMPTY)
        nothing = run(self.client.kernel("nothing"))
        for first in range(0, 100_000, 10_000):
            reply = self.edit(graph, *(on("host:0", nothing, first + i) for i in range(10_000)))
            self.assertEqual((reply.nodes[0], reply.size), (first + 1, first + 10_001))
        self.edit(graph, on("host:0", signal_(done, 1), 100_000))
        self.submit(launch(self.finalize(graph)))
        self.assertEqual(self.client.QueryTimeline(Handle(handle=done)).value, 1)
        self.assertEqual(self.dot(graph).count(" -> "), 100_001)

    def test_a_subgraph_is_copied_and_its_nodes_can_be_updated(self):
        buffer = self.client.allocate(2)
        inner = self.graph(EMPTY, on("host:0", fill(buffer, 1, size=1)))
        graph = self.graph(on("host:0", fill(buffer, 9)))
        (whole,) = self.edit(graph, Node(subgraph=inner, after=[0])).nodes
        self.client.release(inner)
        node = self.client.NodeIn(service.NodeInRequest(graph=graph, subgraph=whole, inner=1)).node
        executable = self.finalize(graph)
        self.submit(launch(executable))
        self.assertEqual(self.client.read(buffer), b"\1\x09")
        self.update(executable, {"node": node, "fill": fill(buffer, 2, offset=1).fill})
        self.submit(launch(executable))
        self.assertEqual(self.client.read(buffer), b"\x09\2")

    def test_devices_are_chosen_by_a_map_for_all_nodes_or_for_each(self):
        graph = self.graph(Node(device="left", empty={}, label='a "name"'))
        self.assertIn(r"a \"name\"\nempty\nleft", self.dot(graph))
        with self.fails("NOT_FOUND", "left"):
            self.finalize(graph)
        with self.fails("INVALID_ARGUMENT", "not both"):
            self.finalize(graph, device="host:0", device_map={"left": "host:0"})
        executables = [
            self.finalize(graph, device="host:1"),
            self.finalize(graph, device_map={"left": "host:1"}),
        ]
        self.edit(graph, placements=[{"node": 0, "device": "host:1"}])
        self.submit(*map(launch, [*executables, self.finalize(graph)]))

    def test_a_refused_node_is_named_and_ends_its_request(self):
        graph = self.graph()
        for code, node, why in (
            ("INVALID_ARGUMENT", Node(device="host:0"), "it is empty"),
            ("INVALID_ARGUMENT", Node(empty={}, label="lost"), "lost"),
            ("INVALID_ARGUMENT", Node(device="host:0", empty={}, after=[99]), "no node 99"),
            ("INVALID_ARGUMENT", on("host:0", fill(0, 1, slot=0)), "has a size"),
            ("INVALID_ARGUMENT", Node(subgraph=self.queue), "is not a graph"),
            ("NOT_FOUND", on("host:0", fill(999, 1)), "no handle 999"),
            ("FAILED_PRECONDITION", on("host:0", launch(1)), "as a subgraph"),
        ):
            size = self.edit(graph).size
            with self.fails(code, why):
                self.edit(graph, EMPTY, node, EMPTY)
            self.assertEqual(self.edit(graph).size, size + 1)
        with self.fails("INVALID_ARGUMENT", "edges[2]: there is no node 99"):
            self.edit(graph, edges=[{"target": 1}, {"source": 1}, {"source": 99}])
        with self.fails("INVALID_ARGUMENT", "cycle"):
            self.finalize(graph)

    def test_queues_of_two_devices_record_into_one_graph(self):
        a, b = self.client.allocate(1), self.client.allocate(1, "host:1")
        graph, other, ready = self.graph(), self.client.queue("host:1"), self.client.timeline()
        for queue in (self.queue, other):
            self.client.BeginRecording(service.BeginRecordingRequest(queue=queue, graph=graph))
        self.client.submit(other, wait(ready, 1), copy(View(handle=b), View(handle=a)))
        with self.fails("FAILED_PRECONDITION", "recording"):
            self.submit(fill(a, 1))
        self.client.submit(self.queue, fill(a, 5), signal_(ready, 1))
        self.assertEqual(self.client.LastRecorded(Handle(handle=self.queue)).node, 3)
        for queue in (self.queue, other):
            self.client.EndRecording(Handle(handle=queue))
        self.submit()
        self.assertEqual(self.client.read(a), b"\0")
        self.submit(launch(self.finalize(graph)))
        self.assertEqual(self.client.read(b), b"\5")


class Launching(GraphTest):
    def test_slots_are_bound_at_each_launch(self):
        graph = self.graph(on("host:0", copy(View(slot=0, size=2), View(slot=1, offset=1, size=2))))
        executable, out = self.finalize(graph), self.client.allocate(4)
        first, second = (View(handle=self.client.holding(data)) for data in (b"abc", b"xyz"))
        self.submit(
            launch(executable, View(handle=out), first),
            launch(executable, View(handle=out, offset=2), second),
        )
        self.assertEqual(self.client.read(out), b"bcyz")
        with self.fails("INVALID_ARGUMENT", "commands[0]: the graph has 2 slots"):
            self.submit(launch(executable))
        with self.fails("INVALID_ARGUMENT", "a slot cannot be read"):
            self.client.read(out, slot=0)

    def test_timelines_step_or_are_bound(self):
        done = self.client.timeline()
        graph = self.graph(on("host:0", signal_(done, 1)), steps=[{"timeline": done, "step": 10}])
        executable, reached = self.finalize(graph), []
        for values in ([], [], [Point(handle=done, value=500)], []):
            self.submit(launch(executable, values=values))
            reached.append(self.client.QueryTimeline(Handle(handle=done)).value)
        self.assertEqual(reached, [1, 11, 500, 510])

    def test_updates_spare_the_launches_already_submitted(self):
        dst, src, gate = (
            self.client.allocate(4),
            self.client.holding(b"abcd"),
            self.client.timeline(),
        )
        executable = self.finalize(
            self.graph(on("host:0", self.mix(View(handle=dst), View(handle=src), 1)))
        )
        self.client.submit(self.queue, wait(gate, 1), launch(executable))
        with self.fails("INVALID_ARGUMENT", "updates[1]: node 0"):
            self.update(
                executable,
                {"arguments": {"first": 3, "arguments": [{"u32": 2}]}},
                {"arguments": {"first": 3, "arguments": [{"u8": 3}]}},
            )
        self.client.Signal(Point(handle=gate, value=1))
        self.submit(launch(executable))
        self.assertEqual(self.client.read(dst), mixed(mixed(bytes(4), b"abcd", 1), b"abcd", 2))

    def test_geometries_and_copies_are_updated(self):
        words, dst = self.client.allocate(72), self.client.allocate(2)
        src = self.client.holding(b"abcd")
        graph = self.graph(
            on("host:0", run(self.client.kernel("survey"), {"view": View(handle=words)})),
            on("host:0", copy(View(handle=dst), View(handle=src, size=2))),
        )
        executable, ends = (
            self.finalize(graph),
            {"dst": View(handle=dst), "src": View(handle=src, offset=1)},
        )
        strided = {**ends, "count": 2, "block": 1, "dst_stride": 1, "src_stride": 2}
        self.update(executable, {"geometry": {"grid": [2]}}, {"node": 1, "copy_strided": strided})
        self.submit(launch(executable))
        self.assertEqual(
            self.client.read(words, offset=36, size=1) + self.client.read(dst), b"\1bd"
        )
        self.update(executable, {"node": 1, "copy": {**ends, "src": View(handle=src, offset=2)}})
        self.submit(launch(executable))
        self.assertEqual(self.client.read(dst), b"cd")

    def test_more_updates_than_a_queue_holds_go_in_and_hang_no_other_call(self):
        buffer, gate, started = (
            self.client.allocate(RING),
            self.client.timeline(),
            self.client.allocate(1),
        )
        fills = [fill(buffer, 1, offset=i, size=1) for i in range(RING)]
        executable = self.finalize(self.graph(*(on("host:0", command) for command in fills)))
        for command in fills:
            command.fill.value = 2
        self.update(executable, *({"node": i, "fill": each.fill} for i, each in enumerate(fills)))
        commands = [fill(started, 1), wait(gate, 1), launch(executable)]
        stuck = self.client.start(
            "Submit", service.SubmitRequest(queue=self.queue, commands=commands)
        )
        eventually(lambda: self.client.read(started) == b"\1")

        threads = gateway_has("task")
        others = [
            self.client.start(method, request)
            for _ in range(40)
            for method, request in (
                ("Submit", service.SubmitRequest(queue=self.queue, commands=[fill(started, 2)])),
                ("UpdateExecutable", service.UpdateExecutableRequest(executable=executable)),
            )
        ]
        eventually(lambda: gateway_has("task") >= threads + 40)
        for call in others:
            call.cancel()
        eventually(lambda: gateway_has("task") <= threads + 20)

        self.client.Signal(Point(handle=gate, value=1))
        stuck.result()
        self.submit()
        self.assertEqual(self.client.read(buffer) + self.client.read(started), b"\2" * RING + b"\1")


class Limits(GraphTest):
    def test_graphs_and_executables_count_against_their_tenant(self):
        large = self.graph(*[EMPTY] * 100)
        for _ in range(10):
            self.edit(large, Node(subgraph=large))
        copies = []
        with self.fails("RESOURCE_EXHAUSTED", "2147483648 bytes of graphs and modules"):
            while len(copies) < 20:
                copies.append(self.graph(Node(subgraph=large)))
        with self.fails("RESOURCE_EXHAUSTED", "bytes of graphs"):
            self.finalize(large)
        with self.fails("RESOURCE_EXHAUSTED", "bytes of graphs"):
            self.dot(large)
        self.client.release(copies[0])
        self.finalize(large)

        neighbour = Client(self.channel)
        announcement = service.LoadModuleRequest(device="host:0", size=256 * MIB)

        def refusal():
            return neighbour.start("LoadModule", iter([announcement])).details()

        self.assertIn("bytes of graphs", refusal())
        self.client.stream.cancel()
        eventually(lambda: "ends after" in refusal())

    def test_what_a_graph_keeps_open_counts_as_a_handle(self):
        used, updated, newer = (self.client.allocate(1) for _ in range(3))
        graph = self.graph(on("host:0", fill(used, 1)))
        executable = self.finalize(graph)
        self.update(executable, {"fill": fill(updated, 1).fill})
        pool = self.client.CreatePool(service.CreatePoolRequest(queue=self.queue, capacity=4 * MIB))

        def take_free_handles():
            request = service.AllocateScratchRequest(pool=pool.handle, size=1)
            for count in range(HANDLES):
                try:
                    self.client.AllocateScratch(request)
                except grpc.RpcError:
                    return count
            return HANDLES

        take_free_handles()
        self.client.release(used)
        self.client.release(updated)
        self.assertEqual(take_free_handles(), 0)
        self.update(executable, {"fill": fill(newer, 1).fill})
        self.assertEqual(take_free_handles(), 1)
        self.client.release(graph)
        self.assertEqual(take_free_handles(), 1)
        self.client.release(executable)
        self.assertEqual(take_free_handles(), 2)


if __name__ == "__main__":
    unittest.main()
