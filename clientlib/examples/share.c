/* The C interface in one page: fill a buffer through a queue, publish it, and read it back by name
 * as another process would. Needs a running daemon. */
#include <acceld/acceld.h>
#include <stdio.h>
#include <stdlib.h>

static void check(acceld_code code) {
  if (code == ACCELD_OK) return;
  fprintf(stderr, "%s: %s\n", acceld_code_name(code), acceld_last_error());
  exit(1);
}

int main(void) {
  acceld_client* writer;
  acceld_buffer* buffer;
  acceld_queue* queue;
  check(acceld_connect(NULL, &writer));
  check(acceld_client_allocate(writer, "host:0", 1 << 20, &buffer));
  check(acceld_client_queue(writer, "host:0", &queue));
  check(acceld_queue_fill(queue, acceld_buffer_view(buffer), 42));
  check(acceld_buffer_publish(buffer, "answer", ACCELD_REPLACE, ACCELD_FOREVER));
  acceld_queue_close(queue);
  acceld_buffer_close(buffer);
  acceld_client_close(writer);

  acceld_client* reader;
  unsigned char byte;
  check(acceld_connect(NULL, &reader));
  check(acceld_client_open_name(reader, "answer", 0, &buffer, NULL));
  check(acceld_view_read(acceld_buffer_view(buffer), 1000, &byte, 1));
  printf("byte 1000 is %d\n", byte);
  acceld_buffer_close(buffer);
  check(acceld_client_remove_name(reader, "answer"));
  acceld_client_close(reader);
  return 0;
}
