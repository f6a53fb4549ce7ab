/* Watches the decoys with inotify, which tells of every program but does not say which. */
#include <stdio.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "tracer.h"

#define MOST_DECOYS 64
/* As many as the kernel keeps by default, so one read takes them all. */
#define QUEUED_EVENTS 16385
/* An open that is closed unwritten counts too, since neither mmap nor a reflink causes IN_ACCESS. */
#define READ (IN_ACCESS | IN_CLOSE_NOWRITE)
#define CHANGED (IN_MODIFY | IN_MOVE_SELF | IN_DELETE_SELF)

static struct {
  int watch;
  /* The actions that have been told of while this program was the newest. */
  uint32_t told;
  Program told_during;
} decoys[MOST_DECOYS];
static int decoy_count, events = -1;

int decoys_watch(char **paths, int count) {
  if ((events = inotify_init1(IN_NONBLOCK)) < 0) return -1;
  for (; decoy_count < count && decoy_count < MOST_DECOYS; decoy_count++)
    if ((decoys[decoy_count].watch = inotify_add_watch(events, paths[decoy_count], READ | CHANGED)) < 0) return -1;
  return events;
}

static void tell(int index, uint32_t happened, uint32_t action, const char *name, Program newest) {
  if (!(happened & action)) return;
  if (decoys[index].told_during != newest) decoys[index].told = 0;
  if (!(decoys[index].told & action)) printf("decoy\t%d\t%s\t%u\n", index, name, newest);
  decoys[index].told |= action;
  decoys[index].told_during = newest;
}

void decoys_print(void) {
  /* The watches are on files, so no event has a name after it. */
  static struct inotify_event batch[QUEUED_EVENTS];
  ssize_t size = events < 0 ? 0 : read(events, batch, sizeof batch);
  Program newest = size > 0 ? programs_newest_running() : 0;
  for (ssize_t at = 0; at < size / (ssize_t)sizeof *batch; at++) {
    if (batch[at].mask & IN_Q_OVERFLOW) puts("blind\tdecoys\tThey were touched more often than could be followed");
    for (int index = 0; index < decoy_count; index++) {
      if (decoys[index].watch != batch[at].wd) continue;
      tell(index, batch[at].mask, READ, "read", newest);
      tell(index, batch[at].mask, CHANGED, "changed", newest);
    }
  }
}
