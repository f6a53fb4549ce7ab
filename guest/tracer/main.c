/* Tells which programs a command runs, and which files of a list are touched. It is uploaded for an inspection.

     tracer watch FILE...
       Prints records until stdin ends. The programs that it follows end with it.
     tracer run PID PROGRAM [ARGUMENT...]
       Has the watcher PID follow this process, which then becomes PROGRAM. So a command keeps its own process id,
       terminal and exit code.

   A record is a line of fields with tabs between them. In a field, % and control characters are written as %XX.

     ready PID                                  Comes first
     blind programs|decoys REASON               That part cannot be watched here
     start PROGRAM PARENT FILE ARGUMENT...      A process has become a new program
     decoy INDEX read|changed PROGRAM           PROGRAM is the newest that was running. Repeats are left out
     running PROGRAM                            For each that is, in answer to a byte on stdin
     listed                                     Ends that answer. All that happened before it has been printed */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "tracer.h"

/* Asks to be followed, and answers. Unlike SIGUSR1, several of these queue up. */
#define GREETING (SIGRTMAX - 1)
#define GREETING_SECONDS 60
/* A flood of processes must not keep a question from being answered. */
#define STEPS_PER_TURN 256

static void greet(int signals) {
  struct signalfd_siginfo signal;
  while (read(signals, &signal, sizeof signal) == sizeof signal) {
    if ((int)signal.ssi_signo != GREETING || signal.ssi_pid == 0) continue;
    if (!programs_follow(signal.ssi_pid)) printf("blind\tprograms\t%s\n", strerror(errno));
    kill(signal.ssi_pid, GREETING);
  }
}

static int watch(char **paths, int count) {
  sigset_t heard;
  sigemptyset(&heard);
  sigaddset(&heard, SIGCHLD);
  sigaddset(&heard, GREETING);
  signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &heard, NULL);
  /* Keeps programs of the same user from its memory and its descriptors. */
  prctl(PR_SET_DUMPABLE, 0);
  int signals = signalfd(-1, &heard, SFD_NONBLOCK);
  if (signals < 0 || !programs_prepare()) return perror("tracer"), 1;
  static char buffer[1 << 16];
  setvbuf(stdout, buffer, _IOFBF, sizeof buffer);

  int touches = decoys_watch(paths, count), problem = errno;
  printf("ready\t%d\n", getpid());
  if (touches < 0) printf("blind\tdecoys\t%s\n", strerror(problem));

  struct pollfd sources[] = {{STDIN_FILENO, POLLIN, 0}, {signals, POLLIN, 0}, {touches, POLLIN, 0}};
  for (bool is_behind = false;;) {
    if (!is_behind && fflush(stdout) != 0) return 1;
    if (poll(sources, 3, is_behind ? 0 : -1) < 0) continue;
    if (sources[1].revents) greet(signals);
    int steps = 0;
    /* Touches come first, so that whoever made one still counts as running. */
    do decoys_print();
    while (steps++ < STEPS_PER_TURN && programs_step());
    is_behind = steps > STEPS_PER_TURN;
    if (!sources[0].revents) continue;
    char question;
    if (read(STDIN_FILENO, &question, 1) != 1) return 0;
    programs_print_running();
    puts("listed");
    fflush(stdout);
  }
}

static int run(pid_t watcher, char **argv) {
  sigset_t greeting, before;
  sigemptyset(&greeting);
  sigaddset(&greeting, GREETING);
  sigprocmask(SIG_BLOCK, &greeting, &before);
  /* Otherwise Yama, where there is one, lets only an ancestor trace. */
  prctl(PR_SET_PTRACER, watcher);
  struct timespec patience = {.tv_sec = GREETING_SECONDS};
  if (watcher <= 0 || kill(watcher, GREETING) < 0 || sigtimedwait(&greeting, NULL, &patience) < 0) {
    fprintf(stderr, "sandpiper: %s was not run, because the inspection has ended.\n", argv[0]);
    return 126;
  }
  sigprocmask(SIG_SETMASK, &before, NULL);
  execvp(argv[0], argv);
  int problem = errno;
  fprintf(stderr, "%s: %s\n", argv[0], problem == ENOENT ? "command not found" : strerror(problem));
  return problem == ENOENT ? 127 : 126;
}

int main(int count, char **words) {
  if (count >= 2 && strcmp(words[1], "watch") == 0) return watch(words + 2, count - 2);
  if (count >= 4 && strcmp(words[1], "run") == 0) return run(atoi(words[2]), words + 3);
  fputs("usage: tracer watch FILE..., or tracer run PID PROGRAM [ARGUMENT...]\n", stderr);
  return 2;
}
