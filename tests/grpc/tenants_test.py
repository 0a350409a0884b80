"""What tenants see of each other over gRPC. Connecting as several users takes root."""

import os
import sys
import threading
import unittest
from queue import SimpleQueue

import grpc
from acceld.v1 import messages_pb2 as messages
from acceld.v1 import service_pb2 as service
from acceld.v1.control_pb2 import StatsRequest, TraceRequest
from acceld.v1.service_pb2_grpc import AcceldStub
from support import (
    ADMIN,
    MIB,
    PATIENCE,
    Client,
    TestCase,
    eventually,
    fill,
    gateway_has,
    open_channel,
)

TENANTS = 64
ASSURED_HANDLES, SHARED_HANDLES, ASSURED_CALLS = 128, 24576, 16


def channel_as(uid):
    """The kernel records who made a connection, and that lasts."""
    os.seteuid(uid)
    try:
        channel = open_channel()
        AcceldStub(channel).ListNames(messages.ListNamesRequest(), timeout=PATIENCE)
        return channel
    finally:
        os.seteuid(0)


def names(stub):
    return [(name.tenant, name.name) for name in stub.ListNames(messages.ListNamesRequest()).names]


def take_all_handles(client):
    """Returns how many it got, and why no more."""
    pool = client.CreatePool(service.CreatePoolRequest(queue=client.queue(), capacity=4 * MIB))
    small = service.AllocateScratchRequest(pool=pool.handle, size=1)
    count = 2
    try:
        while True:
            client.AllocateScratch(small)
            count += 1
    except grpc.RpcError as refusal:
        return count, refusal.details()


def take_all_calls(client):
    """Returns the calls, and why one was refused."""
    never = service.Point(handle=client.timeline(), value=1)
    calls = [client.start("Wait", never) for _ in range(512)]
    eventually(lambda: any(call.done() for call in calls))
    return calls, next(call for call in calls if call.done()).details()


class Tenants(TestCase):
    def setUp(self):
        super().setUp()
        self.admin = AcceldStub(self.open_channel(ADMIN))

    def client_as(self, uid, **isolation):
        channel = channel_as(uid)
        self.addCleanup(channel.close)
        return Client(channel, **isolation)

    def test_a_client_id_is_useless_to_another_tenant(self):
        request = messages.AllocateRequest(device="host:0", size=1)
        with self.fails("UNAUTHENTICATED", "no client of that id"):
            self.client_as(1001).stub.Allocate(request, metadata=self.client.metadata)

    def test_names_and_clients_are_seen_by_their_tenant_and_the_admin(self):
        alice, bob = self.client_as(1001), self.client_as(1002)
        alice.publish(alice.holding(b"secret"), "weights")
        self.assertEqual(names(alice.stub), [("1001", "weights")])
        self.assertEqual(names(bob.stub), [])
        self.assertEqual(names(self.admin), [("1001", "weights")])
        with self.fails("NOT_FOUND"):
            bob.open_name("weights")

        for stub, tenants in ((bob.stub, ["1002"]), (self.admin, ["0", "1001", "1002"])):
            clients = stub.ListClients(messages.ListClientsRequest()).clients
            self.assertEqual(sorted(client.tenant for client in clients), tenants)

        removal = messages.RemoveNameRequest(name="weights", tenant="1001")
        with self.fails("PERMISSION_DENIED"):
            bob.stub.RemoveName(removal)
        self.admin.RemoveName(removal)
        self.assertEqual(names(alice.stub), [])

    def test_a_token_crosses_tenants_with_its_rights(self):
        guest = self.client_as(1001)
        buffer = guest.open(self.client.export(self.client.holding(b"shared"))).handle
        self.assertEqual(guest.read(buffer), b"shared")
        with self.fails("PERMISSION_DENIED"):
            guest.write(buffer, b"x")

    def test_only_the_daemons_uid_loads_host_modules(self):
        with self.fails("PERMISSION_DENIED", "only the daemon's own uid"):
            self.client_as(1001, kernels=True).load()
        self.client_as(0, kernels=True).load()

    def test_modules_on_their_way_are_limited_in_total_but_each_tenant_has_room(self):
        def announce(client, size):
            """Returns why a module of this size was not loaded."""
            request = service.LoadModuleRequest(device="host:0", size=size)
            return client.start("LoadModule", iter([request])).details()

        finish = threading.Event()
        self.addCleanup(finish.set)

        def stall():
            yield service.LoadModuleRequest(device="host:0", size=256 * MIB)
            finish.wait()

        clients = [self.client_as(uid) for uid in (1001, 1002, 1003)]
        calls = [client.start("LoadModule", stall()) for client in clients for _ in range(8)]
        eventually(lambda: sum(call.done() for call in calls) == 8)
        self.assertIn("all tenants share", announce(self.client, 256 * MIB))
        self.assertIn("ends after 0 of", announce(self.client, 32 * MIB))
        for call in calls:
            call.cancel()
        eventually(lambda: "ends after 0 of" in announce(self.client, 256 * MIB))

    def test_a_trace_shows_its_own_tenants_work_and_the_admins_all(self):
        def start_trace(stub):
            """Returns a function that fetches the sizes of the events."""
            requests = SimpleQueue()
            self.addCleanup(requests.put, None)
            replies = stub.Trace(iter(requests.get, None), timeout=PATIENCE)

            def fetch():
                requests.put(TraceRequest())
                return sorted(event.bytes for event in next(replies).events)

            fetch()
            return fetch

        alice, bob = self.client_as(1001), self.client_as(1002)
        traces = [start_trace(stub) for stub in (alice.stub, bob.stub, self.admin)]
        with self.fails("FAILED_PRECONDITION", "under way already"):
            start_trace(alice.stub)
        for client, size in ((alice, 11), (bob, 22)):
            client.submit(client.queue(), fill(client.allocate(size), 1), synchronize=True)
        self.assertEqual([fetch() for fetch in traces], [[11], [22], [11, 22]])

    def test_stats_are_for_the_admin_socket(self):
        self.assertEqual(self.admin.GetStats(StatsRequest()).clients, 1)
        with self.fails("PERMISSION_DENIED"):
            self.stub.GetStats(StatsRequest())

    def test_handles_are_limited_in_total_but_each_tenant_has_some(self):
        clients = [self.client_as(uid) for uid in range(1001, 1006)]
        taken = [take_all_handles(client) for client in clients]
        self.assertEqual(sum(count for count, _ in taken), SHARED_HANDLES + 5 * ASSURED_HANDLES)
        self.assertEqual(taken[-1][0], ASSURED_HANDLES)
        self.assertIn("all tenants share", taken[-1][1])
        clients[0].release(3)
        clients[-1].allocate(1)

    def test_calls_are_limited_in_total_but_each_tenant_has_some(self):
        clients = [self.client_as(uid) for uid in range(1001, 1008)]
        taken = [take_all_calls(client) for client in clients]
        self.assertIn("all tenants share", taken[-1][1])
        point = service.Point(handle=self.client.timeline(), value=1)
        waits = [self.client.start("Wait", point) for _ in range(ASSURED_CALLS // 2)]
        self.client.Signal(point)
        for call in waits:
            call.result()

    def test_tenants_that_have_left_make_room_for_others(self):
        for uid in range(2000, 2000 + 3 * TENANTS):
            channel_as(uid).close()
        self.assertLess(gateway_has("task"), 5 * TENANTS)
        self.assertEqual(self.client.read(self.client.holding(b"on")), b"on")

    def test_connected_tenants_are_limited(self):
        channels = []
        with self.assertRaises(grpc.RpcError):
            for uid in range(3000, 3000 + TENANTS):
                channels.append(channel_as(uid))
        self.assertGreaterEqual(len(channels), TENANTS - 2)
        self.assertEqual(names(self.admin), [])
        for channel in channels:
            channel.close()


if __name__ == "__main__":
    if os.geteuid() != 0:
        print("skipped: connecting as other users takes root")
        sys.exit(77)
    unittest.main()
