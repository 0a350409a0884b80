"""How gRPC clients end, and what a dead gateway or a hung broker does to them."""

import os
import signal
import subprocess
import sys
import unittest

from acceld.v1 import messages_pb2 as messages
from acceld.v1.service_pb2 import ConnectRequest, Handle, Point, View
from support import (
    MIB,
    Client,
    TestCase,
    eventually,
    fill,
    gateway_has,
    gateway_pid,
    signal_,
    stopped_broker,
)

VICTIM = """
import sys, support
client = support.Client(support.open_channel())
client.allocate(8 * support.MIB)
client.open(sys.argv[1])
print("holding", flush=True)
sys.stdin.read()
"""


class Ends(TestCase):
    def setUp(self):
        super().setUp()
        self.before = self.used_bytes()
        self.timeline = self.client.timeline()
        self.token = self.client.export(self.timeline, write=True)
        self.waiting = self.client.start("Wait", Point(handle=self.timeline, value=1))

    def expect_death(self):
        with self.fails("ABORTED"):
            self.waiting.result()
        eventually(lambda: self.used_bytes() <= self.before)

    def test_a_killed_process_is_a_death(self):
        with subprocess.Popen(
            [sys.executable, "-B", "-c", VICTIM, self.token],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=os.path.dirname(__file__),
        ) as victim:
            self.assertEqual(victim.stdout.readline(), b"holding\n")
            victim.kill()
        self.expect_death()

    def test_a_dropped_connection_is_a_death(self):
        channel = self.open_channel()
        victim = Client(channel)
        victim.open(self.token)
        channel.close()
        self.expect_death()

    def test_a_cancelled_stream_is_a_death_that_ends_the_clients_other_calls(self):
        victim = Client(self.channel)
        victim.open(self.token)
        blocked = [
            victim.start("Wait", Point(handle=victim.timeline(), value=1)),
            victim.start("OpenName", messages.OpenNameRequest(name="never", timeout_ns=-1)),
        ]
        unread = victim.Read(View(handle=victim.allocate(256 * MIB)))
        next(unread)
        victim.stream.cancel()
        self.expect_death()
        for call in blocked:
            self.assertNotEqual(call.exception().code().name, "DEADLINE_EXCEEDED")
        eventually(lambda: victim.start("Release", Handle()).code().name == "UNAUTHENTICATED")

    def test_disconnecting_is_no_death(self):
        leaver = Client(self.channel)
        timeline = leaver.open(self.token).handle
        buffer = leaver.allocate(64 * MIB)
        leaver.submit(leaver.queue(), fill(buffer, 1), signal_(timeline, 1))
        leaver.Disconnect(messages.Empty())
        self.assertEqual(list(leaver.stream), [])
        self.waiting.result()
        with self.fails("DEADLINE_EXCEEDED"):
            self.client.Wait(Point(handle=self.timeline, value=2), timeout=0.05)
        eventually(lambda: self.used_bytes() <= self.before)


class Faults(TestCase):
    def test_a_killed_gateway_costs_its_clients_and_no_name(self):
        self.client.publish(self.client.holding(b"kept"), "kept")
        waiting = self.client.start("Wait", Point(handle=self.client.timeline(), value=1))
        self.client.allocate(1)
        os.kill(gateway_pid(), signal.SIGKILL)
        with self.fails("UNAVAILABLE"):
            waiting.result()
        with self.fails("UNAVAILABLE"):
            next(self.client.stream)
        successor = Client(self.open_channel())
        self.assertEqual(successor.read(successor.open_name("kept").handle), b"kept")

    def test_the_gateway_leaves_stopping_to_the_broker(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            os.kill(gateway_pid(), number)
        self.assertEqual(self.client.read(self.client.holding(b"on")), b"on")

    def test_calls_to_a_hung_broker_end_at_their_deadline_and_leave_nothing(self):
        self.client.release(self.client.allocate(1))
        before, descriptors = self.used_bytes(), gateway_has("fd")
        with stopped_broker():
            for _ in range(5):
                with self.fails("DEADLINE_EXCEEDED"):
                    self.stub.ListDevices(messages.ListDevicesRequest(), timeout=0.02)
                with self.fails("DEADLINE_EXCEEDED"):
                    next(self.stub.Connect(ConnectRequest(), timeout=0.02))
            eventually(lambda: gateway_has("fd") <= descriptors)
            request = messages.AllocateRequest(device="host:0", size=MIB)
            with self.fails("DEADLINE_EXCEEDED"):
                self.client.Allocate(request, timeout=0.05)
            # A call of the same connection, which the gateway sees after that one's end.
            with self.fails("NOT_FOUND"):
                self.client.release(999)
        self.client.release(self.client.allocate(1))
        eventually(lambda: self.used_bytes() <= before)


if __name__ == "__main__":
    unittest.main()
