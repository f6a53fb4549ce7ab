#include "workspace.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support.h"

/* Set once, before any thread starts. */
static int workspace = -1, staging = -1;
static dev_t device;

Problem problem_from_errno(void) {
  switch (errno) {
    case ENOENT:
      return PROBLEM_ABSENT;
    case EEXIST:
      return PROBLEM_EXISTS;
    case ENOTDIR:
    case ELOOP:
      return PROBLEM_NOT_FOLDER;
    case EISDIR:
      return PROBLEM_NOT_FILE;
    case ENOTEMPTY:
      return PROBLEM_NOT_EMPTY;
    case EACCES:
    case EPERM:
    case EROFS:
      return PROBLEM_DENIED;
    case ENOSPC:
    case EFBIG:
      return PROBLEM_FULL;
    case ENAMETOOLONG:
      return PROBLEM_BAD_NAME;
    default:
      return PROBLEM_FAILED;
  }
}

/* Outside the workspace, so that no watcher sees a temporary name. A rename cannot cross mounts, so the folder
   is opened inside the workspace's mount and then moved out. On a full disk there may be none. */
static void open_staging(int disk, const char *inside) {
  const char *name = strrchr(inside, '/') + 1;
  if (renameat(disk, "staging", disk, inside) < 0) mkdirat(disk, inside, 0700);
  staging = openat(workspace, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (renameat(disk, inside, disk, "staging") < 0) close_once(&staging);
  DIR *leftovers = staging < 0 ? NULL : fdopendir(dup(staging));
  if (!leftovers) return;
  for (const char *leftover; (leftover = next_name(leftovers));) unlinkat(staging, leftover, 0);
  closedir(leftovers);
}

bool workspace_open(const char *path, int disk) {
  struct stat status;
  workspace = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (workspace < 0 || fstat(workspace, &status) < 0) return false;
  device = status.st_dev;
  char inside[128];
  snprintf(inside, sizeof inside, ".%s/" TEMPORARY_PREFIX "staging", path);
  open_staging(disk, inside);
  return true;
}

int staging_for(int folder) {
  struct stat status;
  return staging >= 0 && fstat(folder, &status) == 0 && status.st_dev == device ? staging : folder;
}

static int open_beneath(const char *path, unsigned restrictions) {
  struct open_how how = {.flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_BENEATH | restrictions};
  return syscall(SYS_openat2, workspace, *path ? path : ".", &how, sizeof how);
}

int open_folder(const char *path) {
  return open_beneath(path, RESOLVE_NO_SYMLINKS);
}

int open_working_folder(const char *path) {
  return open_beneath(path, 0);
}

int open_parent(Parent *parent, const char *path, const char **name) {
  const char *slash = strrchr(path, '/');
  if (!slash) {
    *name = *path ? path : ".";
    return workspace;
  }
  *name = slash + 1;
  size_t length = slash - path;
  bool same = parent->path && strncmp(parent->path, path, length) == 0 && !parent->path[length];
  if (same && !parent->stale) return parent->fd;

  forget_parent(parent);
  char *folder = memcpy(allocate(length + 1), path, length);
  parent->stale = false;
  parent->fd = open_folder(folder);
  if (parent->fd >= 0) parent->path = folder;
  else free(folder);
  return parent->fd;
}

void forget_parent(Parent *parent) {
  if (!parent->path) return;
  close_once(&parent->fd);
  free(parent->path);
  parent->path = NULL;
}

const char *next_name(DIR *folder) {
  errno = 0;
  for (struct dirent *child; (child = readdir(folder));) {
    if (strcmp(child->d_name, ".") != 0 && strcmp(child->d_name, "..") != 0) return child->d_name;
  }
  return NULL;
}
