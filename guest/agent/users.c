#include "users.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "site.h"
#include "support.h"
#include "workspace.h"

#define SURVEY_LASTS_MS 250
/* Among thousands of processes a survey is slow, and must still leave most of the time to the work. */
#define LASTS_TIMES_ITS_COST 4
#define KERNEL_THREADS "/proc/2/task/2/children"

typedef struct {
  dev_t device;
  ino_t inode;
  int pid;
  bool locked, writable;
} OpenFile;

static void read_line(const char *path, char *line, size_t size) {
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  ssize_t length = fd < 0 ? 0 : read(fd, line, size - 1);
  line[length > 0 ? length : 0] = '\0';
  line[strcspn(line, "\n")] = '\0';
  close_once(&fd);
}

static void note_descriptor(Survey *survey, int pid, int descriptors, const char *number) {
  struct stat status;
  if (fstatat(descriptors, number, &status, 0) < 0) return;
  /* An inotify descriptor has no type, or that of a file, depending on the kernel. */
  if ((status.st_mode & S_IFMT) != 0 && !S_ISREG(status.st_mode)) return;
  char line[256];
  snprintf(line, sizeof line, "/proc/%d/fdinfo/%s", pid, number);
  FILE *info = fopen(line, "re");
  if (!info) return;
  OpenFile file = {.device = status.st_dev, .inode = status.st_ino, .pid = pid};
  unsigned flags = 0;
  while (fgets(line, sizeof line, info)) {
    unsigned long long watched;
    if (sscanf(line, "inotify wd:%*x ino:%llx", &watched) == 1) put_bytes(&survey->watched, &(ino_t){watched}, sizeof(ino_t));
    else if (strncmp(line, "lock:", 5) == 0) file.locked |= !strstr(line, "LEASE");
    else sscanf(line, "flags: %o", &flags);
  }
  fclose(info);
  file.writable = flags & (O_WRONLY | O_RDWR);
  if (file.locked || file.writable) put_bytes(&survey->files, &file, sizeof file);
}

static void note_process(Survey *survey, int pid) {
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/fd", pid);
  DIR *descriptors = opendir(path);
  if (!descriptors) return;
  for (const char *number; (number = next_name(descriptors));) note_descriptor(survey, pid, dirfd(descriptors), number);
  closedir(descriptors);
}

void survey_free(Survey *survey) {
  buffer_free(&survey->files);
  buffer_free(&survey->watched);
  *survey = (Survey){0};
}

static void refresh(Survey *survey) {
  int64_t begun_ms = monotonic_ms();
  if (begun_ms < survey->expires_ms) return;
  survey_free(survey);
  /* Most of a machine's processes are the kernel's, and looking at each would slow every save. */
  char skipped[1024], word[16];
  int length = snprintf(skipped, sizeof skipped, OWNS_MACHINE ? " %d 2 " : " %d ", getpid());
  if (OWNS_MACHINE) read_line(KERNEL_THREADS, skipped + length, sizeof skipped - length);
  DIR *processes = opendir("/proc");
  for (const char *name; processes && (name = next_name(processes));) {
    int pid = atoi(name);
    if (pid > 0 && snprintf(word, sizeof word, " %d ", pid) > 0 && !strstr(skipped, word)) note_process(survey, pid);
  }
  if (processes) closedir(processes);
  int64_t now_ms = monotonic_ms();
  survey->expires_ms = now_ms + MAX(SURVEY_LASTS_MS, LASTS_TIMES_ITS_COST * (now_ms - begun_ms));
}

bool is_watched(Survey *survey, ino_t inode) {
  refresh(survey);
  for (size_t at = 0; at < buffer_size(&survey->watched); at += sizeof inode) {
    if (memcmp(buffer_front(&survey->watched) + at, &inode, sizeof inode) == 0) return true;
  }
  return false;
}

typedef enum { LEASE_GRANTED, LEASE_REFUSED, LEASE_UNAVAILABLE } Lease;

/* These refuse a lease whenever their server has not lent them the file. */
static bool is_on_network_disk(int fd) {
  struct statfs disk;
  uint32_t type = fstatfs(fd, &disk) == 0 ? disk.f_type : 0;
  return type == NFS_SUPER_MAGIC || type == CIFS_SUPER_MAGIC || type == SMB2_SUPER_MAGIC;
}

/* The kernel refuses a read lease on a file that anybody can write, and a write lease on one that anybody else has
   open. Only a file's owner may ask. */
static Lease try_lease(int fd, int kind) {
  if (fcntl(fd, F_SETLEASE, kind) < 0) return errno == EAGAIN && !is_on_network_disk(fd) ? LEASE_REFUSED : LEASE_UNAVAILABLE;
  fcntl(fd, F_SETLEASE, F_UNLCK);
  return LEASE_GRANTED;
}

bool is_only_user(int fd) {
  return try_lease(fd, F_WRLCK) == LEASE_GRANTED;
}

bool is_being_written(Survey *survey, int folder, const char *name, char program[PROGRAM_SIZE]) {
  struct stat status;
  *program = '\0';
  if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(status.st_mode)) return false;
  refresh(survey);
  int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  Lease lease = try_lease(fd, F_RDLCK);
  close_once(&fd);
  for (size_t at = 0; at < buffer_size(&survey->files); at += sizeof(OpenFile)) {
    OpenFile file;
    memcpy(&file, buffer_front(&survey->files) + at, sizeof file);
    bool in_use = file.locked || (file.writable && lease != LEASE_GRANTED);
    if (file.inode != status.st_ino || file.device != status.st_dev || !in_use) continue;
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/comm", file.pid);
    read_line(path, program, PROGRAM_SIZE);
    return true;
  }
  return lease == LEASE_REFUSED;
}
