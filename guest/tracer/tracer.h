/* What the tracer's parts share. The records that it prints are described in main.c. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Programs are numbered from 1, in the order of their starts. 0 is none. */
typedef uint32_t Program;

bool programs_prepare(void);
/* Follows this process and all that it starts. Returns false with errno set. */
bool programs_follow(pid_t pid);
/* Deals with one process that has stopped or ended. Returns false if there was none. */
bool programs_step(void);
Program programs_newest_running(void);
void programs_print_running(void);

/* Returns a descriptor that is readable when a file has been touched, or -1 with errno set. */
int decoys_watch(char **paths, int count);
/* Prints what has happened to them since the last call. */
void decoys_print(void);
