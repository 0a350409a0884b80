"""Buffers, tokens and names over gRPC."""

import os
import unittest

from acceld.v1 import messages_pb2 as messages
from acceld.v1.service_pb2 import View, WriteRequest
from support import MIB, Client, TestCase, eventually


class Buffers(TestCase):
    def test_devices_are_listed_without_a_client(self):
        devices = self.stub.ListDevices(messages.ListDevicesRequest()).devices
        self.assertEqual([device.id for device in devices], ["host:0", "host:1"])
        self.assertEqual(devices[0].total_bytes, 1024 * MIB)

    def test_a_new_buffer_is_described_and_reads_as_zeros(self):
        buffer = self.client.Allocate(messages.AllocateRequest(device="host:1", size=5000))
        self.assertEqual(
            (buffer.kind, buffer.device, buffer.size, buffer.rights.write),
            (messages.KIND_BUFFER, "host:1", 5000, True),
        )
        self.assertEqual(self.client.read(buffer.handle), bytes(5000))

    def test_streams_carry_every_size_there_and_back(self):
        for size in (0, 1, MIB - 1, MIB, MIB + 1, 9 * MIB + 7):
            with self.subTest(size=size):
                data = os.urandom(size)
                buffer = self.client.allocate(size)
                self.assertEqual(self.client.write(buffer, data), size)
                self.assertTrue(self.client.read(buffer) == data)

    def test_views_limit_reads_and_writes(self):
        buffer = self.client.holding(b"0123456789")
        self.client.write(buffer, b"ab", offset=3, size=2)
        self.assertEqual(self.client.read(buffer, offset=2, size=4), b"2ab5")
        self.assertEqual(self.client.read(buffer, offset=8), b"89")
        self.assertEqual(self.client.read(buffer, size=0), b"")
        with self.fails("OUT_OF_RANGE"):
            self.client.write(buffer, b"xyz", offset=3, size=2)
        for range_ in ({"offset": 11}, {"size": 11}, {"offset": 2, "size": 2**64 - 1}):
            with self.fails("OUT_OF_RANGE"):
                self.client.read(buffer, **range_)
        self.assertEqual(self.client.read(buffer), b"012ab56789")

    def test_one_write_can_go_to_several_views(self):
        buffer = self.client.holding(b"......")
        requests = [
            WriteRequest(view=View(handle=buffer, offset=4), data=b"a"),
            WriteRequest(data=b"b"),
            WriteRequest(view=View(handle=buffer), data=b"c"),
        ]
        self.assertEqual(self.client.Write(iter(requests)).written_bytes, 3)
        self.assertEqual(self.client.read(buffer), b"c...ab")
        with self.fails("INVALID_ARGUMENT", "needs a view"):
            self.client.Write(iter([WriteRequest(data=b"x")]))

    def test_release_gives_the_memory_back_and_ends_the_handle(self):
        before = self.used_bytes()
        buffer = self.client.allocate(8 * MIB)
        self.assertGreaterEqual(self.used_bytes(), before + 8 * MIB)
        self.client.release(buffer)
        eventually(lambda: self.used_bytes() <= before)
        with self.fails("NOT_FOUND", f"no handle {buffer}"):
            self.client.read(buffer)
        with self.fails("NOT_FOUND", f"no handle {buffer}"):
            self.client.release(buffer)

    def test_errors_name_their_cause(self):
        with self.fails("NOT_FOUND", "tpu:7"):
            self.client.allocate(1, "tpu:7")
        with self.fails("RESOURCE_EXHAUSTED", "2.0 GiB"):
            self.client.allocate(2048 * MIB)
        with self.fails("INVALID_ARGUMENT", "is not a buffer"):
            self.client.read(self.client.timeline())
        with self.fails("INVALID_ARGUMENT", "only buffers and timelines"):
            self.client.export(self.client.queue())
        with self.fails("INVALID_ARGUMENT", "NUL"):
            self.client.publish(self.client.allocate(1), "a\0b")

    def test_calls_need_a_client(self):
        request = messages.AllocateRequest(device="host:0", size=1)
        with self.fails("UNAUTHENTICATED", "call Connect"):
            self.stub.Allocate(request)
        with self.fails("UNAUTHENTICATED", "no client of that id"):
            self.stub.Allocate(request, metadata=[("acceld-client", "0" * 32)])

    def test_a_client_is_listed_with_its_process_and_what_it_holds(self):
        self.client.allocate(4096)
        (client,) = self.stub.ListClients(messages.ListClientsRequest()).clients
        self.assertEqual(
            (client.program, client.pid, client.tenant, client.buffers),
            ("test", os.getpid(), str(os.geteuid()), 1),
        )


class Sharing(TestCase):
    def setUp(self):
        super().setUp()
        self.other = Client(self.channel)

    def test_a_handle_belongs_to_one_client(self):
        with self.fails("NOT_FOUND", "no handle"):
            self.other.read(self.client.holding(b"mine"))

    def test_a_token_carries_its_rights(self):
        buffer = self.client.holding(b"old")
        reader = self.other.open(self.client.export(buffer))
        writer = self.other.open(self.client.export(buffer, write=True))
        self.assertEqual((reader.rights.write, writer.rights.write), (False, True))
        self.assertEqual(reader.buffer_id, writer.buffer_id)
        with self.fails("PERMISSION_DENIED"):
            self.other.write(reader.handle, b"bad")
        self.other.write(writer.handle, b"new")
        self.assertEqual(self.client.read(buffer), b"new")

    def test_open_takes_any_kind_unless_told(self):
        token = self.client.export(self.client.timeline())
        self.assertEqual(self.other.open(token).kind, messages.KIND_TIMELINE)
        with self.fails("INVALID_ARGUMENT", "timeline"):
            self.other.open(token, kind=messages.KIND_BUFFER)
        with self.fails("INVALID_ARGUMENT", "only buffers and timelines"):
            self.other.open(token, kind=messages.KIND_QUEUE)

    def test_a_name_is_published_replaced_listed_and_removed(self):
        self.client.publish(self.client.holding(b"one"), "модель")
        second = self.client.holding(b"second")
        with self.fails("ALREADY_EXISTS", "модель"):
            self.client.publish(second, "модель")
        self.client.publish(second, "модель", replace=True)
        opened = self.other.open_name("модель")
        self.assertFalse(opened.rights.write)
        (name,) = self.stub.ListNames(messages.ListNamesRequest()).names
        self.assertEqual((name.name, name.size), ("модель", 6))

        self.stub.RemoveName(messages.RemoveNameRequest(name="модель"))
        self.assertEqual(self.other.read(opened.handle), b"second")
        with self.fails("NOT_FOUND", "модель"):
            self.other.open_name("модель")
        with self.fails("NOT_FOUND", "модель"):
            self.stub.RemoveName(messages.RemoveNameRequest(name="модель"))

    def test_open_name_waits_for_the_name(self):
        request = messages.OpenNameRequest(name="later", timeout_ns=-1)
        opening = self.other.start("OpenName", request)
        with self.fails("DEADLINE_EXCEEDED", "later"):
            self.other.open_name("later", timeout_ns=300_000_000)
        self.assertFalse(opening.done())
        self.client.publish(self.client.holding(b"here"), "later")
        self.assertEqual(self.other.read(opening.result().handle), b"here")
        self.stub.RemoveName(messages.RemoveNameRequest(name="later"))


if __name__ == "__main__":
    unittest.main()
