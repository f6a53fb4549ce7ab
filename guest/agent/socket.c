#include "socket.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support.h"

#define SOCKET_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)
/* Connections wait here while the host has as many open as it allows. */
#define BACKLOG 512

static Channel *new_socket_channel(ChannelKind kind, Frame *frame) {
  Channel *channel = channel_new(kind, (int[]){-1, -1, -1});
  channel_open(channel, frame->channel, take_u32(&frame->payload));
  channel->port = take_u16(&frame->payload);
  bool has_address = buffer_size(&frame->payload.bytes) > 0;
  channel->address = has_address ? take_address(&frame->payload) : loopback(0).sin_addr;
  return channel;
}

static void send_failure(const Channel *channel, Link *link) {
  char message[128];
  snprintf(message, sizeof message, "Port %d in the sandbox cannot be used (%m).", channel->port);
  link_send_close(link, channel->number, STATUS_FAILED, message);
}

static Channel *refuse(Channel *channel, Link *link) {
  send_failure(channel, link);
  channel_free(channel);
  return NULL;
}

struct in_addr take_address(Reader *reader) {
  struct in_addr address = {0};
  const uint8_t *bytes = take_bytes(reader, sizeof address);
  if (bytes) memcpy(&address, bytes, sizeof address);
  return address;
}

struct sockaddr_in loopback(uint16_t port) {
  return (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

bool turn_on(int fd, int level, int option) {
  return setsockopt(fd, level, option, &(int){1}, sizeof(int)) == 0;
}

static bool begin_dial(Channel *channel, const struct sockaddr *address, socklen_t size) {
  close_once(&channel->pending_socket);
  int fd = channel->pending_socket = socket(address->sa_family, SOCK_STREAM | SOCKET_FLAGS, 0);
  return fd >= 0 && (connect(fd, address, size) == 0 || errno == EINPROGRESS);
}

/* A server on "localhost" may listen only there. Leaves errno as the first attempt did. */
static bool begin_ipv6_dial(Channel *channel) {
  if (channel->tried_ipv6) return false;
  channel->tried_ipv6 = true;
  int error = errno;
  struct sockaddr_in6 address = {.sin6_family = AF_INET6, .sin6_port = htons(channel->port), .sin6_addr = IN6ADDR_LOOPBACK_INIT};
  bool begun = begin_dial(channel, (struct sockaddr *)&address, sizeof address);
  errno = error;
  return begun;
}

Channel *socket_dial(Frame *frame, Link *link) {
  Channel *channel = new_socket_channel(DIALING, frame);
  struct sockaddr_in address = loopback(channel->port);
  bool begun = begin_dial(channel, (struct sockaddr *)&address, sizeof address) || begin_ipv6_dial(channel);
  return begun ? channel : refuse(channel, link);
}

Channel *socket_listen(Frame *frame, Link *link) {
  Channel *channel = new_socket_channel(LISTENER, frame);
  struct sockaddr_in address = loopback(channel->port);
  address.sin_addr = channel->address;
  int fd = channel->pending_socket = socket(AF_INET, SOCK_STREAM | SOCKET_FLAGS, 0);
  if (fd < 0 || !turn_on(fd, SOL_SOCKET, SO_REUSEADDR) || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
      listen(fd, BACKLOG) < 0) {
    return refuse(channel, link);
  }
  link_send_empty(link, channel->number, FRAME_OPENED);
  return channel;
}

static bool listens_for(const Channel *listener, const Channel *channel) {
  return listener->kind == LISTENER && listener->port == channel->port && listener->address.s_addr == channel->address.s_addr;
}

Channel *socket_accept(Frame *frame, Link *link, const Channel *channels) {
  Channel *channel = new_socket_channel(ACCEPTING, frame);
  const Channel *listener = channels;
  while (listener && !listens_for(listener, channel)) listener = listener->next;
  channel->pending_socket = duplicate(listener ? listener->pending_socket : -1);
  return channel->pending_socket >= 0 ? channel : refuse(channel, link);
}

/* Returns the connection, or -1 with errno set. */
static int take_connection(const Channel *channel) {
  if (channel->kind == ACCEPTING) return accept4(channel->pending_socket, NULL, NULL, SOCKET_FLAGS);
  int error;
  if (getsockopt(channel->pending_socket, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error}) < 0) return -1;
  errno = error;
  return error ? -1 : duplicate(channel->pending_socket);
}

bool socket_establish(Channel *channel, Link *link) {
  int fd = channel->fds[INPUT] = take_connection(channel);
  if (fd < 0 && channel->kind == ACCEPTING && (errno == EAGAIN || errno == ECONNABORTED)) return true;
  if (fd < 0 && channel->kind == DIALING && begin_ipv6_dial(channel)) return true;
  if (fd < 0 || (channel->fds[STDOUT_FILENO] = duplicate(fd)) < 0) {
    send_failure(channel, link);
    return false;
  }
  turn_on(fd, IPPROTO_TCP, TCP_NODELAY);
  close_once(&channel->pending_socket);
  channel->kind = CONNECTION;
  link_send_empty(link, channel->number, FRAME_OPENED);
  return true;
}
