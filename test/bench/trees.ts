import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { temporaryFolder } from '../support/folders';
import { timed } from './measure';

/** Files of 5,000 bytes of text, 20 to a folder, and 25 of those folders to a parent. */
export function makeTree(files: number) {
  const root = temporaryFolder();
  for (let file = 0; file < files; file++) {
    const folder = path.join(root, `group${Math.floor(file / 500)}`, `folder${Math.floor(file / 20) % 25}`);
    if (file % 20 === 0) mkdirSync(folder, { recursive: true });
    writeFileSync(path.join(folder, `file${file % 20}.txt`), randomBytes(3750).toString('base64'));
  }
  return root;
}

/** So that nobody pays for writing what the one before left in memory. */
export function flushDisks() {
  execFileSync('sync');
}

export function rsync(from: string, to: string) {
  return timed(() => execFileSync('rsync', ['-a', '--delete', `${from}/`, to]));
}

export function unison(one: string, other: string, archives: string) {
  const env = { ...process.env, UNISON: archives };
  return timed(() => execFileSync('unison', [one, other, '-batch', '-silent'], { env, stdio: 'ignore' }));
}

/** Times the first pass alone: the sandbox boots on an empty folder, which the tree is then moved into. */
export async function firstSync(
  client,
  tree: string,
  files: number,
  request,
  afterwards?: (name: string) => Promise<unknown>,
) {
  const folder = temporaryFolder();
  const move = (from, to) =>
    readdirSync(from).forEach((name) => renameSync(path.join(from, name), path.join(to, name)));
  const { name } = await client.call.boot({ ...request, sync: { folder, watch: false } });
  move(tree, folder);
  flushDisks();
  const milliseconds = await timed(async () => {
    const { toSandbox, failed } = await client.call.sync(name);
    expect(failed).toEqual([]);
    expect(toSandbox).toBeGreaterThanOrEqual(files);
  });
  await afterwards?.(name);
  await client.call.destroy(name, { force: true });
  move(folder, tree);
  return milliseconds;
}
