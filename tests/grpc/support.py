"""What the grpcio tests share. They run under with_daemon, one daemon a file."""

import contextlib
import functools
import os
import signal
import time
import unittest
from pathlib import Path

import grpc
from acceld.v1 import messages_pb2 as messages
from acceld.v1 import service_pb2 as service
from acceld.v1.control_pb2 import FindKernelRequest
from acceld.v1.service_pb2 import Command, Handle, Point, View
from acceld.v1.service_pb2_grpc import AcceldStub

PATIENCE = 60
MIB = 1 << 20
BROKER = int(os.environ["BROKER_PID"])
PUBLIC = os.environ["ACCELD_DIR"] + "/public/grpc.sock"
ADMIN = os.environ["ACCELD_DIR"] + "/admin.sock"
MODULE = Path(os.environ["HOST_MODULE"]).read_bytes()


def open_channel(path=PUBLIC):
    """A channel with a connection of its own."""
    return grpc.insecure_channel(f"unix:{path}", [("grpc.use_local_subchannel_pool", 1)])


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError("the condition never came true")
        time.sleep(0.002)


def gateway_pid():
    """None while there is none."""
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            pid, name, state, parent = stat.read_text().split()[:4]
            if (name, parent) == ("(acceld-gateway)", str(BROKER)) and state != "Z":
                return int(pid)
    return None


def gateway_has(things):
    """How many threads ("task") or descriptors ("fd") the gateway has."""
    return len(os.listdir(f"/proc/{gateway_pid()}/{things}"))


@contextlib.contextmanager
def stopped_broker():
    os.kill(BROKER, signal.SIGSTOP)
    try:
        eventually(lambda: Path(f"/proc/{BROKER}/stat").read_text().split()[2] == "T")
        yield
    finally:
        os.kill(BROKER, signal.SIGCONT)


def fill(handle, value, **range_):
    return Command(fill=Command.Fill(dst=View(handle=handle, **range_), value=value))


def copy(dst, src):
    return Command(copy=Command.Copy(dst=dst, src=src))


def wait(timeline, value):
    return Command(wait=Point(handle=timeline, value=value))


def signal_(timeline, value):
    return Command(signal=Point(handle=timeline, value=value))


def run(kernel, *arguments, **geometry):
    """An argument is a dict with one of Argument's fields."""
    return Command(kernel=Command.Kernel(kernel=kernel, geometry=geometry, arguments=arguments))


def launch(executable, *views, values=()):
    return Command(launch=Command.Launch(executable=executable, views=views, values=values))


def mixed(dst, src, salt):
    """What the kernel `mix` makes of `dst`."""
    return bytes((old * 31 + src[i] + salt + i) % 256 for i, old in enumerate(dst))


class Client:
    """A gRPC client. Its capitalised methods are the stub's, with its id and a deadline added."""

    def __init__(self, channel, program="test", **isolation):
        self.stub = AcceldStub(channel)
        self.stream = self.stub.Connect(
            service.ConnectRequest(program=program, isolation=isolation)
        )
        self.metadata = [("acceld-client", next(self.stream).client_id)]

    def __getattr__(self, method):
        call = getattr(self.stub, method)
        return functools.partial(call, metadata=self.metadata, timeout=PATIENCE)

    def start(self, method, request):
        return getattr(self.stub, method).future(request, metadata=self.metadata, timeout=PATIENCE)

    def allocate(self, size, device="host:0"):
        return self.Allocate(messages.AllocateRequest(device=device, size=size)).handle

    def holding(self, data, device="host:0"):
        handle = self.allocate(len(data), device)
        self.write(handle, data)
        return handle

    def write(self, handle, data, **range_):
        requests = [service.WriteRequest(view=View(handle=handle, **range_))]
        requests += [service.WriteRequest(data=data[i : i + MIB]) for i in range(0, len(data), MIB)]
        return self.Write(iter(requests)).written_bytes

    def read(self, handle, **range_):
        return b"".join(chunk.data for chunk in self.Read(View(handle=handle, **range_)))

    def release(self, handle):
        self.Release(Handle(handle=handle))

    def export(self, handle, write=False):
        request = messages.ExportRequest(handle=handle, rights=messages.Rights(write=write))
        return self.Export(request).text

    def open(self, token, **options):
        return self.Open(messages.OpenRequest(token=token, **options))

    def publish(self, handle, name, **options):
        self.Publish(messages.PublishRequest(handle=handle, name=name, **options))

    def open_name(self, name, **options):
        return self.OpenName(messages.OpenNameRequest(name=name, **options))

    def timeline(self, initial_value=0):
        request = messages.CreateTimelineRequest(initial_value=initial_value)
        return self.CreateTimeline(request).handle

    def queue(self, device="host:0"):
        return self.CreateQueue(messages.CreateQueueRequest(device=device)).handle

    def submit(self, queue, *commands, synchronize=False, timeout=PATIENCE):
        request = service.SubmitRequest(queue=queue, commands=commands, synchronize=synchronize)
        self.Submit(request, timeout=timeout)

    def load(self, image=MODULE):
        return self.LoadModule(
            iter([service.LoadModuleRequest(device="host:0", data=image)])
        ).handle

    def kernel(self, name, module=None):
        return self.FindKernel(FindKernelRequest(module=module or self.load(), name=name)).handle


class TestCase(unittest.TestCase):
    """Gives each test a client, and waits afterwards until every client has gone."""

    kernels = False

    def setUp(self):
        self.addCleanup(self.await_no_clients)
        self.channel = self.open_channel()
        self.stub = AcceldStub(self.channel)
        self.client = Client(self.channel, kernels=self.kernels)

    def open_channel(self, path=PUBLIC):
        channel = open_channel(path)
        self.addCleanup(channel.close)
        return channel

    def await_no_clients(self):
        with open_channel(ADMIN) as channel:
            ask = AcceldStub(channel).ListClients
            eventually(lambda: not ask(messages.ListClientsRequest(), timeout=PATIENCE).clients)

    def used_bytes(self):
        devices = self.stub.ListDevices(messages.ListDevicesRequest()).devices
        return sum(device.used_bytes for device in devices)

    @contextlib.contextmanager
    def fails(self, code, part=""):
        with self.assertRaises(grpc.RpcError) as caught:
            yield
        self.assertEqual(caught.exception.code().name, code, caught.exception.details())
        self.assertIn(part, caught.exception.details())
