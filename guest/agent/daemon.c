#include "daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "agent.h"
#include "support.h"

#define TICK_MS 5000
/* How long a new daemon waits for the link that it was started for, and a connection for its request. */
#define ARRIVAL_MS 5000
/* A link whose other end went to sleep can stay open for hours. */
#define SILENCE_MS 60000
/* Terminals that nobody has come back for are hung up after a week. */
#define ABANDONED_MS (7 * 24 * 3600 * 1000LL)
#define JOBS_END_MS 2000

/* A home folder may be shared by several computers, each of which needs a daemon of its own. The name is relative,
   since a socket's path holds only about 100 bytes. */
static struct sockaddr_un own_name(const char *kind) {
  struct utsname system;
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  uname(&system);
  snprintf(address.sun_path, sizeof address.sun_path, "%s@%s", kind, system.nodename);
  return address;
}

static bool is_own_user(int connection) {
  struct ucred peer;
  return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 && peer.uid == geteuid();
}

int daemon_dial(void) {
  struct sockaddr_un address = own_name("socket");
  int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (fd >= 0 && (connect(fd, (struct sockaddr *)&address, sizeof address) < 0 || !is_own_user(fd))) close_once(&fd);
  return fd;
}

/* Returns the caller's connection, or -1. */
static int take_request(int listener, char *request) {
  int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
  bool heard = fd >= 0 && is_own_user(fd) && poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, ARRIVAL_MS) > 0 &&
               read(fd, request, 1) == 1 && (*request == REQUEST_LINK || *request == REQUEST_STOP);
  if (!heard) close_once(&fd);
  return fd;
}

/* A new link takes the place of the old one, whose host may have gone without a word. */
static void replace_link(Agent *agent, int port) {
  agent_leave_channels(agent);
  link_reset(&agent->link, port);
}

/* Returns the connection of whoever asked it to stop, or -1. */
static int serve(Agent *agent, int listener, const char *socket_name) {
  bool was_linked = false;
  int64_t alone_ms = 0, last_turn = monotonic_ms();
  while (!agent->shutting_down) {
    char request;
    int caller = agent_take_turn(agent, listener, TICK_MS) ? take_request(listener, &request) : -1;
    if (caller >= 0 && request == REQUEST_STOP) return caller;
    if (caller >= 0 && write_all(caller, &request, 1)) {
      replace_link(agent, caller);
      was_linked = true;
    } else {
      close_once(&caller);
    }
    if (agent->link.lost) replace_link(agent, -1);

    bool linked = agent->link.port >= 0;
    int64_t now = monotonic_ms();
    /* The time that a container was paused for does not count. */
    alone_ms = linked ? 0 : alone_ms + MIN(now - last_turn, TICK_MS);
    last_turn = now;
    agent->unattended = !linked || now - agent->link.heard_ms > SILENCE_MS;
    if (linked) continue;
    int64_t patience_ms = agent->channels ? ABANDONED_MS : was_linked ? 0 : ARRIVAL_MS;
    /* With its socket gone, nobody could ever come back. */
    if (alone_ms >= patience_ms || (access(socket_name, F_OK) < 0 && (errno == ENOENT || errno == ESTALE))) break;
  }
  return -1;
}

static _Noreturn void run(int listener, const char *socket_name, const char *root, bool stage) {
  setsid();
  int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  if (nothing < 0) die("cannot open /dev/null: %m");
  for (int stream = 0; stream < STREAM_COUNT; stream++) dup2(nothing, stream);
  close(nothing);
  workspace_follow(root, stage ? "staging" : NULL);

  Agent agent;
  agent_prepare(&agent, -1);
  int stopper = serve(&agent, listener, socket_name);
  close(listener);
  agent_close_channels(&agent);
  /* A write that was cut short removes its temporary file. */
  for (int waited = 0; job_count() > 0 && waited < JOBS_END_MS; waited++) usleep(1000);
  if (agent.shutting_down) link_send_close(&agent.link, LINK_CHANNEL, STATUS_DONE, "");
  link_flush(&agent.link);
  if (stopper >= 0) write_all(stopper, &(char){REQUEST_STOP}, 1);
  _exit(0);
}

bool daemon_start(const char *root, bool stage) {
  int lock = open(own_name("lock").sun_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) < 0) {
    if (errno != EWOULDBLOCK) die("cannot lock its folder: %m");
    close(lock);
    return false;
  }
  struct sockaddr_un address = own_name("socket");
  unlink(address.sun_path);
  int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) < 0 ||
      chmod(address.sun_path, 0600) < 0 || listen(listener, 8) < 0) {
    die("cannot make its socket: %m");
  }
  /* The daemon keeps the lock until it ends. */
  pid_t pid = fork();
  if (pid < 0) die("cannot start its daemon: %m");
  if (pid == 0) run(listener, address.sun_path, root, stage);
  close(listener);
  close(lock);
  return true;
}
