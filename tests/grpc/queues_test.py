"""Queues, timelines and pools over gRPC."""

import unittest

from acceld.v1 import messages_pb2 as messages
from acceld.v1 import service_pb2 as service
from acceld.v1.service_pb2 import Command, Handle, Point, View
from support import MIB, Client, TestCase, copy, eventually, fill, gateway_has, signal_, wait

RING = 4096


class Timelines(TestCase):
    def test_a_wait_ends_with_another_clients_signal(self):
        other = Client(self.channel)
        mine = self.client.timeline(5)
        theirs = other.open(self.client.export(mine, write=True)).handle
        self.client.Wait(Point(handle=mine, value=5))
        waiting = self.client.start("Wait", Point(handle=mine, value=7))
        other.Signal(Point(handle=theirs, value=6))
        with self.fails("DEADLINE_EXCEEDED"):
            self.client.Wait(Point(handle=mine, value=7), timeout=0.05)
        self.assertFalse(waiting.done())
        other.Signal(Point(handle=theirs, value=9))
        waiting.result()
        self.assertEqual(self.client.QueryTimeline(Handle(handle=mine)).value, 9)

    def test_a_named_timeline_keeps_its_rights(self):
        self.client.publish(self.client.timeline(3), "frames")
        opened = self.client.open_name("frames", kind=messages.KIND_TIMELINE).handle
        self.assertEqual(self.client.QueryTimeline(Handle(handle=opened)).value, 3)
        with self.fails("PERMISSION_DENIED"):
            self.client.Signal(Point(handle=opened, value=4))


class Queues(TestCase):
    def setUp(self):
        super().setUp()
        self.queue = self.client.queue()
        self.gate = self.client.timeline()

    def open_gate(self):
        self.client.Signal(Point(handle=self.gate, value=1))

    def idle(self):
        return self.client.QueryQueue(Handle(handle=self.queue)).idle

    def test_a_batch_runs_in_order(self):
        src = self.client.holding(b"abcdefgh")
        dst = self.client.allocate(8, "host:1")
        strided = Command.CopyStrided(
            dst=View(handle=dst), src=View(handle=src), count=2, block=2, dst_stride=3, src_stride=4
        )
        self.client.submit(
            self.queue,
            fill(dst, ord(".")),
            Command(copy_strided=strided),
            copy(View(handle=dst, offset=1), View(handle=dst, size=7)),
            synchronize=True,
        )
        self.assertEqual(self.client.read(dst), b"aab.ef..")

    def test_a_wait_holds_back_later_commands(self):
        buffer, done = self.client.allocate(2), self.client.timeline()
        self.client.submit(self.queue, wait(self.gate, 1), fill(buffer, 7), signal_(done, 1))
        with self.fails("DEADLINE_EXCEEDED"):
            self.client.Synchronize(Handle(handle=self.queue), timeout=0.05)
        self.assertFalse(self.idle())
        self.assertEqual(self.client.read(buffer), b"\0\0")
        self.open_gate()
        self.client.Wait(Point(handle=done, value=1))
        self.assertEqual(self.client.read(buffer), b"\7\7")
        self.client.Synchronize(Handle(handle=self.queue))
        self.assertTrue(self.idle())

    def test_a_refused_command_is_named_and_ends_its_batch(self):
        buffer = self.client.allocate(2)
        for bad, code in (
            (fill(buffer, 256), "INVALID_ARGUMENT"),
            (fill(buffer, 1, size=3), "OUT_OF_RANGE"),
            (fill(999, 1), "NOT_FOUND"),
            (wait(buffer, 1), "INVALID_ARGUMENT"),
            (Command(), "INVALID_ARGUMENT"),
        ):
            with self.fails(code, "commands[1]: "):
                self.client.submit(self.queue, fill(buffer, 1, size=1), bad, fill(buffer, 2))
        self.client.submit(self.queue, synchronize=True)
        self.assertEqual(self.client.read(buffer), b"\1\0")

    def test_a_batch_waits_for_room(self):
        buffer = self.client.allocate(1)
        self.client.submit(self.queue, wait(self.gate, 1), *[fill(buffer, 1)] * (RING - 1))
        request = service.SubmitRequest(
            queue=self.queue, commands=[fill(buffer, 2)] * RING, synchronize=True
        )
        submitting = self.client.start("Submit", request)
        with self.fails("DEADLINE_EXCEEDED"):
            self.client.submit(self.queue, fill(buffer, 2), timeout=0.3)
        self.assertFalse(submitting.done())
        self.open_gate()
        submitting.result()
        self.assertEqual(self.client.read(buffer), b"\2")
        with self.fails("INVALID_ARGUMENT", "limit of 4096"):
            self.client.submit(self.queue, *[fill(buffer, 1)] * (RING + 1))

    def test_concurrent_batches_do_not_interleave(self):
        shared, results = self.client.allocate(1), self.client.allocate(32)
        requests = [
            service.SubmitRequest(
                queue=self.queue,
                commands=[fill(shared, index)]
                + [copy(View(handle=results, offset=index, size=1), View(handle=shared))] * 1000,
                synchronize=True,
            )
            for index in range(32)
        ]
        for call in [self.client.start("Submit", request) for request in requests]:
            call.result()
        self.assertEqual(self.client.read(results), bytes(range(32)))

    def test_publishing_comes_after_queued_writes(self):
        buffer = self.client.allocate(3)
        self.client.submit(self.queue, wait(self.gate, 1), fill(buffer, ord("z")))
        request = messages.PublishRequest(handle=buffer, name="filled")
        publishing = self.client.start("Publish", request)
        with self.fails("DEADLINE_EXCEEDED"):
            self.client.open_name("filled", timeout_ns=300_000_000)
        self.open_gate()
        publishing.result()
        self.assertEqual(self.client.read(self.client.open_name("filled").handle), b"zzz")

    def test_a_pool_hands_out_scratch_and_takes_it_back(self):
        request = service.CreatePoolRequest(queue=self.queue, capacity=MIB)
        whole = service.AllocateScratchRequest(
            pool=self.client.CreatePool(request).handle, size=MIB
        )
        scratch = self.client.AllocateScratch(whole)
        with self.fails("RESOURCE_EXHAUSTED"):
            self.client.AllocateScratch(whole)
        with self.fails("INVALID_ARGUMENT", "only buffers and timelines"):
            self.client.export(scratch.handle)

        out = self.client.allocate(MIB)
        self.client.submit(self.queue, fill(scratch.handle, 9), copy(View(handle=out), scratch))
        self.client.release(scratch.handle)
        again = self.client.AllocateScratch(whole)
        self.client.submit(self.queue, fill(again.handle, 4), synchronize=True)
        self.assertEqual(set(self.client.read(out)), {9})
        self.assertEqual(set(self.client.read(again.handle)), {4})

    def scratch_behind_the_gate(self):
        """A view of memory that an earlier view's fill with "o" has yet to reach."""
        pool = self.client.CreatePool(service.CreatePoolRequest(queue=self.queue, capacity=256))
        whole = service.AllocateScratchRequest(pool=pool.handle, size=256)
        earlier = self.client.AllocateScratch(whole).handle
        self.client.submit(self.queue, wait(self.gate, 1), fill(earlier, ord("o")))
        self.client.release(earlier)
        return self.client.AllocateScratch(whole)

    def test_a_write_that_timed_out_behind_a_queue_never_happens(self):
        view = self.scratch_behind_the_gate()
        request = service.WriteRequest(view=view, data=b"new")
        with self.fails("DEADLINE_EXCEEDED"):
            self.client.Write(iter([request]), timeout=0.3)
        patient = self.client.start("Write", iter([service.WriteRequest(view=view, data=b"N")]))
        self.open_gate()
        patient.result()
        self.assertEqual(self.client.read(view.handle, size=3), b"Noo")

    def test_cancelled_transfers_behind_a_queue_free_their_threads(self):
        view = self.scratch_behind_the_gate()
        threads = gateway_has("task")
        request = service.WriteRequest(view=view, data=b"new")
        calls = [self.client.Read(view) for _ in range(50)]
        calls += [self.client.start("Write", iter([request])) for _ in range(50)]
        eventually(lambda: gateway_has("task") >= threads + 70)
        for call in calls:
            call.cancel()
        eventually(lambda: gateway_has("task") <= threads + 20)


if __name__ == "__main__":
    unittest.main()
