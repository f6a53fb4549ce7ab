#include "users.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support.h"
#include "workspace.h"

#define SURVEY_LASTS_MS 250
#define KERNEL_THREADS "/proc/2/task/2/children"

typedef struct {
  dev_t device;
  ino_t inode;
  int pid;
  bool locked;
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
  if (file.locked || (flags & (O_WRONLY | O_RDWR))) put_bytes(&survey->files, &file, sizeof file);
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
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  int64_t age_ms = (now.tv_sec - survey->taken.tv_sec) * 1000 + (now.tv_nsec - survey->taken.tv_nsec) / 1000000;
  if (age_ms < SURVEY_LASTS_MS && (survey->taken.tv_sec || survey->taken.tv_nsec)) return;
  survey_free(survey);
  /* Most processes are the kernel's, and looking at each would slow every save. */
  char threads[1024] = " 1 2 ", word[16];
  read_line(KERNEL_THREADS, threads + strlen(threads), sizeof threads - strlen(threads));
  DIR *processes = opendir("/proc");
  for (const char *name; processes && (name = next_name(processes));) {
    int pid = atoi(name);
    if (pid > 0 && snprintf(word, sizeof word, " %d ", pid) > 0 && !strstr(threads, word)) note_process(survey, pid);
  }
  if (processes) closedir(processes);
  clock_gettime(CLOCK_MONOTONIC, &survey->taken);
}

bool is_watched(Survey *survey, ino_t inode) {
  refresh(survey);
  for (size_t at = 0; at < buffer_size(&survey->watched); at += sizeof inode) {
    if (memcmp(buffer_front(&survey->watched) + at, &inode, sizeof inode) == 0) return true;
  }
  return false;
}

/* The kernel refuses a read lease on a file that anybody can write, and a write lease on one that anybody else has
   open. It sends SIGIO to a holder who is in the way, which the first process ignores. */
static bool is_lease_refused(int fd, int kind) {
  if (fcntl(fd, F_SETLEASE, kind) < 0) return errno == EAGAIN;
  fcntl(fd, F_SETLEASE, F_UNLCK);
  return false;
}

bool is_only_user(int fd) {
  return !is_lease_refused(fd, F_WRLCK);
}

bool is_being_written(Survey *survey, int folder, const char *name, char program[PROGRAM_SIZE]) {
  struct stat status;
  *program = '\0';
  if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(status.st_mode)) return false;
  refresh(survey);
  int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  bool writable = fd >= 0 && is_lease_refused(fd, F_RDLCK);
  close_once(&fd);
  for (size_t at = 0; at < buffer_size(&survey->files); at += sizeof(OpenFile)) {
    OpenFile file;
    memcpy(&file, buffer_front(&survey->files) + at, sizeof file);
    if (file.inode != status.st_ino || file.device != status.st_dev || !(writable || file.locked)) continue;
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/comm", file.pid);
    read_line(path, program, PROGRAM_SIZE);
    return true;
  }
  return writable;
}
