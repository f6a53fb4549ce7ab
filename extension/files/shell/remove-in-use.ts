/**
 * FOLDER: removes one that programs may still write to by its path. It is renamed first, since `rm` gives up on a
 * folder that gains a file meanwhile.
 */
export const REMOVE_IN_USE = 'mv "$1" "$1.gone" 2>/dev/null; rm -rf "$1" "$1.gone"';
