/* Frames to and from the host. Only the main thread uses these. See docs/agent-protocol.md. */
#pragma once
#include "wire.h"

#define PROTOCOL_VERSION 1
#define PROTOCOL_REVISION 2
#define LINK_CHANNEL 0

typedef enum {
  FRAME_HELLO = 1,
  FRAME_READY,
  FRAME_GOODBYE,
  FRAME_SHUTDOWN,
  FRAME_CLOSE,
  FRAME_CANCEL,
  FRAME_DATA,
  FRAME_END,
  FRAME_CREDIT,
  FRAME_STARTED,
  FRAME_EXIT,
  FRAME_RESIZE,
  FRAME_SIGNAL,
  FRAME_OPENED,
  FRAME_DRAINED,
  FIRST_OPENING_FRAME = 32,
  FRAME_SPAWN = FIRST_OPENING_FRAME,
  FRAME_ATTACH,
  FRAME_SCAN,
  FRAME_STAT,
  FRAME_READ,
  FRAME_APPLY,
  FRAME_FLUSH,
  FRAME_WATCH,
  FRAME_DIAL,
  FRAME_LISTEN,
  FRAME_ACCEPT,
  FRAME_DATAGRAMS,
} FrameType;

typedef enum { STATUS_DONE, STATUS_FAILED, STATUS_NOT_FOUND, STATUS_DAMAGED, STATUS_UNSUPPORTED } Status;

typedef struct {
  uint32_t channel;
  FrameType type;
  Reader payload;
} Frame;

typedef struct {
  /* Non-blocking, or -1 while there is no link. */
  int port;
  /* The port has ended or failed. */
  bool lost;
  /* When the host last sent anything. Not kept in a machine, where the clock is slow to read. */
  int64_t heard_ms;
  Buffer received, unsent;
  /* Where in `unsent` the frame that is being written begins. */
  size_t frame_offset;
} Link;

/* Closes the port, drops what was under way, and goes on with another port. */
void link_reset(Link *link, int port);

/* Takes in what the port has, without waiting. */
void link_receive(Link *link);
/* Returns false if no whole frame has arrived. The payload is valid until the next `link_receive`. */
bool link_next_frame(Link *link, Frame *frame);

/* Starts a frame. Put its payload in the buffer that is returned, then finish or abandon it. */
Buffer *link_begin(Link *link, uint32_t channel, FrameType type);
void link_finish(Link *link);
void link_abandon(Link *link);
void link_send_empty(Link *link, uint32_t channel, FrameType type);
void link_send_close(Link *link, uint32_t channel, Status status, const char *message);

/* Writes out as much as the port takes, without waiting. Credit bounds what is left. */
void link_flush(Link *link);
