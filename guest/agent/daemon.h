/* The process that outlives its links, so that terminals do. Its socket and its lock are in the working folder. */
#pragma once
#include <stdbool.h>

/* The first byte on a connection, which the daemon sends back once it has done that. A daemon may be older than its
   caller, so these never change. */
typedef enum { REQUEST_LINK = 'L', REQUEST_STOP = 'S' } Request;

/* Returns a connection, or -1. */
int daemon_dial(void);

/* Returns false if another daemon holds the lock. Otherwise the new one can be dialled at once. */
bool daemon_start(const char *root, bool stage);
