#include "wire.h"

#include <stdlib.h>
#include <string.h>

#include "support.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied as they lie in memory");

uint8_t *buffer_reserve(Buffer *buffer, size_t size) {
  if (buffer->end + size > buffer->capacity) {
    size_t held = buffer_size(buffer);
    if (held > 0) memmove(buffer->memory, buffer_front(buffer), held);
    buffer->start = 0;
    buffer->end = held;
    /* Keeping half of it spare makes these moves rare. */
    if (2 * (held + size) > buffer->capacity) {
      buffer->capacity = 2 * (held + size);
      buffer->memory = reallocate(buffer->memory, buffer->capacity);
    }
  }
  return buffer->memory + buffer->end;
}

void buffer_drop(Buffer *buffer, size_t size) {
  buffer->start += size;
  if (buffer->start == buffer->end) buffer->start = buffer->end = 0;
}

void buffer_free(Buffer *buffer) {
  free(buffer->memory);
  *buffer = (Buffer){0};
}

void put_bytes(Buffer *buffer, const void *bytes, size_t size) {
  if (size == 0) return;
  memcpy(buffer_reserve(buffer, size), bytes, size);
  buffer->end += size;
}

void put_u8(Buffer *buffer, uint8_t value) {
  put_bytes(buffer, &value, sizeof value);
}

void put_u32(Buffer *buffer, uint32_t value) {
  put_bytes(buffer, &value, sizeof value);
}

void put_u64(Buffer *buffer, uint64_t value) {
  put_bytes(buffer, &value, sizeof value);
}

void put_string(Buffer *buffer, const char *text) {
  size_t size = strlen(text);
  put_u32(buffer, size);
  put_bytes(buffer, text, size);
}

bool reader_has(Reader *reader, size_t size) {
  while (!reader->broken && buffer_size(&reader->bytes) < size) {
    reader->broken = !reader->refill || !reader->refill(reader);
  }
  return !reader->broken;
}

const uint8_t *take_bytes(Reader *reader, size_t size) {
  if (!reader_has(reader, size)) return NULL;
  const uint8_t *bytes = buffer_front(&reader->bytes);
  buffer_drop(&reader->bytes, size);
  return bytes;
}

static uint64_t take_number(Reader *reader, size_t size) {
  uint64_t value = 0;
  const uint8_t *bytes = take_bytes(reader, size);
  if (bytes) memcpy(&value, bytes, size);
  return value;
}

uint8_t take_u8(Reader *reader) {
  return take_number(reader, 1);
}

uint16_t take_u16(Reader *reader) {
  return take_number(reader, 2);
}

uint32_t take_u32(Reader *reader) {
  return take_number(reader, 4);
}

uint64_t take_u64(Reader *reader) {
  return take_number(reader, 8);
}

char *take_string(Reader *reader) {
  uint32_t size = take_u32(reader);
  const uint8_t *bytes = take_bytes(reader, size);
  if (!bytes) return copy_string("");
  return memcpy(allocate(size + 1), bytes, size);
}

char **take_list(Reader *reader) {
  uint32_t count = take_u32(reader);
  /* Each string takes at least its length, so a wrong count fails here and not in the allocator. */
  if (count > UINT32_MAX / 8 || !reader_has(reader, count * sizeof(uint32_t))) {
    reader->broken = true;
    count = 0;
  }
  char **list = allocate((count + 1) * sizeof *list);
  for (uint32_t i = 0; i < count; i++) list[i] = take_string(reader);
  return list;
}

void free_list(char **list) {
  for (char **item = list; *item; item++) free(*item);
  free(list);
}
