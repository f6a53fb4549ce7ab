/* Renames that not every disk offers. NFS, for one, has neither. These return 0, or -1 with errno set. */
#pragma once

/* Fails with EEXIST if the new name is taken. */
int rename_if_free(int folder, const char *name, int new_folder, const char *new_name);

/* Swaps two entries. `spare` is a free name in `other_folder`. */
int exchange(int folder, const char *name, int other_folder, const char *other_name, const char *spare);
