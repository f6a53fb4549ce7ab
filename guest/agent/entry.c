#include "entry.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "site.h"
#include "support.h"

static atomic_bool sends_details;

void entry_send_details(bool send) {
  sends_details = send;
}

bool entry_sends_details(void) {
  return sends_details;
}

struct timespec file_clock(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return now;
}

static int64_t nanoseconds(struct timespec time) {
  return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

bool same_time(struct timespec a, struct timespec b) {
  return nanoseconds(a) == nanoseconds(b);
}

bool entry_examine(Entry *entry, int folder, const char *name) {
  struct timespec now = file_clock();
  if (fstatat(folder, name, &entry->stat, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) < 0) return false;
  /* Some disks keep only whole seconds, or every other one. */
  if (entry->stat.st_ctim.tv_nsec == 0) now.tv_sec -= 2;
  entry->racy = nanoseconds(entry->stat.st_ctim) >= nanoseconds(now);
  entry->identity[0] = '\0';
  if (!S_ISLNK(entry->stat.st_mode)) return true;

  ssize_t size = readlinkat(folder, name, entry->target, sizeof entry->target - 1);
  if (size >= 0) entry->target[size] = '\0';
  return size >= 0;
}

/* ext4 uses an inode number again at once, but with another generation. Outside a machine, sync may have seen
   this folder through a shell before, which tells it another way: see `identity` in extension/sandbox/files.ts. */
void entry_identify(Entry *entry, int folder, const char *name) {
  int fd = openat(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  /* Disks differ on whether this is an int or a long. */
  unsigned long generation = 0;
  if (fd >= 0) syscall(SYS_ioctl, fd, FS_IOC_GETVERSION, &generation);
  unsigned long long inode = entry->stat.st_ino;
  if (fd >= 0) snprintf(entry->identity, STAMP_SIZE, "%llu%c%lu", inode, OWNS_MACHINE ? ':' : '#', generation);
  close_once(&fd);
}

/* Written by hand, lowest digit first, because printf would be most of the cost of a scan.
   extension/agent/stamp.ts must give the same. */
void entry_stamp(const Entry *entry, char stamp[STAMP_SIZE]) {
  const struct stat *s = &entry->stat;
  const uint64_t fields[] = {s->st_ino, s->st_size, s->st_mode, nanoseconds(s->st_mtim), nanoseconds(s->st_ctim)};
  for (size_t i = 0; i < COUNT(fields); i++) {
    if (i > 0) *stamp++ = '-';
    for (uint64_t rest = fields[i]; rest > 0; rest >>= 4) *stamp++ = "0123456789abcdef"[rest & 15];
  }
  *stamp = '\0';
}

bool entry_has_stamp(const Entry *entry, const char *stamp) {
  char actual[STAMP_SIZE];
  entry_stamp(entry, actual);
  return strcmp(actual, stamp) == 0;
}

static void put_mtime(Buffer *buffer, const Entry *entry) {
  put_u64(buffer, (int64_t)entry->stat.st_mtim.tv_sec * 1000 + entry->stat.st_mtim.tv_nsec / 1000000);
}

static void put_stamp(Buffer *buffer, const Entry *entry) {
  char stamp[STAMP_SIZE];
  entry_stamp(entry, stamp);
  put_string(buffer, stamp);
}

void put_entry(Buffer *buffer, const Entry *entry) {
  bool private = (entry->stat.st_mode & 0077) == 0, detailed = sends_details;
  switch (entry->stat.st_mode & S_IFMT) {
    case S_IFREG:
      put_u8(buffer, private && detailed ? ENTRY_PRIVATE_FILE : ENTRY_FILE);
      put_u8(buffer, entry->racy);
      put_u8(buffer, (entry->stat.st_mode & S_IXUSR) != 0);
      put_u64(buffer, entry->stat.st_size);
      put_mtime(buffer, entry);
      put_stamp(buffer, entry);
      break;
    case S_IFLNK:
      put_u8(buffer, ENTRY_LINK);
      put_u8(buffer, entry->racy);
      put_stamp(buffer, entry);
      put_string(buffer, entry->target);
      break;
    case S_IFDIR:
      put_u8(buffer, detailed ? ENTRY_DETAILED_FOLDER : ENTRY_FOLDER);
      put_mtime(buffer, entry);
      if (!detailed) break;
      put_u8(buffer, private);
      put_string(buffer, entry->identity);
      break;
    default:
      put_u8(buffer, ENTRY_SPECIAL);
  }
}
