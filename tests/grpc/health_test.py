"""grpc.health.v1 and GetHealth, on a node that has no accelerator."""

import unittest

from acceld.v1 import messages_pb2 as messages
from health_pb2 import HealthCheckRequest, HealthCheckResponse
from health_pb2_grpc import HealthStub
from support import PATIENCE, TestCase, stopped_broker

DAEMON = HealthCheckRequest(service="acceld.v1.Acceld")


class Health(TestCase):
    def setUp(self):
        super().setUp()
        self.health = HealthStub(self.channel)

    def test_the_daemon_serves_but_host_alone_is_no_healthy_node(self):
        self.assertEqual(self.health.Check(DAEMON).status, HealthCheckResponse.SERVING)
        node = self.health.Check(HealthCheckRequest())
        self.assertEqual(node.status, HealthCheckResponse.NOT_SERVING)

    def test_the_verdict_follows_what_is_expected(self):
        for count, status in ((2, "ready"), (3, "critical")):
            request = messages.HealthRequest(expect=[{"vendor": "host", "count": count}])
            self.assertEqual(self.stub.GetHealth(request).status, status)

    def test_an_unknown_service_is_reported_as_the_protocol_says(self):
        request = HealthCheckRequest(service="other")
        with self.fails("NOT_FOUND", "other"):
            self.health.Check(request)
        first = next(self.health.Watch(request, timeout=PATIENCE))
        self.assertEqual(first.status, HealthCheckResponse.SERVICE_UNKNOWN)

    def test_the_nodes_check_does_not_wait_for_a_hung_broker(self):
        with stopped_broker():
            node = self.health.Check(HealthCheckRequest(), timeout=PATIENCE)
        self.assertEqual(node.status, HealthCheckResponse.NOT_SERVING)

    def test_watch_follows_a_broker_that_hangs_and_recovers(self):
        changes = self.health.Watch(DAEMON, timeout=PATIENCE)
        self.assertEqual(next(changes).status, HealthCheckResponse.SERVING)
        with stopped_broker():
            self.assertEqual(next(changes).status, HealthCheckResponse.NOT_SERVING)
        self.assertEqual(next(changes).status, HealthCheckResponse.SERVING)


if __name__ == "__main__":
    unittest.main()
