/* What is known of one name in a folder, and how that is sent. */
#pragma once
#include <limits.h>
#include <sys/stat.h>
#include <time.h>

#include "wire.h"

#define STAMP_SIZE 96

enum { ENTRY_NONE, ENTRY_FILE, ENTRY_LINK, ENTRY_FOLDER, ENTRY_SPECIAL, ENTRY_UNREADABLE, ENTRY_PRIVATE_FILE, ENTRY_DETAILED_FOLDER };

typedef struct {
  struct stat stat;
  /* Another edit could still leave the stamp as it is. */
  bool racy;
  /* Of a folder, after `entry_identify`. Otherwise empty. */
  char identity[STAMP_SIZE];
  char target[PATH_MAX];
} Entry;

/* Never follows a link. An empty name means `folder` itself, which may then be a file. Sets errno. */
bool entry_examine(Entry *entry, int folder, const char *name);
void entry_identify(Entry *entry, int folder, const char *name);
void entry_stamp(const Entry *entry, char stamp[STAMP_SIZE]);
bool entry_has_stamp(const Entry *entry, const char *stamp);
void put_entry(Buffer *buffer, const Entry *entry);

/* Whether the host knows revision 1 of the protocol. */
void entry_send_details(bool send);
bool entry_sends_details(void);

/* The time that the kernel would give a file that is written now. */
struct timespec file_clock(void);
bool same_time(struct timespec a, struct timespec b);
