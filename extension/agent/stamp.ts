/** The stamp that the agent gives a file whose times are in whole seconds: see `entry_stamp` in guest/agent/entry.c. */
export function stampOf(file: Record<'inode' | 'size' | 'mode' | 'mtime' | 'ctime', number>): string {
  const nanoseconds = (seconds: number) => BigInt(seconds) * 1_000_000_000n;
  return [file.inode, file.size, file.mode, nanoseconds(file.mtime), nanoseconds(file.ctime)]
    .map((field) => (field ? [...field.toString(16)].reverse().join('') : ''))
    .join('-');
}
