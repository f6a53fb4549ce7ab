#include "agent.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "entry.h"
#include "files.h"
#include "process.h"
#include "site.h"
#include "socket.h"
#include "support.h"

#define SEED_SIZE 32
#define RESERVED_SIZE 9
/* Each takes three places in a poll, which fails with more than a process may have descriptors: 1,024. */
#define MAX_CHANNELS 300

/* Over a network, a window is all that one round trip carries. */
#define EXTRA_APPLY_WINDOW (1024 * 1024)

enum { POLL_PORT, POLL_CHILDREN, POLL_OTHER, POLL_CHANNELS };

static void add_channel(Agent *agent, Channel *channel) {
  if (!channel) return;
  agent->channel_count++;
  channel->next = agent->channels;
  agent->channels = channel;
}

static void remove_channel(Agent *agent, Channel *channel) {
  Channel **place = &agent->channels;
  while (*place != channel) place = &(*place)->next;
  *place = channel->next;
  agent->channel_count--;
  channel_free(channel);
}

void agent_leave_channels(Agent *agent) {
  for (Channel *channel = agent->channels, *next; channel; channel = next) {
    next = channel->next;
    if (channel->kind == TERMINAL) {
      channel->number = LINK_CHANNEL;
    } else {
      process_signal(channel, SIGKILL);
      remove_channel(agent, channel);
    }
  }
}

void agent_close_channels(Agent *agent) {
  agent_leave_channels(agent);
  while (agent->channels) remove_channel(agent, agent->channels);
}

static void greet(Agent *agent, Reader *fields) {
  /* The last host may have gone without a goodbye. */
  agent_leave_channels(agent);
  if (take_u32(fields) != PROTOCOL_VERSION) {
    link_send_close(&agent->link, LINK_CHANNEL, STATUS_UNSUPPORTED,
                    "This sandbox's agent was made for another version of Sandpiper.");
    return;
  }
  Hello hello = {.time_ms = take_u64(fields), .seed_size = SEED_SIZE};
  hello.seed = take_bytes(fields, SEED_SIZE);
  take_bytes(fields, RESERVED_SIZE);
  char *hostname = take_string(fields);
  hello.hostname = hostname;
  if (fields->broken) die("the host's greeting is cut short");
  entry_send_details(buffer_size(&fields->bytes) > 0 && take_u32(fields) > 0);

  const char *failure = site_greet(&hello);
  free(hostname);
  if (failure) {
    link_send_close(&agent->link, LINK_CHANNEL, STATUS_DAMAGED, failure);
    return;
  }

  const bool posix = true;
  size_t words = 0;
  while (SITE_SHELL[words]) words++;
  Buffer *ready = link_begin(&agent->link, LINK_CHANNEL, FRAME_READY);
  put_u32(ready, PROTOCOL_VERSION);
  put_u8(ready, posix);
  put_string(ready, workspace_path());
  put_u32(ready, words);
  for (size_t i = 0; i < words; i++) put_string(ready, SITE_SHELL[i]);
  if (entry_sends_details()) put_u32(ready, PROTOCOL_REVISION);
  link_finish(&agent->link);
}

static void attach(Agent *agent, Frame *frame) {
  uint32_t window = take_u32(&frame->payload);
  char *id = take_string(&frame->payload);
  Channel *channel = agent->channels;
  while (channel && (channel->number != LINK_CHANNEL || strcmp(channel->terminal_id, id) != 0)) {
    channel = channel->next;
  }
  free(id);
  if (!channel) {
    link_send_close(&agent->link, frame->channel, STATUS_NOT_FOUND, "That terminal no longer exists.");
    return;
  }
  channel_open(channel, frame->channel, window);
  process_send_started(channel, &agent->link);
  channel_grant_room(channel, &agent->link);
}

static void start_job(Agent *agent, Frame *frame, void (*serve)(Job *)) {
  int fds[STREAM_COUNT] = {-1, -1, -1};
  Job *job = job_start(serve, &fds[INPUT], &fds[STDOUT_FILENO]);
  if (!job) {
    char message[128];
    snprintf(message, sizeof message, "The sandbox cannot reach its files just now (%m).");
    link_send_close(&agent->link, frame->channel, STATUS_FAILED, message);
    return;
  }
  Channel *channel = channel_new(FILE_JOB, fds);
  channel->job = job;
  channel_open(channel, frame->channel, take_u32(&frame->payload));
  if (frame->type == FRAME_APPLY && !OWNS_MACHINE) channel->credit[INPUT] = EXTRA_APPLY_WINDOW;
  add_channel(agent, channel);
}

static void open_channel(Agent *agent, Frame *frame) {
  static void (*const jobs[])(Job *) = {
      [FRAME_SCAN] = serve_scan,   [FRAME_STAT] = serve_stat,   [FRAME_READ] = serve_read,
      [FRAME_APPLY] = serve_apply, [FRAME_FLUSH] = serve_flush, [FRAME_WATCH] = serve_watch,
      [FRAME_DATAGRAMS] = serve_datagrams,
  };
  if (frame->type == FRAME_ATTACH) {
    attach(agent, frame);
  } else if (agent->channel_count >= MAX_CHANNELS) {
    link_send_close(&agent->link, frame->channel, STATUS_FAILED,
                    "The sandbox has too many commands and connections open. End some, then try again.");
  } else if (frame->type == FRAME_SPAWN) {
    add_channel(agent, process_spawn(frame, &agent->link));
  } else if (frame->type == FRAME_DIAL) {
    add_channel(agent, socket_dial(frame, &agent->link));
  } else if (frame->type == FRAME_LISTEN) {
    add_channel(agent, socket_listen(frame, &agent->link));
  } else if (frame->type == FRAME_ACCEPT) {
    add_channel(agent, socket_accept(frame, &agent->link, agent->channels));
  } else if (frame->type < COUNT(jobs)) {
    start_job(agent, frame, jobs[frame->type]);
  } else {
    link_send_close(&agent->link, frame->channel, STATUS_UNSUPPORTED,
                    "This sandbox's agent is too old for that. Boot a new sandbox.");
  }
}

static void handle_link_frame(Agent *agent, Frame *frame) {
  if (frame->type == FRAME_HELLO) {
    greet(agent, &frame->payload);
  } else if (frame->type == FRAME_GOODBYE) {
    agent_leave_channels(agent);
    link_send_close(&agent->link, LINK_CHANNEL, STATUS_DONE, "");
  } else if (frame->type == FRAME_SHUTDOWN) {
    agent_leave_channels(agent);
    agent->shutting_down = true;
  }
}

static void handle_channel_frame(Agent *agent, Frame *frame) {
  Channel *channel = agent->channels;
  while (channel && channel->number != frame->channel) channel = channel->next;
  if (!channel) return;

  if (frame->type == FRAME_CANCEL) {
    link_send_close(&agent->link, channel->number, STATUS_DONE, "");
    remove_channel(agent, channel);
  } else if (frame->type == FRAME_RESIZE) {
    process_resize(channel, &frame->payload);
  } else if (frame->type == FRAME_SIGNAL) {
    process_signal(channel, take_u8(&frame->payload));
  } else if (frame->type == FRAME_DATA || frame->type == FRAME_END || frame->type == FRAME_CREDIT) {
    channel_receive(channel, frame);
  }
}

static void handle_frames(Agent *agent) {
  link_receive(&agent->link);
  for (Frame frame; link_next_frame(&agent->link, &frame);) {
    if (frame.channel == LINK_CHANNEL) handle_link_frame(agent, &frame);
    else if (frame.type >= FIRST_OPENING_FRAME) open_channel(agent, &frame);
    else handle_channel_frame(agent, &frame);
  }
}

/* Orphans come to the first process, so this reaps children that no channel knows too. */
static void reap_children(Agent *agent) {
  struct signalfd_siginfo pending;
  if (read(agent->child_signals, &pending, sizeof pending) < 0) return;
  int status;
  for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
    for (Channel *channel = agent->channels; channel; channel = channel->next) {
      if (channel->pid != pid || channel->exited) continue;
      channel->exited = true;
      channel->wait_status = status;
    }
  }
}

bool agent_take_turn(Agent *agent, int other, int timeout_ms) {
  size_t count = POLL_CHANNELS + agent->channel_count * STREAM_COUNT;
  struct pollfd polled[count];
  short sending = buffer_size(&agent->link.unsent) > 0 ? POLLOUT : 0;
  polled[POLL_PORT] = (struct pollfd){.fd = agent->link.port, .events = POLLIN | sending};
  polled[POLL_CHILDREN] = (struct pollfd){.fd = agent->child_signals, .events = POLLIN};
  polled[POLL_OTHER] = (struct pollfd){.fd = other, .events = POLLIN};
  struct pollfd *streams = polled + POLL_CHANNELS;
  bool busy = false;
  for (Channel *channel = agent->channels; channel; channel = channel->next, streams += STREAM_COUNT) {
    busy |= channel_prepare_poll(channel, streams, agent->unattended);
  }
  if (poll(polled, count, busy ? 0 : timeout_ms) < 0 && errno != EINTR && errno != ENOMEM) die("cannot poll: %m");

  if (polled[POLL_CHILDREN].revents) reap_children(agent);
  if (polled[POLL_PORT].revents & ~POLLOUT) handle_frames(agent);
  for (Channel *channel = agent->channels, *next; channel; channel = next) {
    next = channel->next;
    if (channel_pump(channel, &agent->link)) remove_channel(agent, channel);
  }
  link_flush(&agent->link);
  return polled[POLL_OTHER].revents != 0;
}

void agent_prepare(Agent *agent, int port) {
  *agent = (Agent){.link = {.port = port}};
  signal(SIGPIPE, SIG_IGN);
  /* The kernel sends this to the holder of a lease who is in somebody's way. */
  signal(SIGIO, SIG_IGN);
  sigset_t children;
  sigemptyset(&children);
  sigaddset(&children, SIGCHLD);
  sigprocmask(SIG_BLOCK, &children, NULL);
  agent->child_signals = signalfd(-1, &children, SFD_NONBLOCK | SFD_CLOEXEC);
  if (agent->child_signals < 0) die("cannot wait for processes: %m");
}
