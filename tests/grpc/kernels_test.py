"""Modules and kernel launches. The kernels are those of tests/kernels/host.cc."""

import os
import struct
import unittest

from acceld.v1 import messages_pb2 as messages
from acceld.v1.service_pb2 import (
    CombineKernelsRequest,
    ConnectRequest,
    Handle,
    LoadModuleRequest,
    Point,
    View,
)
from support import MIB, MODULE, Client, TestCase, eventually, fill, mixed, run, wait

RING = 4096
WIDE = bytes(range(104))


def view(handle, **range_):
    return {"view": View(handle=handle, **range_)}


def echo(kernel, out, *scalars):
    return run(kernel, view(out), *scalars, {"raw": WIDE})


ZEROS = [{"u8": 0}, {"u16": 0}, {"u32": 0}, {"u64": 0}, {"f32": 0}]


class Modules(TestCase):
    kernels = True

    def load_in_parts(self, image, size):
        parts = [LoadModuleRequest(device="host:0", size=size)]
        parts += [LoadModuleRequest(data=image[i : i + MIB]) for i in range(0, len(image), MIB)]
        return self.client.LoadModule(iter(parts))

    def test_an_image_may_be_larger_than_a_message(self):
        image = MODULE + bytes(9 * MIB)
        module = self.load_in_parts(image, len(image))
        self.assertEqual((module.kind, module.device), (messages.KIND_MODULE, "host:0"))
        kernel = self.client.kernel("nothing", module.handle)
        self.client.release(module.handle)
        self.client.submit(self.client.queue(), run(kernel), synchronize=True)

    def test_an_image_has_the_size_that_it_announced(self):
        for size, why in (
            (len(MODULE) + 1, "ends after"),
            (len(MODULE) - 1, "more than"),
            (256 * MIB + 1, "at most 256"),
        ):
            with self.fails("INVALID_ARGUMENT", why):
                self.load_in_parts(MODULE, size)
        with self.fails("INVALID_ARGUMENT", "cannot load the module on host:0"):
            self.client.load(MODULE[:1000])

    def test_a_plain_client_is_told_how_to_connect(self):
        with self.fails("FAILED_PRECONDITION", "connect with `kernels` or a `group`"):
            Client(self.channel).load()
        with self.fails("INVALID_ARGUMENT", "NUL"):
            next(self.stub.Connect(ConnectRequest(isolation={"group": "a\0b"})))

    def test_a_group_shares_a_worker(self):
        clients = [Client(self.channel, program=group, group=group) for group in "aab"]
        for client in clients:
            client.load()
        listed = self.stub.ListClients(messages.ListClientsRequest()).clients
        workers = {(client.program, client.worker_pid) for client in listed if client.worker_pid}
        self.assertEqual(sorted(program for program, _ in workers), ["a", "b"])
        self.assertEqual(len({pid for _, pid in workers}), 2)

    def test_kernels_are_found_and_combined(self):
        with self.fails("NOT_FOUND", "absent"):
            self.client.kernel("absent")
        kernel = self.client.kernel("nothing")
        with self.fails("INVALID_ARGUMENT", "is not a module"):
            self.client.kernel("nothing", kernel)
        with self.fails("INVALID_ARGUMENT", "both are for host"):
            self.client.CombineKernels(CombineKernelsRequest(kernels=[kernel, kernel]))
        combined = self.client.CombineKernels(CombineKernelsRequest(kernels=[kernel])).handle
        self.client.release(kernel)
        self.client.submit(self.client.queue(), run(combined), synchronize=True)


class Launches(TestCase):
    kernels = True

    def setUp(self):
        super().setUp()
        self.queue = self.client.queue()
        self.out = self.client.allocate(4096)

    def submit(self, *commands, **options):
        self.client.submit(self.queue, *commands, synchronize=True, **options)

    def test_scalars_arrive_bit_for_bit(self):
        kernel = self.client.kernel("echo")
        self.submit(
            echo(
                kernel,
                self.out,
                {"u8": 255},
                {"u16": 65535},
                {"u32": 3},
                {"u64": 1 << 63},
                {"f32": 0.5},
            )
        )
        expected = WIDE + struct.pack("QfIHB", 1 << 63, 0.5, 3, 65535, 255)
        self.assertEqual(self.client.read(self.out, size=len(expected)), expected)
        for form, wide in (("q", {"i64": -4}), ("d", {"f64": -4})):
            self.submit(
                echo(kernel, self.out, {"i8": -128}, {"i16": -2}, {"i32": -3}, wide, {"f32": 0})
            )
            expected = WIDE + struct.pack(form + "fihb", -4, 0, -3, -2, -128)
            self.assertEqual(self.client.read(self.out, size=len(expected)), expected)

    def test_the_geometry_arrives_with_ones_for_what_is_left_out(self):
        self.submit(run(self.client.kernel("survey"), view(self.out), grid=[1, 2], block=[3, 4, 5]))
        self.assertEqual(
            struct.unpack("9I", self.client.read(self.out, offset=36, size=36)),
            (0, 1, 0, 1, 2, 1, 3, 4, 5),
        )
        words = self.client.holding(struct.pack("3I", 1, 2, 3))
        self.submit(run(self.client.kernel("reverse"), view(words), block=[3], shared_bytes=12))
        self.assertEqual(self.client.read(words), struct.pack("3I", 3, 2, 1))

    def test_a_read_only_buffer_is_passed_as_such(self):
        data = os.urandom(100)
        source = self.client.open(self.client.export(self.client.holding(data))).handle
        kernel = self.client.kernel("mix")
        rest = {"u64": 100}, {"u32": 7}
        with self.fails("PERMISSION_DENIED", "argument 1"):
            self.submit(run(kernel, view(self.out), view(source), *rest))
        self.submit(
            run(kernel, view(self.out, offset=8), {"read_only": View(handle=source)}, *rest)
        )
        self.assertEqual(self.client.read(self.out, offset=8, size=100), mixed(bytes(100), data, 7))

    def test_a_wrong_launch_is_named_and_leaves_the_queue_usable(self):
        kernel = self.client.kernel("echo")
        for command, why in (
            (echo(kernel, self.out, {"u8": 256}, *ZEROS[1:]), "arguments[1]: 256 is out of range"),
            (echo(kernel, self.out, {"i8": -129}, *ZEROS[1:]), "-129 is out of range for i8"),
            (echo(kernel, self.out, {}, *ZEROS[1:]), "arguments[1]: it is empty"),
            (echo(kernel, self.out, {"u32": 0}, *ZEROS[1:]), "argument 1"),
            (run(kernel, grid=[1, 1, 1, 1]), "a grid has at most 3 extents"),
            (run(kernel, {"view": View(slot=0, size=1)}), "only in a graph"),
            (run(self.out), "is not a kernel"),
        ):
            with self.fails("INVALID_ARGUMENT", why):
                self.submit(command)
        self.submit(echo(kernel, self.out, *ZEROS))

    def test_a_batch_waits_for_room_for_its_arguments_too(self):
        command = echo(self.client.kernel("echo"), self.out, *ZEROS)
        room = 10  # The launch, six arguments, and three for the wide one.
        with self.fails("INVALID_ARGUMENT", f"{500 * room} commands, counting arguments"):
            self.submit(*[command] * 500)
        gate, spare = self.client.timeline(), self.client.allocate(1)
        self.client.submit(self.queue, wait(gate, 1), *[fill(spare, 1)] * (RING - room - 1))
        with self.fails("DEADLINE_EXCEEDED"):
            self.client.submit(self.queue, fill(spare, 2), command, timeout=0.05)
        self.client.submit(self.queue, command)
        self.client.Signal(Point(handle=gate, value=1))
        self.submit()
        self.assertEqual(self.client.read(spare), b"\1")


class Faults(TestCase):
    def start_endless_kernel(self, client):
        """Returns its queue, and a buffer that it writes when it starts."""
        words, queue = client.allocate(8), client.queue()
        client.submit(queue, run(client.kernel("meet"), view(words), view(words, offset=4)))
        return queue, words

    def test_a_fault_costs_neither_buffers_nor_a_neighbour(self):
        culprit = Client(self.channel, kernels=True)
        kept, mine, queue = culprit.holding(b"kept"), self.client.allocate(1), self.client.queue()
        with self.fails("ABORTED"):
            culprit.submit(culprit.queue(), run(culprit.kernel("fault")), synchronize=True)
        self.assertEqual(culprit.read(kept), b"kept")
        self.client.submit(queue, fill(mine, 1), synchronize=True)

    def test_a_kernel_ends_at_its_time_limit(self):
        client = Client(self.channel, kernels=True, kernel_timeout_ns=50_000_000)
        queue, _ = self.start_endless_kernel(client)
        with self.fails("ABORTED", "meet"):
            client.Synchronize(Handle(handle=queue))

    def test_an_endless_kernel_outlasts_a_deadline_but_not_its_client(self):
        client = Client(self.channel, program="endless", kernels=True)
        queue, words = self.start_endless_kernel(client)
        eventually(lambda: any(client.read(words)))
        with self.fails("DEADLINE_EXCEEDED"):
            client.Synchronize(Handle(handle=queue), timeout=0.05)
        listed = self.stub.ListClients(messages.ListClientsRequest()).clients
        (worker,) = (each.worker_pid for each in listed if each.program == "endless")
        self.assertTrue(os.path.exists(f"/proc/{worker}"))
        client.stream.cancel()
        eventually(lambda: not os.path.exists(f"/proc/{worker}"))


if __name__ == "__main__":
    unittest.main()
