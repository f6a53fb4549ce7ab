/* The file channels that change nothing. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "entry.h"
#include "files.h"
#include "support.h"

#define MAX_CHUNK 65536

static void for_each_path(Job *job, void (*answer)(Job *, const char *path)) {
  while (job_has_request(job)) {
    char *path = take_string(&job->requests);
    if (!job->requests.broken) answer(job, path);
    free(path);
  }
}

static Problem put_children(Job *job, const char *path) {
  int fd = open_folder(path);
  DIR *folder = fd < 0 ? NULL : fdopendir(fd);
  if (!folder) {
    close_once(&fd);
    return problem_from_errno();
  }
  for (const char *name; job_send_if_full(job) && (name = next_name(folder));) {
    Entry entry;
    if (entry_examine(&entry, fd, name)) put_entry(&job->answers, &entry);
    else if (errno == ENOENT) continue;
    else put_u8(&job->answers, ENTRY_UNREADABLE);
    put_string(&job->answers, name);
  }
  Problem problem = errno ? problem_from_errno() : NO_PROBLEM;
  closedir(folder);
  return problem;
}

static void answer_scan(Job *job, const char *path) {
  Problem problem = put_children(job, path);
  put_u8(&job->answers, ENTRY_NONE);
  put_u8(&job->answers, problem);
}

static void answer_stat(Job *job, const char *path) {
  const char *name;
  int folder = open_parent(&job->parent, path, &name);
  Entry entry;
  bool found = folder >= 0 && entry_examine(&entry, folder, name);
  put_u8(&job->answers, found ? NO_PROBLEM : problem_from_errno());
  if (found && S_ISDIR(entry.stat.st_mode)) entry_identify(&entry, folder, name);
  if (found) put_entry(&job->answers, &entry);
}

/* It looks before it opens, because opening a pipe or a device has effects of its own. */
Problem open_file(Parent *parent, const char *path, int *fd, Entry *entry) {
  const char *name;
  int folder = open_parent(parent, path, &name);
  if (folder < 0 || !entry_examine(entry, folder, name)) return problem_from_errno();
  if (!S_ISREG(entry->stat.st_mode)) return PROBLEM_NOT_FILE;
  *fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  if (*fd < 0) return errno == ELOOP ? PROBLEM_NOT_FILE : problem_from_errno();
  if (!entry_examine(entry, *fd, "")) return problem_from_errno();
  return S_ISREG(entry->stat.st_mode) ? NO_PROBLEM : PROBLEM_NOT_FILE;
}

static Problem put_chunks(Job *job, int fd, const Entry *entry) {
  for (uint64_t left = entry->stat.st_size; left > 0;) {
    if (!job_send_if_full(job)) return PROBLEM_FAILED;
    uint32_t size = MIN(left, MAX_CHUNK);
    uint8_t *chunk = buffer_reserve(&job->answers, sizeof size + size);
    ssize_t got = read(fd, chunk + sizeof size, size);
    if (got <= 0) return got == 0 ? PROBLEM_CHANGED : problem_from_errno();
    size = got;
    memcpy(chunk, &size, sizeof size);
    job->answers.end += sizeof size + size;
    left -= size;
  }

  Entry after;
  char stamp[STAMP_SIZE];
  entry_stamp(entry, stamp);
  if (!entry_examine(&after, fd, "")) return problem_from_errno();
  return entry_has_stamp(&after, stamp) ? NO_PROBLEM : PROBLEM_CHANGED;
}

static void answer_read(Job *job, const char *path) {
  int fd = -1;
  Entry entry;
  Problem problem = open_file(&job->parent, path, &fd, &entry);
  put_u8(&job->answers, problem);
  if (!problem) {
    put_entry(&job->answers, &entry);
    problem = put_chunks(job, fd, &entry);
    put_u32(&job->answers, 0);
    put_u8(&job->answers, problem);
  }
  close_once(&fd);
}

void serve_scan(Job *job) {
  for_each_path(job, answer_scan);
}

void serve_stat(Job *job) {
  for_each_path(job, answer_stat);
}

void serve_read(Job *job) {
  for_each_path(job, answer_read);
}
