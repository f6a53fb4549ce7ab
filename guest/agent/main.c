/* The agent as an ordinary program, which is uploaded to a container or an SSH host.

     agent link FOLDER MARKER ROOT [--stage]
       Joins stdin and stdout to the daemon that serves the workspace ROOT, starting one if there is none. It first
       prints MARKER. With --stage, files are made in FOLDER before they are renamed into the workspace.
     agent stop FOLDER
       Ends that daemon and its terminals.

   FOLDER is the sandbox's own, and private. It holds the daemon's socket and lock. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon.h"
#include "site.h"
#include "support.h"
#include "workspace.h"

/* A daemon that is starting, or ending, holds its lock without answering. */
#define PATIENCE_MS 15000
#define RETRY_MS 10

const bool OWNS_MACHINE = false;
const char *const SITE_SHELL[] = {"/bin/sh", NULL};

static int first_folder = -1;

const char *site_greet(const Hello *hello) {
  (void)hello;
  return NULL;
}

/* The host's launcher reads the login profile here, and then enters the folder that was asked for. */
int site_open_working_folder(const char *path) {
  (void)path;
  return duplicate(first_folder);
}

void site_set_environment(void) {}

static void enter_private_folder(const char *path) {
  struct stat status;
  if (chdir(path) < 0 || stat(".", &status) < 0) die("cannot enter %s: %m", path);
  if (status.st_uid != geteuid() || (status.st_mode & 077)) die("%s is open to other users", path);
}

/* Returns the connection once the daemon has granted the request, or -1 if there is no daemon or it has just ended. */
static int ask(Request request) {
  int fd = daemon_dial();
  char byte = request;
  if (fd >= 0 && write_all(fd, &byte, 1)) {
    if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, PATIENCE_MS) == 0) die("its daemon does not answer");
    if (read(fd, &byte, 1) == 1) return fd;
  }
  close_once(&fd);
  return -1;
}

static void copy(int from, int to) {
  char bytes[65536];
  for (;;) {
    ssize_t size = read(from, bytes, sizeof bytes);
    if (size < 0 && errno == EAGAIN) poll(&(struct pollfd){.fd = from, .events = POLLIN}, 1, -1);
    else if (size <= 0 || !write_all(to, bytes, size)) return;
  }
}

static void *copy_input(void *connection) {
  copy(STDIN_FILENO, *(int *)connection);
  shutdown(*(int *)connection, SHUT_WR);
  return NULL;
}

static void join_daemon(const char *marker, const char *root, bool stage) {
  static int connection;
  for (int waited = 0; (connection = ask(REQUEST_LINK)) < 0; waited += RETRY_MS) {
    if (waited > PATIENCE_MS) die("its daemon cannot be reached");
    if (!daemon_start(root, stage)) usleep(RETRY_MS * 1000);
  }
  pthread_t thread;
  if ((errno = pthread_create(&thread, NULL, copy_input, &connection))) die("cannot start a thread: %m");
  if (write_all(STDOUT_FILENO, marker, strlen(marker))) copy(connection, STDOUT_FILENO);
}

/* What a login has left open or ignored must reach neither the daemon nor its programs. */
static void forget_inheritance(void) {
  for (int fd = STDERR_FILENO + 1; fd < 1024; fd++) close(fd);
  for (int number = 1; number < 32; number++) signal(number, number == SIGPIPE ? SIG_IGN : SIG_DFL);
}

int main(int count, char **words) {
  bool links = count >= 5 && strcmp(words[1], "link") == 0, stops = count == 3 && strcmp(words[1], "stop") == 0;
  if (!links && !stops) die("usage: agent link FOLDER MARKER ROOT [--stage], or agent stop FOLDER");
  forget_inheritance();
  first_folder = open(".", O_PATH | O_CLOEXEC);
  if (first_folder < 0) first_folder = open("/", O_PATH | O_CLOEXEC);
  enter_private_folder(words[2]);
  if (links) join_daemon(words[3], words[4], count > 5 && strcmp(words[5], "--stage") == 0);
  else ask(REQUEST_STOP);
  return 0;
}
