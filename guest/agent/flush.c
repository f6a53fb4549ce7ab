/* Making changes survive a power cut. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "files.h"
#include "site.h"
#include "support.h"

/* Flushing a whole disk waits for what everybody else has written to it too, so a few changes are flushed one by one. */
#define FEW 64

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static char *unflushed[FEW];
static size_t unflushed_count;
/* An earlier agent may have left changes. */
static bool needs_whole_disk = true;

void note_unflushed(const char *path) {
  if (OWNS_MACHINE) return;
  pthread_mutex_lock(&mutex);
  if (path && unflushed_count < FEW) unflushed[unflushed_count++] = copy_string(path);
  else needs_whole_disk = true;
  pthread_mutex_unlock(&mutex);
}

/* The entry may have been removed, or be a link: then its folder is all that there is to flush. */
static bool flush_entry(Job *job, const char *path) {
  const char *name;
  struct stat status;
  int folder = open_parent(&job->parent, path, &name);
  if (folder < 0 || fsync(folder) < 0) return false;
  if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0) return errno == ENOENT;
  if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) return true;
  int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  bool flushed = fd >= 0 && fsync(fd) == 0;
  close_once(&fd);
  return flushed;
}

void serve_flush(Job *job) {
  pthread_mutex_lock(&mutex);
  while (unflushed_count > 0) {
    char *path = unflushed[--unflushed_count];
    needs_whole_disk = needs_whole_disk || !flush_entry(job, path);
    free(path);
  }
  /* In a machine, the workspace, the home folder and installed packages share one disk, so this covers them all. */
  if (needs_whole_disk || OWNS_MACHINE) {
    int fd = open_folder("");
    needs_whole_disk = fd < 0 ? errno != ENOENT : syncfs(fd) < 0;
    if (needs_whole_disk) job_fail(job, "The sandbox's disk could not be written");
    close_once(&fd);
  }
  pthread_mutex_unlock(&mutex);
}
