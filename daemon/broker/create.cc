// The requests that make something new.
#include "daemon/broker/broker.h"
#include "daemon/broker/buffer.h"
#include "daemon/broker/timeline.h"
#include "proto/shm/ring.h"

namespace acceld::broker {

// A worker may be dead before the broker has heard so. Its successor gets the request, once.
Status Broker::Allocate(Client& client, const v1::AllocateRequest& request, Responder& respond,
                        bool may_repeat) {
  Device& device = *TRY(devices_.Find(request.device()));
  std::string context = Cat("cannot allocate ", FormatSize(request.size()), " on ", device.id());
  Result<Charge> memory = device.Reserve(request.size());
  TRY(memory.status().In(context));
  Buffer::Parts parts{BufferId{++last_buffer_}, &client.tenant(), &device, request.size(),
                      *std::move(memory)};
  parts.descriptor = TRY(client.tenant().TakeDescriptors(1));
  const std::shared_ptr<Worker> worker = TRY(workers_.For(client.worker_key()));

  v1::ToWorker message;
  message.mutable_allocate()->set_device(Raw(device.index()));
  message.mutable_allocate()->set_size(request.size());
  worker->Call(
      message, {}, worker->PatienceFor(request.size()),
      [this, client = client.shared_from_this(), request, may_repeat, context = std::move(context),
       parts = std::move(parts), respond = std::move(respond)](Worker::Answer answer) mutable {
        if (answer.status.ok() && answer.fds.size() == 1) {
          parts.fd = std::move(answer.fds.front());
          Hold hold(std::make_shared<Buffer>(offload_, std::move(parts)), {.write = true});
          return respond.Refuse(Give(*client, std::move(hold), v1::KIND_BUFFER, respond));
        }
        parts = {};
        respond.Refuse(may_repeat && answer.worth_repeating
                           ? Allocate(*client, request, respond, false)
                           : answer.status.In(context));
      });
  return {};
}

Status Broker::CreateQueue(Client& client, const v1::CreateQueueRequest& request,
                           Responder& respond, bool may_repeat) {
  const Device& device = *TRY(devices_.Find(request.device()));
  Charge descriptors = TRY(client.tenant().TakeDescriptors(3));
  Attachments fds;
  fds.push_back(Share(TRY(posix::CreateProtocolMemory("acceld-ring", sizeof(shm::RingLayout)))));
  fds.push_back(Share(TRY(shm::Doorbell::Create())));
  fds.push_back(Share(TRY(shm::Doorbell::Create())));
  posix::Mapping header = TRY(posix::Mapping::Create(fds[0]->get(), sizeof(shm::RingHeader), true));
  const std::shared_ptr<Worker> worker = TRY(workers_.For(client.worker_key()));
  const Handle handle = TRY(client.AddQueue(worker, std::move(header), std::move(descriptors)));

  v1::ToWorker message;
  message.set_client(Raw(client.id()));
  message.mutable_open_queue()->set_handle(Raw(handle));
  message.mutable_open_queue()->set_device(Raw(device.index()));
  message.mutable_open_queue()->set_kernel_timeout_ns(KernelTimeoutOf(client).count());
  message.mutable_open_queue()->set_pid(client.pid());
  worker->Call(message, fds, worker->PatienceFor(0),
               [this, client = client.shared_from_this(), request, may_repeat, handle, fds, &device,
                serial = worker->serial(),
                respond = std::move(respond)](const Worker::Answer& answer) mutable {
                 client->Settle(handle, answer.status.ok());
                 if (!answer.status.ok()) {
                   return respond.Refuse(
                       may_repeat && answer.worth_repeating && !client->ended()
                           ? CreateQueue(*client, request, respond, false)
                           : answer.status.In(Cat("cannot create a queue on ", device.id())));
                 }
                 v1::Reply reply;
                 reply.mutable_object()->set_handle(Raw(handle));
                 reply.mutable_object()->set_kind(v1::KIND_QUEUE);
                 reply.mutable_object()->set_device(device.id());
                 reply.mutable_object()->set_worker(serial);
                 respond.Send(reply, std::move(fds));
               });
  return {};
}

Status Broker::CreateTimeline(Client& client, const v1::CreateTimelineRequest& request,
                              Responder& respond) {
  Hold hold(std::make_shared<Timeline>(loop_, request.initial_value()), {.write = true});
  return Give(client, std::move(hold), v1::KIND_TIMELINE, respond);
}

}  // namespace acceld::broker
