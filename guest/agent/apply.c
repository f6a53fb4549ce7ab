/* The file channels that change the disk. */
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "entry.h"
#include "files.h"
#include "support.h"

enum { OP_WRITE = 1, OP_LINK, OP_MKDIR, OP_REMOVE, OP_RMDIR, OP_MOVE };
enum { GUARD_ABSENT, GUARD_ANYTHING, GUARD_STAMP };
enum { EXECUTABLE_NO, EXECUTABLE_YES, EXECUTABLE_AS_IT_WAS };

typedef struct {
  Job *job;
  /* Unique to the job, which has one temporary file at a time. */
  char temporary[sizeof TEMPORARY_PREFIX + 16];

  uint8_t op, guard, executable;
  /* Recursive for rmdir, overwrite for move. */
  bool force;
  uint64_t size;
  /* `other` is a link's target, or where to move. */
  char *path, *stamp, *other;

  /* The path's own folder and last part. */
  int folder;
  const char *name;
  Entry result;
} Change;

static Problem problem_of(int result) {
  return result < 0 ? problem_from_errno() : NO_PROBLEM;
}

static int rename_at(int folder, const char *name, int new_folder, const char *new_name, unsigned flags) {
  return syscall(SYS_renameat2, folder, name, new_folder, new_name, flags);
}

/* Leaves the mode of what is at the path in `mode`, or 0 if nothing is. */
static Problem check_guard(const Change *change, mode_t *mode) {
  Entry entry;
  *mode = 0;
  if (!entry_examine(&entry, change->folder, change->name)) {
    if (errno != ENOENT) return problem_from_errno();
    return change->guard == GUARD_STAMP ? PROBLEM_CHANGED : NO_PROBLEM;
  }
  *mode = entry.stat.st_mode;
  if (S_ISDIR(*mode)) return PROBLEM_NOT_FILE;
  if (change->guard == GUARD_ANYTHING) return NO_PROBLEM;
  return change->guard == GUARD_STAMP && entry_has_stamp(&entry, change->stamp) ? NO_PROBLEM : PROBLEM_CHANGED;
}

static mode_t with_executable_bit(mode_t mode, uint8_t executable) {
  if (executable == EXECUTABLE_NO) return mode & ~0111;
  if (executable == EXECUTABLE_YES && !(mode & S_IXUSR)) return mode | S_IXUSR | (mode & 0044) >> 2;
  return mode;
}

/* A new file needs no name until it is whole, which spares its folder two changes. */
static bool is_nameless(const Change *change) {
  return change->op == OP_WRITE && change->guard == GUARD_ABSENT;
}

/* Puts the temporary file or link in place. `fd` is the file's, or -1 for a link. */
static Problem commit(const Change *change, int fd) {
  mode_t replaced;
  Problem problem;
  if (change->guard != GUARD_ABSENT) {
    if ((problem = check_guard(change, &replaced))) return problem;
    if (fd >= 0 && S_ISREG(replaced) && fchmod(fd, with_executable_bit(replaced & 0777, change->executable)) < 0) {
      return problem_from_errno();
    }
  }
  /* An edit between the check above and this rename is lost. Linux has no call that does both. */
  unsigned flags = change->guard == GUARD_ABSENT ? RENAME_NOREPLACE : 0;
  int result = is_nameless(change) ? linkat(fd, "", change->folder, change->name, AT_EMPTY_PATH)
                                   : rename_at(change->folder, change->temporary, change->folder, change->name, flags);
  if (result == 0) return NO_PROBLEM;
  if (errno != EEXIST) return problem_from_errno();
  return (problem = check_guard(change, &replaced)) ? problem : PROBLEM_CHANGED;
}

/* Always takes the whole content off the stream. After a problem, it only drops it. */
static Problem copy_content(const Change *change, int fd, Problem problem) {
  Reader *requests = &change->job->requests;
  uint64_t total = 0;
  for (uint32_t size; (size = take_u32(requests)) > 0; total += size) {
    const uint8_t *chunk = take_bytes(requests, size);
    if (chunk && !problem && !write_all(fd, chunk, size)) problem = problem_from_errno();
  }
  Problem senders_problem = take_u8(requests);
  if (problem || senders_problem) return problem ? problem : senders_problem;
  return requests->broken || change->job->cancelled || total != change->size ? PROBLEM_FAILED : NO_PROBLEM;
}

/* No later write can give the file this time, so its stamp can be trusted at once. */
static struct timespec just_before_now(void) {
  struct timespec time = file_clock();
  if (time.tv_nsec-- == 0) time = (struct timespec){.tv_sec = time.tv_sec - 1, .tv_nsec = 999999999};
  return time;
}

static Problem write_file(Change *change, Problem problem) {
  int fd = -1;
  if (!problem) {
    mode_t mode = with_executable_bit(0644, change->executable);
    fd = is_nameless(change) ? openat(change->folder, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, mode)
                             : openat(change->folder, change->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    problem = problem_of(fd);
  }
  problem = copy_content(change, fd, problem);
  struct timespec mtime = just_before_now();
  if (!problem) problem = problem_of(futimens(fd, (struct timespec[]){mtime, mtime}));
  if (!problem) problem = commit(change, fd);

  if (problem && fd >= 0 && !is_nameless(change)) unlinkat(change->folder, change->temporary, 0);
  if (!problem && !entry_examine(&change->result, fd, "")) problem = problem_from_errno();
  if (!problem) {
    const struct stat *written = &change->result.stat;
    change->result.racy = !same_time(written->st_mtim, mtime) || (uint64_t)written->st_size != change->size;
  }
  close_once(&fd);
  return problem;
}

static Problem write_link(Change *change) {
  if (symlinkat(change->other, change->folder, change->temporary) < 0) return problem_from_errno();
  /* This follows the link itself through the rename, whatever takes its name afterwards. */
  int link = openat(change->folder, change->temporary, O_PATH | O_NOFOLLOW | O_CLOEXEC);
  struct timespec mtime = just_before_now();
  Problem problem = problem_of(link);
  if (!problem) {
    problem = problem_of(utimensat(change->folder, change->temporary, (struct timespec[]){mtime, mtime}, AT_SYMLINK_NOFOLLOW));
  }
  if (!problem) problem = commit(change, -1);

  if (problem) unlinkat(change->folder, change->temporary, 0);
  if (!problem && !entry_examine(&change->result, link, "")) problem = problem_from_errno();
  change->result.racy = false;
  close_once(&link);
  return problem;
}

static Problem remove_file(const Change *change) {
  mode_t mode;
  Problem problem = check_guard(change, &mode);
  return problem ? problem : problem_of(unlinkat(change->folder, change->name, 0));
}

static Problem remove_tree(const Job *job, int parent, const char *name) {
  int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  DIR *folder = fd < 0 ? NULL : fdopendir(fd);
  if (!folder) {
    close_once(&fd);
    return problem_from_errno();
  }
  Problem problem = NO_PROBLEM;
  for (const char *child; !problem && !job->cancelled && (child = next_name(folder));) {
    if (unlinkat(fd, child, 0) == 0 || errno == ENOENT) continue;
    problem = errno == EISDIR ? remove_tree(job, fd, child) : problem_from_errno();
  }
  closedir(folder);
  return problem ? problem : problem_of(unlinkat(parent, name, AT_REMOVEDIR));
}

/* A plain rename cannot replace a full folder or a thing of another kind, so swap the two and drop the old. */
static Problem move_over(const Change *change, int folder, const char *name) {
  if (strcmp(change->path, change->other) == 0) return NO_PROBLEM;
  if (rename_at(change->folder, change->name, folder, name, RENAME_EXCHANGE) < 0) return problem_from_errno();
  if (unlinkat(change->folder, change->name, 0) == 0) return NO_PROBLEM;
  if (rename_at(change->folder, change->name, change->folder, change->temporary, 0) < 0) return problem_from_errno();
  return remove_tree(change->job, change->folder, change->temporary);
}

static Problem move(const Change *change) {
  if (!*change->other) return PROBLEM_BAD_NAME;
  Parent destination = {0};
  const char *name;
  int folder = open_parent(&destination, change->other, &name);
  Problem problem = problem_of(folder);
  if (!problem) problem = problem_of(rename_at(change->folder, change->name, folder, name, RENAME_NOREPLACE));
  if (problem == PROBLEM_EXISTS && change->force) problem = move_over(change, folder, name);
  forget_parent(&destination);
  return problem;
}

static Problem perform(Change *change) {
  change->folder = open_parent(&change->job->parent, change->path, &change->name);
  Problem problem = *change->path || change->op == OP_MKDIR ? problem_of(change->folder) : PROBLEM_BAD_NAME;
  if (change->op == OP_WRITE) return write_file(change, problem);
  if (problem) return problem;
  switch (change->op) {
    case OP_LINK:
      return write_link(change);
    case OP_MKDIR:
      return problem_of(mkdirat(change->folder, change->name, 0755));
    case OP_REMOVE:
      return remove_file(change);
    case OP_RMDIR:
      if (change->force) return remove_tree(change->job, change->folder, change->name);
      return problem_of(unlinkat(change->folder, change->name, AT_REMOVEDIR));
    default:
      return move(change);
  }
}

/* Takes a record up to its content. */
static bool take_change(Reader *requests, Change *change) {
  uint8_t op = change->op = take_u8(requests);
  if (op < OP_WRITE || op > OP_MOVE) die("the host sent a change of unknown kind %d", op);
  change->path = take_string(requests);
  change->stamp = change->other = NULL;
  if (op == OP_WRITE || op == OP_LINK || op == OP_REMOVE) {
    change->guard = take_u8(requests);
    change->stamp = take_string(requests);
  }
  if (op == OP_WRITE) {
    change->executable = take_u8(requests);
    change->size = take_u64(requests);
  }
  if (op == OP_RMDIR || op == OP_MOVE) change->force = take_u8(requests);
  if (op == OP_LINK || op == OP_MOVE) change->other = take_string(requests);
  return !requests->broken;
}

void serve_apply(Job *job) {
  Change change = {.job = job};
  uint64_t unique;
  if (getrandom(&unique, sizeof unique, 0) < 0) die("cannot get random bytes: %m");
  snprintf(change.temporary, sizeof change.temporary, TEMPORARY_PREFIX "%016llx", (unsigned long long)unique);

  while (job_has_request(job)) {
    if (take_change(&job->requests, &change)) {
      Problem problem = perform(&change);
      if (change.op == OP_RMDIR || change.op == OP_MOVE) job->parent.stale = true;
      put_u8(&job->answers, problem);
      if (!problem && (change.op == OP_WRITE || change.op == OP_LINK)) put_entry(&job->answers, &change.result);
      else if (!problem) put_u8(&job->answers, ENTRY_NONE);
    }
    free(change.path);
    free(change.stamp);
    free(change.other);
  }
}

/* The workspace, the home folder and installed packages share one disk, so this covers them all. */
void serve_flush(Job *job) {
  int fd = open_folder("");
  if (fd < 0 || syncfs(fd) < 0) job_fail(job, "The sandbox's disk could not be written");
  close_once(&fd);
}
