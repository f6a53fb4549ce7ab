/* The sandbox's end of the protocol in docs/agent-protocol.md, over whatever link it is given. */
#pragma once
#include "channel.h"

typedef struct {
  Link link;
  int child_signals;
  Channel *channels;
  size_t channel_count;
  /* The host has sent SHUTDOWN. */
  bool shutting_down;
  /* Nobody may be there to read for a long time, so terminals run on without waiting for a reader. */
  bool unattended;
} Agent;

void agent_prepare(Agent *agent, int port);

/* Waits for work, up to a time or for ever (-1), and does it. Returns whether `other`, which may be -1, is readable. */
bool agent_take_turn(Agent *agent, int other, int timeout_ms);

/* Kills commands, abandons file operations and sockets, and detaches terminals. */
void agent_leave_channels(Agent *agent);

/* The same, and hangs the terminals up. */
void agent_close_channels(Agent *agent);
