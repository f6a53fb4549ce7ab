#include "process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <termios.h>
#include <unistd.h>

#include "site.h"
#include "support.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
/* Says how to get a missing command, and exits as for one. */
#define NOT_FOUND_HANDLER "/usr/lib/command-not-found"

typedef struct {
  struct winsize size;
  int folder;
  char **argv, **env;
  /* The two ends of each stream. */
  int ours[STREAM_COUNT], theirs[STREAM_COUNT];
} Launch;

static struct winsize take_size(Reader *payload) {
  struct winsize size = {.ws_col = take_u16(payload)};
  size.ws_row = take_u16(payload);
  return size;
}

static bool is_terminal(const Launch *launch) {
  return launch->size.ws_col > 0;
}

static bool open_pipes(Launch *launch) {
  for (int stream = 0; stream < STREAM_COUNT; stream++) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0) return false;
    launch->ours[stream] = ends[stream == INPUT];
    launch->theirs[stream] = ends[stream != INPUT];
  }
  return true;
}

static bool open_terminal(Launch *launch) {
  int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  int master = launch->ours[INPUT] = posix_openpt(flags);
  if (master < 0 || unlockpt(master) < 0 || ioctl(master, TIOCSWINSZ, &launch->size) < 0) return false;
  int slave = ioctl(master, TIOCGPTPEER, flags);
  /* Linux has had that since 4.13. */
  if (slave < 0 && ptsname(master)) slave = open(ptsname(master), flags);
  launch->theirs[INPUT] = slave;
  struct termios modes;
  if (slave < 0 || tcgetattr(slave, &modes) < 0) return false;
  modes.c_iflag |= IUTF8;
  launch->ours[STDOUT_FILENO] = duplicate(master);
  return launch->ours[STDOUT_FILENO] >= 0 && tcsetattr(slave, TCSANOW, &modes) == 0;
}

/* As a shell does, runs a file with no "#!" line as a script. */
static void exec_as_script(char **argv) {
  size_t count = 0;
  while (argv[count]) count++;
  char *const prefix[] = {"sh", "-c", "exec \"$0\" \"$@\""};
  char **all = memcpy(allocate(sizeof prefix + (count + 1) * sizeof *argv), prefix, sizeof prefix);
  memcpy(all + COUNT(prefix), argv, count * sizeof *argv);
  execv("/bin/sh", all);
}

static _Noreturn void become_program(const Launch *launch) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  signal(SIGPIPE, SIG_DFL);
  signal(SIGIO, SIG_DFL);
  setsid();
  for (int stream = 0; stream < STREAM_COUNT; stream++) {
    dup2(launch->theirs[is_terminal(launch) ? INPUT : stream], stream);
  }
  if (is_terminal(launch)) ioctl(STDIN_FILENO, TIOCSCTTY, 0);
  bool entered = fchdir(launch->folder) == 0;
  /* This tells the parent that the session exists. Before Linux 5.9 it fails, and the exec does the same. */
  syscall(SYS_close_range, STREAM_COUNT, ~0U, 0);

  site_set_environment();
  if (is_terminal(launch)) putenv("TERM=xterm-256color");
  for (char **item = launch->env; *item; item++) putenv(*item);

  if (entered) execvp(launch->argv[0], launch->argv);
  if (errno == ENOEXEC) exec_as_script(launch->argv);
  bool missing = errno == ENOENT;
  if (missing && OWNS_MACHINE && !strchr(launch->argv[0], '/')) {
    execl(NOT_FOUND_HANDLER, NOT_FOUND_HANDLER, "--", launch->argv[0], NULL);
  }
  dprintf(STDERR_FILENO, "%s: %s\n", launch->argv[0], missing ? "command not found" : strerror(errno));
  _exit(missing ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

/* Waits until the child leads its session, so that a signal finds it, but not for the slow exec. */
static pid_t fork_program(const Launch *launch) {
  int ready[2];
  if (pipe2(ready, O_CLOEXEC) < 0) return -1;
  pid_t pid = fork();
  if (pid == 0) become_program(launch);
  close_once(&ready[1]);
  char nothing;
  while (pid > 0 && read(ready[0], &nothing, 1) > 0) {}
  close_once(&ready[0]);
  return pid;
}

static Channel *start(Launch *launch, const char *id) {
  bool connected = is_terminal(launch) ? open_terminal(launch) : open_pipes(launch);
  pid_t pid = connected ? fork_program(launch) : -1;
  Channel *channel = NULL;
  if (pid > 0) {
    channel = channel_new(is_terminal(launch) ? TERMINAL : COMMAND, launch->ours);
    channel->pid = pid;
    if (is_terminal(launch)) {
      channel->terminal_id = copy_string(id);
      channel->terminal_slave = launch->theirs[INPUT];
      launch->theirs[INPUT] = -1;
    }
  }
  for (int stream = 0; stream < STREAM_COUNT; stream++) {
    close_once(&launch->theirs[stream]);
    if (!channel) close_once(&launch->ours[stream]);
  }
  return channel;
}

Channel *process_spawn(Frame *frame, Link *link) {
  Reader *payload = &frame->payload;
  uint32_t window = take_u32(payload);
  Launch launch = {.size = take_size(payload), .ours = {-1, -1, -1}, .theirs = {-1, -1, -1}};
  char *id = take_string(payload);
  char *cwd = take_string(payload);
  launch.argv = take_list(payload);
  launch.env = take_list(payload);

  Channel *channel = NULL;
  char message[512];
  if ((launch.folder = site_open_working_folder(cwd)) < 0) {
    snprintf(message, sizeof message, "The sandbox's workspace has no folder \"%.256s\".", cwd);
    link_send_close(link, frame->channel, STATUS_NOT_FOUND, message);
  } else if (!launch.argv[0]) {
    link_send_close(link, frame->channel, STATUS_FAILED, "No command was given.");
  } else if (!(channel = start(&launch, id))) {
    snprintf(message, sizeof message, "The sandbox cannot start a process (%m). End some others, then try again.");
    link_send_close(link, frame->channel, STATUS_FAILED, message);
  } else {
    channel_open(channel, frame->channel, window);
    process_send_started(channel, link);
  }

  close_once(&launch.folder);
  free(id);
  free(cwd);
  free_list(launch.argv);
  free_list(launch.env);
  return channel;
}

void process_send_started(const Channel *channel, Link *link) {
  put_u32(link_begin(link, channel->number, FRAME_STARTED), channel->pid);
  link_finish(link);
}

void process_resize(const Channel *channel, Reader *payload) {
  struct winsize size = take_size(payload);
  if (channel->kind == TERMINAL) ioctl(channel->terminal_slave, TIOCSWINSZ, &size);
}

void process_signal(const Channel *channel, int number) {
  if (channel->pid > 0 && !channel->group_gone) kill(-channel->pid, number);
}
