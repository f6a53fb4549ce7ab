#include "workspace.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support.h"

/* From <linux/stat.h>, which clashes with <sys/stat.h>. */
#define STATX_MNT_ID 0x1000
typedef struct {
  uint32_t mask, before[35];
  uint64_t mount_id, after[13];
} Statx;

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

/* Set once, before any thread starts. */
static const char *root_path;
static int pinned_root = -1, staging = -1;
static uint64_t staging_mount;
static mode_t file_mode;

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
    case EDQUOT:
    case EFBIG:
      return PROBLEM_FULL;
    case ENAMETOOLONG:
      return PROBLEM_BAD_NAME;
    default:
      return PROBLEM_FAILED;
  }
}

/* 0 if it cannot be told, as before Linux 5.8. */
static uint64_t mount_of(int fd) {
  Statx status;
  bool told = syscall(SYS_statx, fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &status) == 0 && (status.mask & STATX_MNT_ID);
  return told ? status.mount_id : 0;
}

static void set_up(const char *path) {
  root_path = path;
  mode_t mask = umask(0);
  umask(mask);
  file_mode = 0666 & ~mask;
  staging_mount = mount_of(staging);
  DIR *leftovers = staging < 0 ? NULL : fdopendir(duplicate(staging));
  if (!leftovers) return;
  for (const char *leftover; (leftover = next_name(leftovers));) unlinkat(staging, leftover, 0);
  closedir(leftovers);
}

/* Staging is outside the workspace, so that no watcher sees a temporary name. A rename cannot cross mounts, so the
   folder is opened inside the workspace's mount and then moved out. On a full disk there may be none. */
bool workspace_pin(const char *path, int disk) {
  if ((pinned_root = open(path, FOLDER_FLAGS)) < 0) return false;
  char inside[128];
  snprintf(inside, sizeof inside, ".%s/" TEMPORARY_PREFIX "staging", path);
  if (renameat(disk, "staging", disk, inside) < 0) mkdirat(disk, inside, 0700);
  staging = openat(pinned_root, strrchr(inside, '/') + 1, FOLDER_FLAGS | O_NOFOLLOW);
  if (renameat(disk, inside, disk, "staging") < 0) close_once(&staging);
  set_up(path);
  return true;
}

void workspace_follow(const char *path, const char *staging_path) {
  if (staging_path) {
    mkdir(staging_path, 0700);
    staging = open(staging_path, FOLDER_FLAGS | O_NOFOLLOW);
  }
  set_up(path);
}

const char *workspace_path(void) {
  return root_path;
}

int workspace_make(mode_t mode) {
  return mkdir(root_path, mode);
}

mode_t usual_file_mode(void) {
  return file_mode;
}

int staging_for(int folder) {
  if (!staging_mount || mount_of(folder) != staging_mount) return folder;
  /* Where programs can reach it, they can remove it. */
  struct stat status;
  return pinned_root >= 0 || (fstat(staging, &status) == 0 && status.st_nlink > 0) ? staging : folder;
}

static int open_beneath_pin(const char *path, unsigned restrictions) {
  struct open_how how = {.flags = FOLDER_FLAGS, .resolve = RESOLVE_BENEATH | restrictions};
  return syscall(SYS_openat2, pinned_root, *path ? path : ".", &how, sizeof how);
}

/* A name at a time, since only a recent kernel can do it in one call. */
static int walk_to(const char *path) {
  char *names = copy_string(path), *rest = *names ? names : NULL;
  int fd = open(root_path, FOLDER_FLAGS | (rest ? O_PATH : 0));
  while (fd >= 0 && rest) {
    const char *name = strsep(&rest, "/");
    int parent = fd;
    fd = openat(parent, name, FOLDER_FLAGS | O_NOFOLLOW | (rest ? O_PATH : 0));
    close_once(&parent);
  }
  free(names);
  return fd;
}

int open_folder(const char *path) {
  return pinned_root >= 0 ? open_beneath_pin(path, RESOLVE_NO_SYMLINKS) : walk_to(path);
}

int open_folder_through_links(const char *path) {
  return open_beneath_pin(path, 0);
}

int open_parent(Parent *parent, const char *path, const char **name) {
  const char *slash = strrchr(path, '/');
  *name = slash ? slash + 1 : *path ? path : ".";
  if (!slash && pinned_root >= 0) return pinned_root;
  size_t length = slash ? slash - path : 0;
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
