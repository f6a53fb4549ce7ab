/* A channel pumps three streams between the link and a process, a file job or a socket, within their credit. */
#pragma once
#include <netinet/in.h>
#include <poll.h>
#include <sys/types.h>

#include "job.h"
#include "link.h"

#define STREAM_COUNT 3
#define INPUT 0

typedef enum { COMMAND, TERMINAL, FILE_JOB, LISTENER, DIALING, ACCEPTING, CONNECTION } ChannelKind;

typedef struct Channel {
  struct Channel *next;
  ChannelKind kind;
  /* LINK_CHANNEL while a terminal is detached. */
  uint32_t number;
  /* Non-blocking, and -1 once the stream has ended. */
  int fds[STREAM_COUNT];
  /* For an output, what we may still send. For the input, what we have consumed and not yet returned. */
  uint32_t credit[STREAM_COUNT];
  Buffer input;
  bool input_ended;
  /* Its streams in this turn's poll. NULL if it is newer than that. */
  const struct pollfd *polled;

  pid_t pid;
  bool exited, exit_sent;
  int wait_status;
  /* From then on, its number may be a stranger's. */
  bool group_gone;

  char *terminal_id;
  /* Held so that the PTY does not hang up while its program has merely closed its descriptors. */
  int terminal_slave;
  size_t bytes_after_exit;
  /* What a terminal printed while nobody was there. */
  Buffer backlog;
  bool fills_backlog;

  Job *job;

  struct in_addr address;
  uint16_t port;
  /* The socket of a channel that is not, or not yet, a connection. */
  int pending_socket;
  bool reset, tried_ipv6;
} Channel;

Channel *channel_new(ChannelKind kind, const int fds[STREAM_COUNT]);
/* Binds it to a number, with `window` bytes of credit on each output. */
void channel_open(Channel *channel, uint32_t number, uint32_t window);
/* Tells the host how much input fits, after an ATTACH. */
void channel_grant_room(Channel *channel, Link *link);
/* Hangs up a terminal, cancels a job, and lets a command run on without its pipes. */
void channel_free(Channel *channel);

/* Handles DATA, END and CREDIT. */
void channel_receive(Channel *channel, Frame *frame);
/* Says what it waits for. Returns true if it has work that no descriptor will signal. */
bool channel_prepare_poll(Channel *channel, struct pollfd polled[STREAM_COUNT], bool unattended);
/* Moves what can be moved. Returns true once it has sent its CLOSE. */
bool channel_pump(Channel *channel, Link *link);
