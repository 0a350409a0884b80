"""Bad input, and the bounds on what a tenant can hold in the gateway."""

import contextlib
import resource
import socket
import threading
import unittest

import grpc
from acceld.v1 import messages_pb2 as messages
from acceld.v1 import service_pb2 as service
from acceld.v1.service_pb2 import Point, View
from acceld.v1.service_pb2_grpc import AcceldStub
from support import ADMIN, MIB, PATIENCE, PUBLIC, Client, TestCase, eventually, gateway_has

CALLS, CLIENTS, CONNECTIONS, HANDLES, REFLECTION_CALLS = 512, 256, 512, 8192, 16


class BadInput(TestCase):
    def test_bytes_that_are_no_message_are_refused(self):
        with self.fails("INVALID_ARGUMENT", "not a valid acceld.v1.RemoveNameRequest"):
            self.channel.unary_unary("/acceld.v1.Acceld/RemoveName")(b"\x0a\x01\xff")

    def test_a_call_without_a_request_is_refused(self):
        with self.fails("INVALID_ARGUMENT", "no request"):
            self.channel.stream_unary("/acceld.v1.Acceld/ListNames")(iter([]))

    def test_an_unknown_method_is_refused(self):
        with self.fails("UNIMPLEMENTED"):
            self.channel.unary_unary("/acceld.v1.Acceld/Nothing")(b"")

    def test_large_messages_are_refused(self):
        with self.fails("RESOURCE_EXHAUSTED", "limit of 524288"):
            self.stub.RemoveName(messages.RemoveNameRequest(name="x" * MIB))
        view = View(handle=self.client.allocate(8 * MIB))
        with self.fails("RESOURCE_EXHAUSTED", "4194304"):
            self.client.Write(iter([service.WriteRequest(view=view, data=bytes(5 * MIB))]))

    def test_compressed_messages_are_refused(self):
        with self.fails("UNIMPLEMENTED", "gzip"):
            self.stub.ListNames(messages.ListNamesRequest(), compression=grpc.Compression.Gzip)


class Limits(TestCase):
    def expect_admin_to_be_served(self):
        admin = AcceldStub(self.open_channel(ADMIN))
        self.assertTrue(admin.ListDevices(messages.ListDevicesRequest(), timeout=PATIENCE).devices)

    def test_calls_are_limited_and_cancelled_ones_free_their_threads(self):
        threads = gateway_has("task")
        never = Point(handle=self.client.timeline(), value=1)
        no_name = messages.OpenNameRequest(name="never", timeout_ns=-1)
        calls = [self.client.start("OpenName", no_name) for _ in range(50)]
        calls += [self.client.start("Wait", never) for _ in range(CALLS - len(calls))]
        # The Connect stream is a call too.
        eventually(lambda: any(call.done() for call in calls))
        with self.fails("RESOURCE_EXHAUSTED", "limit of 512 gRPC calls"):
            next(call for call in calls if call.done()).result()
        self.expect_admin_to_be_served()
        for call in calls:
            call.cancel()
        eventually(lambda: gateway_has("task") <= threads + 20)
        self.client.timeline()

    def test_reflection_calls_are_limited(self):
        finish = threading.Event()
        self.addCleanup(finish.set)

        def list_services_and_stay():
            yield b"\x3a\x00"
            finish.wait()

        reflect = self.channel.stream_stream(
            "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
        )
        streams = []
        with self.fails("RESOURCE_EXHAUSTED"):
            while len(streams) <= REFLECTION_CALLS:
                streams.append(reflect(list_services_and_stay(), timeout=PATIENCE))
                self.assertIn(b"acceld.v1.Acceld", next(streams[-1]))
        self.assertEqual(len(streams), REFLECTION_CALLS + 1)
        self.client.timeline()

    def test_clients_are_limited(self):
        clients = [Client(self.channel) for _ in range(CLIENTS - 1)]
        with self.fails("RESOURCE_EXHAUSTED", "limit of 256 gRPC clients"):
            Client(self.channel)
        clients[0].Disconnect(messages.Empty())
        self.assertEqual(list(clients[0].stream), [])
        Client(self.channel)

    def test_handles_are_limited(self):
        queue = self.client.queue()
        pool = self.client.CreatePool(service.CreatePoolRequest(queue=queue, capacity=4 * MIB))
        small = service.AllocateScratchRequest(pool=pool.handle, size=1)
        views = [self.client.AllocateScratch(small) for _ in range(HANDLES - 2)]
        # The views keep both open, so they still count.
        self.client.release(queue)
        self.client.release(pool.handle)
        with self.fails("RESOURCE_EXHAUSTED", "limit of 8192 handles"):
            self.client.allocate(1)
        self.client.release(views[0].handle)
        self.client.allocate(1)

    def test_connections_are_limited_and_closed_ones_leave_nothing(self):
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        descriptors = gateway_has("fd")
        with contextlib.ExitStack() as stack:

            def is_greeted():
                connection = stack.enter_context(socket.socket(socket.AF_UNIX))
                connection.connect(PUBLIC)
                connection.settimeout(PATIENCE)
                return connection.recv(1) != b""

            greeted = [is_greeted() for _ in range(CONNECTIONS + 10)]
            self.assertEqual(greeted.count(True), CONNECTIONS - 1)
            self.expect_admin_to_be_served()
        eventually(lambda: gateway_has("fd") <= descriptors + 10)
        Client(self.open_channel())


if __name__ == "__main__":
    unittest.main()
