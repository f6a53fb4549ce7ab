/**
 * Rewrites paths in the synced folder, as `${workspaceFolder}` and `${file}` give them, into the sandbox's.
 * A backslash that follows on Windows is a separator, up to the end of the word or, in `wholeWord`, of the text.
 */
export function toSandboxPaths(text: string, folder: string, root: string, wholeWord = true): string {
  const escaped = folder.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const isWindows = folder.includes('\\') && !folder.startsWith('/');
  const rest = isWindows ? (wholeWord ? '[^;]*' : `[^\\s"';]*`) : '';
  const path = new RegExp(
    `(?<![\\w./\\\\-])${escaped}(?![^/\\\\\\s"':;,)])(${rest})`,
    isWindows ? 'gi' : 'g',
  );
  return text.replace(path, (_match, below: string) => root + below.replaceAll('\\', '/'));
}
