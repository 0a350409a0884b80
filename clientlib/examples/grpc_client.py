#!/usr/bin/env python3
"""Uses acceld from a stock grpcio client: uploads, transposes on the device, publishes, reads back.

docs/grpc.md shows how to generate the acceld.v1 modules.
"""

import os
import sys
from collections.abc import Iterator

import grpc
from acceld.v1 import messages_pb2 as messages
from acceld.v1 import service_pb2 as service
from acceld.v1.service_pb2_grpc import AcceldStub

ROWS, COLUMNS = 2048, 1024
CHUNK = 1 << 20


def write_requests(handle: int, data: bytes) -> Iterator[service.WriteRequest]:
    yield service.WriteRequest(view=service.View(handle=handle))
    for start in range(0, len(data), CHUNK):
        yield service.WriteRequest(data=data[start : start + CHUNK])


def transpose(dst: int, src: int) -> Iterator[service.Command]:
    """Each column of bytes becomes a row."""
    for column in range(COLUMNS):
        copy = service.Command.CopyStrided(
            dst=service.View(handle=dst, offset=column * ROWS),
            src=service.View(handle=src, offset=column),
            count=ROWS,
            block=1,
            dst_stride=1,
            src_stride=COLUMNS,
        )
        yield service.Command(copy_strided=copy)


def main() -> None:
    folder = os.environ.get("ACCELD_DIR", "/run/acceld")
    with grpc.insecure_channel(f"unix:{folder}/public/grpc.sock") as channel:
        acceld = AcceldStub(channel)
        device = acceld.ListDevices(messages.ListDevicesRequest()).devices[0].id

        # The client lives as long as this stream, so the variable must live as long too.
        stream = acceld.Connect(service.ConnectRequest(program="grpc_client.py"))
        me = [("acceld-client", next(stream).client_id)]

        matrix = os.urandom(ROWS * COLUMNS)
        allocation = messages.AllocateRequest(device=device, size=len(matrix))
        src = acceld.Allocate(allocation, metadata=me).handle
        dst = acceld.Allocate(allocation, metadata=me).handle
        acceld.Write(write_requests(src, matrix), metadata=me)

        queue = acceld.CreateQueue(messages.CreateQueueRequest(device=device), metadata=me).handle
        batch = service.SubmitRequest(queue=queue, commands=transpose(dst, src), synchronize=True)
        acceld.Submit(batch, metadata=me, timeout=60)

        name = messages.PublishRequest(handle=dst, name="transposed", replace=True)
        acceld.Publish(name, metadata=me)
        chunks = acceld.Read(service.View(handle=dst), metadata=me)
        result = b"".join(chunk.data for chunk in chunks)
        acceld.Disconnect(messages.Empty(), metadata=me)

    if result != b"".join(matrix[column::COLUMNS] for column in range(COLUMNS)):
        sys.exit("the transposed matrix is wrong")
    print(f'transposed {ROWS} x {COLUMNS} bytes on {device}, and published them as "transposed"')


if __name__ == "__main__":
    main()
