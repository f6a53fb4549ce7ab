#include "link.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "site.h"
#include "support.h"

#define HEADER_SIZE 9
#define MAX_PAYLOAD (1024 * 1024)
/* A machine's port yields a page at a time. */
#define PORT_CHUNK (OWNS_MACHINE ? 4096 : 65536)
/* More saves trips through the main loop; less lets output take its turn sooner. */
#define CHUNKS_PER_TURN 16

void link_reset(Link *link, int port) {
  close_once(&link->port);
  buffer_free(&link->received);
  buffer_free(&link->unsent);
  *link = (Link){.port = port, .heard_ms = monotonic_ms()};
}

void link_receive(Link *link) {
  if (!OWNS_MACHINE) link->heard_ms = monotonic_ms();
  for (int i = 0; i < CHUNKS_PER_TURN; i++) {
    ssize_t size = read(link->port, buffer_reserve(&link->received, PORT_CHUNK), PORT_CHUNK);
    if (size < 0 && errno == EAGAIN) return;
    if (size > 0) link->received.end += size;
    else link->lost = true;
    if (size < PORT_CHUNK) return;
  }
}

bool link_next_frame(Link *link, Frame *frame) {
  Reader reader = {.bytes = link->received};
  uint32_t size = take_u32(&reader);
  frame->channel = take_u32(&reader);
  frame->type = take_u8(&reader);
  if (size > MAX_PAYLOAD) die("the host sent a frame of %u bytes", size);
  if (!reader_has(&reader, size)) return false;

  frame->payload = (Reader){.bytes = {.memory = buffer_front(&link->received) + HEADER_SIZE, .end = size}};
  buffer_drop(&link->received, HEADER_SIZE + size);
  return true;
}

Buffer *link_begin(Link *link, uint32_t channel, FrameType type) {
  link->frame_offset = buffer_size(&link->unsent);
  put_u32(&link->unsent, 0);
  put_u32(&link->unsent, channel);
  put_u8(&link->unsent, type);
  return &link->unsent;
}

void link_finish(Link *link) {
  uint32_t size = buffer_size(&link->unsent) - link->frame_offset - HEADER_SIZE;
  memcpy(buffer_front(&link->unsent) + link->frame_offset, &size, sizeof size);
}

void link_abandon(Link *link) {
  link->unsent.end = link->unsent.start + link->frame_offset;
}

void link_send_empty(Link *link, uint32_t channel, FrameType type) {
  link_begin(link, channel, type);
  link_finish(link);
}

void link_send_close(Link *link, uint32_t channel, Status status, const char *message) {
  Buffer *payload = link_begin(link, channel, FRAME_CLOSE);
  put_u8(payload, status);
  put_string(payload, message);
  link_finish(link);
}

void link_flush(Link *link) {
  while (!link->lost && buffer_size(&link->unsent) > 0) {
    ssize_t written = write(link->port, buffer_front(&link->unsent), buffer_size(&link->unsent));
    if (written >= 0) buffer_drop(&link->unsent, written);
    else if (errno == EAGAIN || errno == ENOMEM) return;
    else link->lost = true;
  }
}
