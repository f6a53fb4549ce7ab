/* Starting commands and terminals. */
#pragma once
#include "channel.h"

/* Answers a SPAWN frame. Returns the new channel, or NULL if it has been closed again. */
Channel *process_spawn(Frame *frame, Link *link);
void process_send_started(const Channel *channel, Link *link);
/* Applies a RESIZE frame's payload. */
void process_resize(const Channel *channel, Reader *payload);
void process_signal(const Channel *channel, int number);
