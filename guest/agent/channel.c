#include "channel.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "socket.h"
#include "support.h"

#define MAX_DATA 32768
#define INPUT_WINDOW 65536
/* Returning credit in lumps spares a frame for each keystroke. */
#define CREDIT_LUMP (INPUT_WINDOW / 4)
/* More than a PTY can hold. It ends the output although a background job goes on writing. */
#define MAX_BYTES_AFTER_EXIT (128 * 1024)
#define MAX_BACKLOG (1024 * 1024)
#define BACKLOG_CUT "\r\n[Earlier output was dropped while nobody was connected.]\r\n"

Channel *channel_new(ChannelKind kind, const int fds[STREAM_COUNT]) {
  Channel *channel = allocate(sizeof *channel);
  channel->kind = kind;
  channel->terminal_slave = channel->pending_socket = -1;
  for (int stream = 0; stream < STREAM_COUNT; stream++) {
    channel->fds[stream] = fds[stream];
    if (fds[stream] >= 0) fcntl(fds[stream], F_SETFL, O_NONBLOCK);
  }
  return channel;
}

void channel_open(Channel *channel, uint32_t number, uint32_t window) {
  channel->number = number;
  channel->exit_sent = false;
  for (int stream = 0; stream < STREAM_COUNT; stream++) channel->credit[stream] = stream == INPUT ? 0 : window;
}

static void return_credit(Channel *channel, Link *link) {
  Buffer *payload = link_begin(link, channel->number, FRAME_CREDIT);
  put_u8(payload, INPUT);
  put_u32(payload, channel->credit[INPUT]);
  link_finish(link);
  channel->credit[INPUT] = 0;
}

void channel_grant_room(Channel *channel, Link *link) {
  channel->credit[INPUT] = INPUT_WINDOW - buffer_size(&channel->input);
  if (channel->credit[INPUT] > 0) return_credit(channel, link);
}

void channel_free(Channel *channel) {
  if (channel->job) job_cancel(channel->job);
  for (int stream = 0; stream < STREAM_COUNT; stream++) close_once(&channel->fds[stream]);
  close_once(&channel->terminal_slave);
  close_once(&channel->pending_socket);
  buffer_free(&channel->input);
  buffer_free(&channel->backlog);
  free(channel->terminal_id);
  free(channel);
}

void channel_receive(Channel *channel, Frame *frame) {
  uint8_t stream = take_u8(&frame->payload);
  if (frame->type == FRAME_CREDIT) {
    if (stream != INPUT && stream < STREAM_COUNT) channel->credit[stream] += take_u32(&frame->payload);
  } else if (frame->type == FRAME_END) {
    channel->input_ended = true;
  } else {
    put_bytes(&channel->input, buffer_front(&frame->payload.bytes), buffer_size(&frame->payload.bytes));
  }
}

static bool may_send(const Channel *channel, int stream) {
  return channel->number != LINK_CHANNEL && channel->fds[stream] >= 0 && channel->credit[stream] > 0;
}

/* A PTY does not signal its end, so what is left in it is read until there is no more. */
static bool is_draining(const Channel *channel) {
  return channel->kind == TERMINAL && channel->exited;
}

/* Output that no descriptor will signal. */
static bool has_quiet_output(const Channel *channel) {
  return is_draining(channel) || buffer_size(&channel->backlog) > 0;
}

bool channel_prepare_poll(Channel *channel, struct pollfd polled[STREAM_COUNT], bool unattended) {
  channel->polled = polled;
  channel->fills_backlog = unattended && channel->kind == TERMINAL && !channel->exited && !may_send(channel, STDOUT_FILENO);
  for (int stream = 0; stream < STREAM_COUNT; stream++) {
    bool wanted = stream == INPUT ? buffer_size(&channel->input) > 0 : may_send(channel, stream) || channel->fills_backlog;
    polled[stream] = (struct pollfd){
        .fd = wanted ? channel->fds[stream] : -1,
        .events = stream == INPUT ? POLLOUT : POLLIN,
    };
  }
  if (channel->kind == DIALING || channel->kind == ACCEPTING) {
    polled[INPUT] = (struct pollfd){.fd = channel->pending_socket, .events = channel->kind == DIALING ? POLLOUT : POLLIN};
  }
  return has_quiet_output(channel) && may_send(channel, STDOUT_FILENO);
}

static void fill_backlog(Channel *channel) {
  Buffer *backlog = &channel->backlog;
  ssize_t size = read(channel->fds[STDOUT_FILENO], buffer_reserve(backlog, MAX_DATA), MAX_DATA);
  if (size > 0) backlog->end += size;
  if (buffer_size(backlog) <= MAX_BACKLOG) return;
  buffer_drop(backlog, buffer_size(backlog) - MAX_BACKLOG);
  memcpy(buffer_front(backlog), BACKLOG_CUT, strlen(BACKLOG_CUT));
}

static void send_backlog(Channel *channel, Link *link) {
  size_t size = MIN(MIN(channel->credit[STDOUT_FILENO], MAX_DATA), buffer_size(&channel->backlog));
  Buffer *payload = link_begin(link, channel->number, FRAME_DATA);
  put_u8(payload, STDOUT_FILENO);
  put_bytes(payload, buffer_front(&channel->backlog), size);
  link_finish(link);
  channel->credit[STDOUT_FILENO] -= size;
  buffer_drop(&channel->backlog, size);
  if (buffer_size(&channel->backlog) == 0) buffer_free(&channel->backlog);
}

static void pump_input(Channel *channel, Link *link) {
  if (is_draining(channel)) close_once(&channel->fds[INPUT]);
  ssize_t consumed = buffer_size(&channel->input);
  if (consumed > 0 && channel->fds[INPUT] >= 0) {
    ssize_t written = write(channel->fds[INPUT], buffer_front(&channel->input), consumed);
    if (written < 0 && errno == EAGAIN) return;
    if (written >= 0) {
      consumed = written;
    } else {
      channel->reset = channel->kind == CONNECTION;
      close_once(&channel->fds[INPUT]);
    }
  }
  buffer_drop(&channel->input, consumed);
  channel->credit[INPUT] += consumed;
  if (!channel->input_ended || buffer_size(&channel->input) > 0 || channel->fds[INPUT] < 0) return;

  if (channel->kind == CONNECTION) {
    shutdown(channel->fds[INPUT], SHUT_WR);
    link_send_empty(link, channel->number, FRAME_DRAINED);
  }
  close_once(&channel->fds[INPUT]);
}

static void pump_output(Channel *channel, int stream, Link *link) {
  size_t room = MIN(channel->credit[stream], MAX_DATA);
  Buffer *payload = link_begin(link, channel->number, FRAME_DATA);
  put_u8(payload, stream);
  ssize_t size = read(channel->fds[stream], buffer_reserve(payload, room), room);
  bool ended;
  if (size > 0) {
    payload->end += size;
    link_finish(link);
    channel->credit[stream] -= size;
    if (is_draining(channel)) channel->bytes_after_exit += size;
    ended = channel->bytes_after_exit > MAX_BYTES_AFTER_EXIT;
  } else {
    link_abandon(link);
    ended = size == 0 || errno != EAGAIN || is_draining(channel);
    if (ended && size < 0) channel->reset = channel->kind == CONNECTION;
  }
  if (!ended) return;

  close_once(&channel->fds[stream]);
  /* Whether these ended well is for their CLOSE to say. */
  if (channel->kind == FILE_JOB || channel->reset) return;
  put_u8(link_begin(link, channel->number, FRAME_END), stream);
  link_finish(link);
}

static void send_exit(Channel *channel, Link *link) {
  int status = channel->wait_status;
  Buffer *payload = link_begin(link, channel->number, FRAME_EXIT);
  put_u8(payload, WIFSIGNALED(status));
  put_u32(payload, WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
  link_finish(link);
  channel->exit_sent = true;
}

static bool is_finished(const Channel *channel) {
  if (channel->fds[STDOUT_FILENO] >= 0 || channel->fds[STDERR_FILENO] >= 0) return false;
  if (channel->kind == FILE_JOB) return true;
  if (channel->kind == CONNECTION) return channel->reset || channel->fds[INPUT] < 0;
  /* What is left of a command's process group can be signalled only while its channel is open. */
  return channel->exited && (channel->kind == TERMINAL || channel->group_gone);
}

bool channel_pump(Channel *channel, Link *link) {
  const struct pollfd *polled = channel->polled;
  if (channel->kind == LISTENER) return false;
  if (channel->kind == DIALING || channel->kind == ACCEPTING) {
    return polled && polled[INPUT].revents && !socket_establish(channel, link);
  }

  bool input_blocked = polled && polled[INPUT].fd >= 0 && !polled[INPUT].revents;
  if (!input_blocked || is_draining(channel)) pump_input(channel, link);
  if (channel->fills_backlog && polled[STDOUT_FILENO].revents) fill_backlog(channel);
  if (channel->exited && !channel->group_gone) channel->group_gone = kill(-channel->pid, 0) < 0;
  if (channel->number == LINK_CHANNEL) return false;

  if (channel->credit[INPUT] >= CREDIT_LUMP && !channel->input_ended) return_credit(channel, link);
  for (int stream = STDOUT_FILENO; stream < STREAM_COUNT; stream++) {
    bool ready = (polled && polled[stream].revents) || has_quiet_output(channel);
    if (!ready || !may_send(channel, stream)) continue;
    if (buffer_size(&channel->backlog) > 0) send_backlog(channel, link);
    else pump_output(channel, stream, link);
  }
  if (channel->exited && !channel->exit_sent) send_exit(channel, link);
  if (!is_finished(channel)) return false;

  const char *failure = channel->job ? job_failure(channel->job) : "";
  if (channel->reset) failure = "The connection was reset in the sandbox.";
  link_send_close(link, channel->number, *failure ? STATUS_FAILED : STATUS_DONE, failure);
  return true;
}
