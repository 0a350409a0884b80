// The C interface: buffers, views and mappings.
#include "clientlib/src/abi/abi.h"

namespace acceld::client {
namespace {

// Where `size` bytes from `offset` in the view lie in its buffer, once the caller may touch them.
Result<uint64_t> Locate(const acceld_view& view, uint64_t offset, uint64_t size) {
  TRY(CheckRange(view.offset, view.size, view.buffer->size()));
  TRY(CheckRange(offset, size, view.size));
  if (Pool* pool = view.buffer->pool()) TRY(pool->AwaitForClient(view, kForever));
  return view.offset + offset;
}

}  // namespace

extern "C" {

acceld_code acceld_client_allocate(acceld_client* client, const char* device, uint64_t size,
                                   acceld_buffer** buffer) {
  return Guarded(
      [&]() -> Status {
        *buffer = HandOut(TRY(Allocate(*client->client, device, size)));
        return {};
      },
      client, device, buffer);
}

void acceld_buffer_close(acceld_buffer* buffer) {
  if (buffer == nullptr || buffer->connection().forked()) return;
  buffer->listing = nullptr;
  const std::shared_ptr<acceld_buffer> share = std::move(buffer->self);
}

uint64_t acceld_buffer_size(const acceld_buffer* buffer) { return buffer ? buffer->size() : 0; }

uint64_t acceld_buffer_id(const acceld_buffer* buffer) { return buffer ? Raw(buffer->id()) : 0; }

const char* acceld_buffer_device(const acceld_buffer* buffer) {
  return buffer ? buffer->device().c_str() : "";
}

int acceld_buffer_writable(const acceld_buffer* buffer) { return buffer && buffer->writable(); }

acceld_code acceld_buffer_export(acceld_buffer* buffer, uint32_t flags, acceld_token* token) {
  return Guarded(
      [&]() -> Status {
        TRY(CheckFlags(flags, ACCELD_WRITABLE | ACCELD_MAPPABLE));
        return buffer->Export(flags, *token);
      },
      buffer, token);
}

acceld_code acceld_buffer_publish(acceld_buffer* buffer, const char* name, uint32_t flags,
                                  int64_t timeout_ns) {
  return Guarded(
      [&]() -> Status {
        TRY(CheckFlags(flags, ACCELD_WRITABLE | ACCELD_REPLACE));
        return buffer->Publish(name, flags, Duration(timeout_ns));
      },
      buffer, name);
}

acceld_view acceld_buffer_view(acceld_buffer* buffer) {
  return {buffer, 0, acceld_buffer_size(buffer), 0};
}

acceld_code acceld_view_slice(acceld_view view, uint64_t offset, uint64_t size,
                              acceld_view* slice) {
  return Guarded(
      [&]() -> Status {
        if (view.buffer == nullptr && !SlotOf(view)) return NullArgument();
        TRY(CheckRange(view.offset, view.size, UINT64_MAX));
        TRY(CheckRange(offset, size, view.size));
        *slice = {view.buffer, view.offset + offset, size, view.block};
        return {};
      },
      slice);
}

acceld_code acceld_view_write(acceld_view view, uint64_t offset, const void* data, size_t size) {
  return Guarded(
      [&]() -> Status { return view.buffer->Write(TRY(Locate(view, offset, size)), data, size); },
      view.buffer, ArrayOf(data, size));
}

acceld_code acceld_view_read(acceld_view view, uint64_t offset, void* data, size_t size) {
  return Guarded(
      [&]() -> Status { return view.buffer->Read(TRY(Locate(view, offset, size)), data, size); },
      view.buffer, ArrayOf(data, size));
}

acceld_code acceld_view_wait(acceld_view view, int64_t timeout_ns) {
  return Guarded(
      [&]() -> Status {
        Pool* pool = view.buffer->pool();
        return pool != nullptr ? pool->AwaitForClient(view, Duration(timeout_ns))
                               : view.buffer->connection().CheckUsable();
      },
      view.buffer);
}

acceld_code acceld_view_map(acceld_view view, acceld_mapping** mapping) {
  return acceld_view_map_in(view, nullptr, mapping);
}

acceld_code acceld_view_map_in(acceld_view view, void* context, acceld_mapping** mapping) {
  return Guarded(
      [&]() -> Status {
        Mapping mapped = TRY(view.buffer->Map(TRY(Locate(view, 0, view.size)), view.size, context));
        auto listing = view.buffer->client().pointers().Add(mapped.data, view);
        *mapping = new acceld_mapping{std::move(mapped), view.buffer->shared_from_this(),
                                      std::move(listing)};
        return {};
      },
      view.buffer, mapping);
}

void acceld_mapping_close(acceld_mapping* mapping) { Close(mapping); }

void* acceld_mapping_data(const acceld_mapping* mapping) {
  return mapping ? mapping->data : nullptr;
}

uint64_t acceld_mapping_size(const acceld_mapping* mapping) { return mapping ? mapping->size : 0; }

int acceld_mapping_writable(const acceld_mapping* mapping) { return mapping && mapping->writable; }

int acceld_mapping_ordinal(const acceld_mapping* mapping) {
  return mapping && mapping->on_device ? mapping->on_device->ordinal() : -1;
}

}  // extern "C"
}  // namespace acceld::client
