/* The file channels that change the disk. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "content.h"
#include "entry.h"
#include "files.h"
#include "rename.h"
#include "site.h"
#include "support.h"
#include "users.h"

/* More would overrun a thread's stack. */
#define MAX_DEPTH 900

enum {
  OP_WRITE = 1, OP_LINK, OP_MKDIR, OP_REMOVE, OP_RMDIR, OP_MOVE,
  OP_DETAILED_WRITE, OP_PRIVATE_MKDIR, OP_RESTRICT, OP_PROBE, OP_WRITE_FROM_BASIS,
};
enum { GUARD_ABSENT, GUARD_ANYTHING, GUARD_STAMP };
enum { EXECUTABLE_NO, EXECUTABLE_YES, EXECUTABLE_AS_IT_WAS };

typedef struct {
  Job *job;
  /* Unique to the job, which makes one change at a time. */
  char temporary[sizeof TEMPORARY_PREFIX + 16], spare[sizeof TEMPORARY_PREFIX + 17];
  Survey survey;

  uint8_t op, guard, executable;
  /* Recursive for rmdir, overwrite for move. */
  bool force;
  bool private;
  /* `mtime_ms` is 0 for the present. */
  uint64_t size, mtime_ms;
  /* `other` is a link's target, where to move, or a write's basis. */
  char *path, *stamp, *other, *basis_stamp;
  Parent basis_parent;

  /* The path's own folder and last part. */
  int folder;
  const char *name;
  /* The folder of the temporary names. */
  int staging;
  /* The replaced file lives on under the name `spare`. */
  bool has_spare;
  Entry result;
  char program[PROGRAM_SIZE];
} Change;

static Problem problem_of(int result) {
  return result < 0 ? problem_from_errno() : NO_PROBLEM;
}

static Problem check_writers(Change *change) {
  bool busy = entry_sends_details() && is_being_written(&change->survey, change->folder, change->name, change->program);
  return busy ? PROBLEM_BUSY : NO_PROBLEM;
}

/* Leaves what is at the path in `found`, with a mode of 0 if nothing is. */
static Problem check_guard(Change *change, struct stat *found) {
  Entry entry;
  found->st_mode = 0;
  if (change->guard == GUARD_STAMP && check_writers(change)) return PROBLEM_BUSY;
  if (!entry_examine(&entry, change->folder, change->name)) {
    if (errno != ENOENT) return problem_from_errno();
    return change->guard == GUARD_STAMP ? PROBLEM_CHANGED : NO_PROBLEM;
  }
  *found = entry.stat;
  if (S_ISDIR(found->st_mode)) return PROBLEM_NOT_FILE;
  if (change->guard == GUARD_ANYTHING) return NO_PROBLEM;
  return change->guard == GUARD_STAMP && entry_has_stamp(&entry, change->stamp) ? NO_PROBLEM : PROBLEM_CHANGED;
}

static mode_t mode_for(const Change *change, mode_t mode) {
  mode &= change->private ? 0700 : 0777;
  if (change->executable == EXECUTABLE_NO) return mode & ~0111;
  if (change->executable == EXECUTABLE_YES && !(mode & S_IXUSR)) return mode | S_IXUSR | (mode & 0044) >> 2;
  return mode;
}

/* A new file needs no name until it is whole, which spares a folder two changes. Not every disk can do that,
   and only root may give it a name afterwards. */
static bool is_nameless(const Change *change) {
  return OWNS_MACHINE && change->op == OP_WRITE && change->guard == GUARD_ABSENT;
}

/* Puts the temporary file or link in place. `fd` is the file's, or -1 for a link. */
static Problem commit(Change *change, int fd) {
  struct stat old;
  Problem problem;
  if (change->guard != GUARD_ABSENT) {
    if ((problem = check_guard(change, &old))) return problem;
    mode_t mode = mode_for(change, S_ISREG(old.st_mode) ? old.st_mode : usual_file_mode());
    if (fd >= 0 && fchmod(fd, mode) < 0) return problem_from_errno();
    change->has_spare = fd >= 0 && S_ISREG(old.st_mode) && old.st_nlink == 1 && is_watched(&change->survey, old.st_ino) &&
                        linkat(change->folder, change->name, change->staging, change->spare, 0) == 0;
  }
  /* An edit between the check above and this rename is lost. Linux has no call that does both. */
  int (*put)(int, const char *, int, const char *) = change->guard == GUARD_ABSENT ? rename_if_free : renameat;
  int result = is_nameless(change) ? linkat(fd, "", change->folder, change->name, AT_EMPTY_PATH)
                                   : put(change->staging, change->temporary, change->folder, change->name);
  if (result == 0) return NO_PROBLEM;
  if (errno != EEXIST) return problem_from_errno();
  return (problem = check_guard(change, &old)) ? problem : PROBLEM_CHANGED;
}

static bool is_as_written(const Change *change) {
  Entry now;
  char stamp[STAMP_SIZE];
  entry_stamp(&change->result, stamp);
  return entry_examine(&now, change->folder, change->name) && entry_has_stamp(&now, stamp);
}

/* A watch on a file, as `node --watch` sets, is on its inode, and would end with the first rename. So the old inode
   gets the new content out of sight, and then its name back. One that somebody still reads is left as it is. */
static void reuse_inode(Change *change) {
  int old = openat(change->staging, change->spare, O_WRONLY | O_CLOEXEC);
  int new = openat(change->folder, change->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  /* A watcher that reads the file at once soon lets go of it again. */
  for (int tries = 0; old >= 0 && tries < 5 && !is_only_user(old); tries++) usleep(10000);
  bool filled = old >= 0 && new >= 0 && is_only_user(old) && ftruncate(old, 0) == 0 &&
                sendfile(old, new, NULL, change->size) == (int64_t)change->size &&
                fchmod(old, change->result.stat.st_mode & 0777) == 0;
  if (filled && !check_writers(change) && is_as_written(change) &&
      renameat(change->staging, change->spare, change->folder, change->name) == 0) {
    entry_examine(&change->result, old, "");
  }
  close_once(&old);
  close_once(&new);
}

/* Makes the rename look like an editor's save. Many watchers listen only for `modify` or `close_write`. */
static void tell_watchers(Change *change) {
  struct stat folder;
  if (change->has_spare) reuse_inode(change);
  else if (fstat(change->folder, &folder) < 0 || !is_watched(&change->survey, folder.st_ino)) return;
  int fd = is_as_written(change) ? openat(change->folder, change->name, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC) : -1;
  if (fd >= 0) futimens(fd, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, {.tv_nsec = UTIME_NOW}});
  close_once(&fd);
  change->result.racy = true;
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
    mode_t mode = change->guard == GUARD_ABSENT ? mode_for(change, usual_file_mode()) : 0600;
    fd = is_nameless(change) ? openat(change->staging, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, mode)
                             : openat(change->staging, change->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    problem = problem_of(fd);
  }
  Basis basis = {&change->basis_parent, change->other, change->basis_stamp};
  problem = copy_content(change->job, basis, change->size, fd, problem);
  struct timespec mtime = change->mtime_ms ? (struct timespec){.tv_sec = change->mtime_ms / 1000} : just_before_now();
  change->has_spare = false;
  if (!problem) problem = problem_of(futimens(fd, (struct timespec[]){mtime, mtime}));
  if (!problem) problem = commit(change, fd);

  if (problem && fd >= 0 && !is_nameless(change)) unlinkat(change->staging, change->temporary, 0);
  if (!problem && !entry_examine(&change->result, fd, "")) problem = problem_from_errno();
  if (!problem) {
    const struct stat *written = &change->result.stat;
    change->result.racy = !same_time(written->st_mtim, mtime) || (uint64_t)written->st_size != change->size;
  }
  close_once(&fd);
  if (!problem && !change->result.racy && !change->mtime_ms) tell_watchers(change);
  if (change->has_spare) unlinkat(change->staging, change->spare, 0);
  return problem;
}

static Problem write_link(Change *change) {
  if (symlinkat(change->other, change->staging, change->temporary) < 0) return problem_from_errno();
  /* This follows the link itself through the rename, whatever takes its name afterwards. */
  int link = openat(change->staging, change->temporary, O_PATH | O_NOFOLLOW | O_CLOEXEC);
  struct timespec mtime = just_before_now();
  Problem problem = problem_of(link);
  if (!problem) {
    problem = problem_of(utimensat(change->staging, change->temporary, (struct timespec[]){mtime, mtime}, AT_SYMLINK_NOFOLLOW));
  }
  if (!problem) problem = commit(change, -1);

  if (problem) unlinkat(change->staging, change->temporary, 0);
  if (!problem && !entry_examine(&change->result, link, "")) problem = problem_from_errno();
  change->result.racy = false;
  close_once(&link);
  return problem;
}

static Problem make_private(const Change *change) {
  struct stat found;
  if (fstatat(change->folder, change->name, &found, AT_SYMLINK_NOFOLLOW) < 0) return problem_from_errno();
  if (!S_ISREG(found.st_mode) && !S_ISDIR(found.st_mode)) return PROBLEM_NOT_FILE;
  int fd = openat(change->folder, change->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  Problem problem = problem_of(fd < 0 ? -1 : fchmod(fd, found.st_mode & 07700));
  close_once(&fd);
  return problem;
}

static Problem remove_file(Change *change) {
  struct stat found;
  Problem problem = check_guard(change, &found);
  return problem ? problem : problem_of(unlinkat(change->folder, change->name, 0));
}

static Problem remove_tree(const Job *job, int parent, const char *name, int depth) {
  if (depth > MAX_DEPTH) return PROBLEM_FAILED;
  int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  DIR *folder = fd < 0 ? NULL : fdopendir(fd);
  if (!folder) {
    close_once(&fd);
    return problem_from_errno();
  }
  Problem problem = NO_PROBLEM;
  for (const char *child; !problem && !job->cancelled && (child = next_name(folder));) {
    if (unlinkat(fd, child, 0) == 0 || errno == ENOENT) continue;
    problem = errno == EISDIR ? remove_tree(job, fd, child, depth + 1) : problem_from_errno();
  }
  closedir(folder);
  return problem ? problem : problem_of(unlinkat(parent, name, AT_REMOVEDIR));
}

/* A plain rename cannot replace a full folder or a thing of another kind, so swap the two and drop the old. */
static Problem move_over(const Change *change, int folder, const char *name) {
  if (strcmp(change->path, change->other) == 0) return NO_PROBLEM;
  if (exchange(change->folder, change->name, folder, name, change->spare) < 0) return problem_from_errno();
  if (unlinkat(change->folder, change->name, 0) == 0) return NO_PROBLEM;
  if (renameat(change->folder, change->name, change->folder, change->temporary) < 0) return problem_from_errno();
  return remove_tree(change->job, change->folder, change->temporary, 0);
}

static Problem move(const Change *change) {
  if (!*change->other) return PROBLEM_BAD_NAME;
  Parent destination = {0};
  const char *name;
  int folder = open_parent(&destination, change->other, &name);
  Problem problem = problem_of(folder);
  if (!problem) problem = problem_of(rename_if_free(change->folder, change->name, folder, name));
  if (problem == PROBLEM_EXISTS && change->force) problem = move_over(change, folder, name);
  forget_parent(&destination);
  return problem;
}

static Problem perform(Change *change) {
  mode_t folder_mode = change->private ? 0700 : 0777;
  if (!*change->path && change->op == OP_MKDIR) return problem_of(workspace_make(folder_mode));
  change->folder = open_parent(&change->job->parent, change->path, &change->name);
  Problem problem = *change->path ? problem_of(change->folder) : PROBLEM_BAD_NAME;
  if (change->op == OP_WRITE || change->op == OP_LINK) change->staging = staging_for(change->folder);
  if (change->op == OP_WRITE) return write_file(change, problem);
  if (problem) return problem;
  switch (change->op) {
    case OP_LINK:
      return write_link(change);
    case OP_MKDIR:
      return problem_of(mkdirat(change->folder, change->name, folder_mode));
    case OP_RESTRICT:
      return make_private(change);
    case OP_PROBE:
      return check_writers(change);
    case OP_REMOVE:
      return remove_file(change);
    case OP_RMDIR:
      if (change->force) return remove_tree(change->job, change->folder, change->name, 0);
      return problem_of(unlinkat(change->folder, change->name, AT_REMOVEDIR));
    default:
      return move(change);
  }
}

/* Takes a record up to its content. */
static bool take_change(Reader *requests, Change *change) {
  uint8_t sent = take_u8(requests);
  if (sent < OP_WRITE || sent > OP_WRITE_FROM_BASIS) die("the host sent a change of unknown kind %d", sent);
  bool detailed = sent == OP_DETAILED_WRITE || sent == OP_WRITE_FROM_BASIS;
  uint8_t op = change->op = detailed ? OP_WRITE : sent == OP_PRIVATE_MKDIR ? OP_MKDIR : sent;
  change->path = take_string(requests);
  change->stamp = change->other = change->basis_stamp = NULL;
  if (op == OP_WRITE || op == OP_LINK || op == OP_REMOVE) {
    change->guard = take_u8(requests);
    change->stamp = take_string(requests);
  }
  if (op == OP_WRITE) {
    change->executable = take_u8(requests);
    change->size = take_u64(requests);
  }
  change->private = detailed ? take_u8(requests) : sent == OP_PRIVATE_MKDIR;
  change->mtime_ms = detailed ? take_u64(requests) : 0;
  if (op == OP_RMDIR || op == OP_MOVE) change->force = take_u8(requests);
  if (op == OP_LINK || op == OP_MOVE || sent == OP_WRITE_FROM_BASIS) change->other = take_string(requests);
  if (sent == OP_WRITE_FROM_BASIS) change->basis_stamp = take_string(requests);
  return !requests->broken;
}

void serve_apply(Job *job) {
  Change change = {.job = job};
  uint64_t unique;
  if (getrandom(&unique, sizeof unique, 0) < 0) die("cannot get random bytes: %m");
  snprintf(change.temporary, sizeof change.temporary, TEMPORARY_PREFIX "%016llx", (unsigned long long)unique);
  snprintf(change.spare, sizeof change.spare, "%s+", change.temporary);

  while (job_has_request(job)) {
    if (take_change(&job->requests, &change)) {
      Problem problem = perform(&change);
      if (change.op == OP_RMDIR || change.op == OP_MOVE) job->parent.stale = change.basis_parent.stale = true;
      if (!problem && change.op != OP_PROBE) note_unflushed(change.op == OP_MOVE ? NULL : change.path);
      put_u8(&job->answers, problem);
      if (problem == PROBLEM_BUSY) put_string(&job->answers, change.program);
      if (!problem && (change.op == OP_WRITE || change.op == OP_LINK)) put_entry(&job->answers, &change.result);
      else if (!problem) put_u8(&job->answers, ENTRY_NONE);
    }
    free(change.path);
    free(change.stamp);
    free(change.other);
    free(change.basis_stamp);
  }
  forget_parent(&change.basis_parent);
  survey_free(&change.survey);
}
