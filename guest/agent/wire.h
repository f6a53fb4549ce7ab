/* The numbers and strings that frames and records are made of. See docs/agent-protocol.md. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A queue of bytes. All zeros is an empty one. */
typedef struct {
  uint8_t *memory;
  size_t start, end, capacity;
} Buffer;

static inline size_t buffer_size(const Buffer *buffer) {
  return buffer->end - buffer->start;
}

static inline uint8_t *buffer_front(const Buffer *buffer) {
  return buffer->memory + buffer->start;
}

/* Makes room at the back, without counting it: add what was filled to `end`. */
uint8_t *buffer_reserve(Buffer *buffer, size_t size);
void buffer_drop(Buffer *buffer, size_t size);
void buffer_free(Buffer *buffer);

void put_bytes(Buffer *buffer, const void *bytes, size_t size);
void put_u8(Buffer *buffer, uint8_t value);
void put_u32(Buffer *buffer, uint32_t value);
void put_u64(Buffer *buffer, uint64_t value);
void put_string(Buffer *buffer, const char *text);

/* Takes values off a buffer. Once the bytes run out it is `broken`, and yields zeros and empty strings. */
typedef struct Reader {
  Buffer bytes;
  bool broken;
  /* Adds to `bytes`, or returns false at their end. NULL if they are all there already. */
  bool (*refill)(struct Reader *);
} Reader;

/* Waits until this many bytes are there, and returns whether they are. */
bool reader_has(Reader *reader, size_t size);
/* The bytes are valid until the reader's next use. NULL if it is broken. */
const uint8_t *take_bytes(Reader *reader, size_t size);
uint8_t take_u8(Reader *reader);
uint16_t take_u16(Reader *reader);
uint32_t take_u32(Reader *reader);
uint64_t take_u64(Reader *reader);
/* The caller frees these. A list ends with NULL. */
char *take_string(Reader *reader);
char **take_list(Reader *reader);
void free_list(char **list);
