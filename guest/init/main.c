/* The virtual machine's first process: it puts the system together, and then is the agent. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent.h"
#include "machine.h"
#include "site.h"
#include "support.h"
#include "workspace.h"

const bool OWNS_MACHINE = true;
const char *const SITE_SHELL[] = {"/bin/bash", "-l", NULL};

static char *const ENVIRONMENT[] = {
    "HOME=/root",
    "LANG=C.UTF-8",
    "LOGNAME=root",
    "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "SHELL=/bin/bash",
    "USER=root",
};

const char *site_greet(const Hello *hello) {
  /* A failed start is not tried again: half of the mounts may be in place. */
  static bool started;
  static const char *failure;
  machine_refresh(hello->time_ms, hello->seed, hello->seed_size, hello->hostname);
  if (!started) failure = machine_start();
  started = true;
  return failure;
}

int site_open_working_folder(const char *path) {
  return open_folder_through_links(path);
}

void site_set_environment(void) {
  clearenv();
  for (size_t i = 0; i < COUNT(ENVIRONMENT); i++) putenv(ENVIRONMENT[i]);
}

/* The host always reads, so waiting here is brief and holds no channel up for another. */
static void send_all(Link *link) {
  while (!link->lost && buffer_size(&link->unsent) > 0) {
    poll(&(struct pollfd){.fd = link->port, .events = POLLOUT}, 1, -1);
    link_flush(link);
  }
  if (link->lost) die("the host's port has closed");
}

int main(void) {
  Agent agent;
  agent_prepare(&agent, machine_prepare());
  machine_announce();
  while (!agent.shutting_down) {
    agent_take_turn(&agent, -1, -1);
    send_all(&agent.link);
  }

  char failure[128] = "";
  if (!machine_stop()) snprintf(failure, sizeof failure, "The sandbox's disk could not be written (%m).");
  link_send_close(&agent.link, LINK_CHANNEL, *failure ? STATUS_FAILED : STATUS_DONE, failure);
  send_all(&agent.link);
  for (;;) pause();
}
