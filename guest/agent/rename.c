#include "rename.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* EINVAL also means a move into itself, which the plain calls then refuse in their turn. */
static bool is_unsupported(void) {
  return errno == EINVAL || errno == ENOSYS || errno == EOPNOTSUPP;
}

int rename_if_free(int folder, const char *name, int new_folder, const char *new_name) {
  if (syscall(SYS_renameat2, folder, name, new_folder, new_name, RENAME_NOREPLACE) == 0) return 0;
  if (!is_unsupported()) return -1;
  if (linkat(folder, name, new_folder, new_name, 0) == 0) return unlinkat(folder, name, 0);
  /* A folder cannot be linked, and some disks link nothing. What appears between this look and the rename is lost. */
  struct stat status;
  if (fstatat(new_folder, new_name, &status, AT_SYMLINK_NOFOLLOW) == 0) errno = EEXIST;
  return errno == ENOENT ? renameat(folder, name, new_folder, new_name) : -1;
}

int exchange(int folder, const char *name, int other_folder, const char *other_name, const char *spare) {
  if (syscall(SYS_renameat2, folder, name, other_folder, other_name, RENAME_EXCHANGE) == 0) return 0;
  if (!is_unsupported() || renameat(other_folder, other_name, other_folder, spare) < 0) return -1;
  bool moved = renameat(folder, name, other_folder, other_name) == 0;
  if (moved && renameat(other_folder, spare, folder, name) == 0) return 0;
  int error = errno;
  if (!moved || renameat(other_folder, other_name, folder, name) == 0) renameat(other_folder, spare, other_folder, other_name);
  errno = error;
  return -1;
}
