/* Follows processes with ptrace. They stop only to fork, to exec and for signals, never for other system calls. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tracer.h"

/* The kernel's own limit. Only the pages of the table that are written take memory. */
#define MOST_PIDS (1 << 22)
#define ARGUMENT_BYTES 1024

typedef struct {
  Program program;
  bool is_followed;
  /* It stopped before its parent had told of the fork, so that news is stale. */
  bool came_early;
} Thread;

static Thread *threads;
static pid_t lowest = MOST_PIDS, highest;
static Program last_program;

bool programs_prepare(void) { return (threads = calloc(MOST_PIDS, sizeof *threads)) != NULL; }

static void add(pid_t id, Program program) {
  threads[id].program = program;
  threads[id].is_followed = true;
  if (id < lowest) lowest = id;
  if (id > highest) highest = id;
}

bool programs_follow(pid_t pid) {
  long options = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL;
  if (threads[pid].is_followed) return true;
  if (ptrace(PTRACE_SEIZE, pid, 0L, options) < 0) return false;
  add(pid, 0);
  return true;
}

/* Returns how many bytes it has read. A NUL follows them. */
static size_t read_about(pid_t id, const char *name, char *text, size_t most) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/%s", id, name);
  int fd = open(path, O_RDONLY);
  ssize_t size = fd < 0 ? 0 : read(fd, text, most - 1);
  if (fd >= 0) close(fd);
  if (size < 0) size = 0;
  text[size] = 0;
  return size;
}

static pid_t id_after(const char *text, const char *label) {
  const char *at = strstr(text, label);
  pid_t id = at ? atoi(at + strlen(label)) : 0;
  return id > 0 && id < MOST_PIDS ? id : 0;
}

/* Its maker is still stopped in the fork, so this is not yet out of date. */
static Program program_of_maker(pid_t id) {
  char status[512];
  read_about(id, "status", status, sizeof status);
  pid_t process = id_after(status, "\nTgid:");
  return threads[process == id ? id_after(status, "\nPPid:") : process].program;
}

/* A NUL ends one field and begins the next. */
static void print_fields(const char *text, size_t size) {
  putchar('\t');
  for (size_t at = 0; at < size; at++) {
    unsigned char byte = text[at];
    if (byte == 0) putchar('\t');
    else if (byte < ' ' || byte == '%') printf("%%%02X", byte);
    else putchar(byte);
  }
}

static void note_exec(pid_t id) {
  char path[64], text[ARGUMENT_BYTES];
  printf("start\t%u\t%u", ++last_program, threads[id].program);
  threads[id].program = last_program;
  snprintf(path, sizeof path, "/proc/%d/exe", id);
  ssize_t length = readlink(path, text, sizeof text);
  print_fields(text, length < 0 ? 0 : length);
  size_t size = read_about(id, "cmdline", text, sizeof text);
  bool is_whole = size < sizeof text - 1;
  print_fields(text, is_whole && size > 0 ? size - 1 : size);
  puts(is_whole ? "" : "…");
}

static pid_t other_thread_of(pid_t id) {
  unsigned long other = 0;
  ptrace(PTRACE_GETEVENTMSG, id, 0L, &other);
  return other < MOST_PIDS ? other : 0;
}

bool programs_step(void) {
  int status;
  pid_t id = waitpid(-1, &status, __WALL | WNOHANG);
  if (id <= 0) return false;
  if (!WIFSTOPPED(status)) return threads[id].is_followed = false, true;
  if (!threads[id].is_followed) {
    add(id, program_of_maker(id));
    threads[id].came_early = true;
  }

  int event = status >> 16, signal = WSTOPSIG(status);
  if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK || event == PTRACE_EVENT_CLONE) {
    pid_t child = other_thread_of(id);
    if (child != 0 && !threads[child].came_early) add(child, threads[id].program);
    threads[child].came_early = false;
  } else if (event == PTRACE_EVENT_EXEC) {
    /* A thread that calls exec takes over its process's id, and its own vanishes without a word. */
    threads[other_thread_of(id)].is_followed = false;
    threads[id].is_followed = true;
    note_exec(id);
  }
  bool is_suspended = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
  ptrace(is_suspended ? PTRACE_LISTEN : PTRACE_CONT, id, 0L, (long)(event == 0 ? signal : 0));
  return true;
}

Program programs_newest_running(void) {
  Program newest = 0;
  for (pid_t id = lowest; id <= highest; id++)
    if (threads[id].is_followed && threads[id].program > newest) newest = threads[id].program;
  return newest;
}

void programs_print_running(void) {
  for (pid_t id = lowest; id <= highest; id++)
    if (threads[id].is_followed && kill(id, 0) == 0) printf("running\t%u\n", threads[id].program);
}
