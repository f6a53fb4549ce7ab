/* Watching folders. While the host is behind, events wait in the kernel, which says when it drops some. */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "files.h"
#include "support.h"

#define EVENTS (IN_ATTRIB | IN_CLOSE_WRITE | IN_CREATE | IN_DELETE | IN_MODIFY | IN_MOVE | IN_EXCL_UNLINK)
#define EVENT_BUFFER_SIZE 32768
/* Lets the kernel merge a busy writer's events, at the cost of that much delay for all but the first. */
#define PAUSE_MS 5

enum { RECORD_CHANGED = 1, RECORD_OVERFLOW, RECORD_ADDED };

typedef struct {
  Job *job;
  int inotify;
  /* The folder that each watch descriptor stands for, or NULL. */
  char **folders;
  size_t capacity;
} Watch;

static void remember(Watch *watch, size_t descriptor, const char *path) {
  if (descriptor >= watch->capacity) {
    size_t capacity = 2 * descriptor + 1;
    watch->folders = reallocate(watch->folders, capacity * sizeof *watch->folders);
    while (watch->capacity < capacity) watch->folders[watch->capacity++] = NULL;
  }
  /* A folder that has moved keeps its descriptor, and gets its new path here. */
  free(watch->folders[descriptor]);
  watch->folders[descriptor] = path ? copy_string(path) : NULL;
}

static bool add_folder(Watch *watch, const char *path) {
  int fd = open_folder(path);
  if (fd < 0) return errno != EMFILE && errno != ENFILE && errno != ENOMEM;
  /* inotify takes only a path. This one names the very folder that was opened. */
  char opened[32];
  snprintf(opened, sizeof opened, "/proc/self/fd/%d", fd);
  int descriptor = inotify_add_watch(watch->inotify, opened, EVENTS);
  close_once(&fd);
  if (descriptor >= 0) remember(watch, descriptor, path);
  return descriptor >= 0;
}

static void answer_request(Watch *watch) {
  char **paths = take_list(&watch->job->requests);
  char message[128] = "";
  for (char **path = paths; *path && !*message && !watch->job->requests.broken; path++) {
    if (!add_folder(watch, *path)) snprintf(message, sizeof message, "The sandbox can watch no more folders (%m).");
  }
  free_list(paths);
  put_u8(&watch->job->answers, RECORD_ADDED);
  put_string(&watch->job->answers, message);
}

static void put_change(Buffer *answers, const char *folder, const char *name) {
  size_t slash = *folder ? 1 : 0;
  put_u8(answers, RECORD_CHANGED);
  put_u32(answers, strlen(folder) + slash + strlen(name));
  put_bytes(answers, folder, strlen(folder));
  put_bytes(answers, "/", slash);
  put_bytes(answers, name, strlen(name));
}

static void report_events(Watch *watch) {
  char bytes[EVENT_BUFFER_SIZE] __attribute__((aligned(__alignof__(struct inotify_event))));
  ssize_t size = read(watch->inotify, bytes, sizeof bytes);
  const struct inotify_event *event, *reported = NULL;
  for (ssize_t offset = 0; offset < size; offset += sizeof *event + event->len) {
    event = (const struct inotify_event *)(bytes + offset);
    if (event->mask & IN_Q_OVERFLOW) {
      put_u8(&watch->job->answers, RECORD_OVERFLOW);
    } else if (event->mask & IN_IGNORED) {
      remember(watch, event->wd, NULL);
    } else if (event->len > 0 && (size_t)event->wd < watch->capacity && watch->folders[event->wd]) {
      if (strncmp(event->name, TEMPORARY_PREFIX, strlen(TEMPORARY_PREFIX)) == 0) continue;
      if (reported && reported->wd == event->wd && strcmp(reported->name, event->name) == 0) continue;
      put_change(&watch->job->answers, watch->folders[event->wd], event->name);
      reported = event;
    }
  }
}

void serve_watch(Job *job) {
  Watch watch = {.job = job, .inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
  if (watch.inotify < 0) {
    job_fail(job, "The sandbox cannot watch its files");
    return;
  }

  bool pausing = false;
  while (job_send(job)) {
    struct pollfd polled[] = {
        {.fd = job->request_pipe, .events = POLLIN},
        {.fd = pausing ? -1 : watch.inotify, .events = POLLIN},
    };
    bool has_request = buffer_size(&job->requests.bytes) > 0;
    if (!has_request) poll(polled, COUNT(polled), pausing ? PAUSE_MS : -1);
    pausing = polled[1].revents != 0;
    if (pausing) report_events(&watch);
    if (has_request || polled[0].revents) {
      if (!job_has_request(job)) break;
      answer_request(&watch);
    }
  }

  close(watch.inotify);
  for (size_t i = 0; i < watch.capacity; i++) free(watch.folders[i]);
  free(watch.folders);
}
