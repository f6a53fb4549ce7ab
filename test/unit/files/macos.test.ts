// What macOS needs of a folder's flush and watch, run against this computer's own Perl and events.
import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { open } from 'node:fs/promises';
import path from 'node:path';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { watchFolders } from '../../../extension/files/disk/watch';
import { flushInBulk } from '../../../extension/sandbox/bulk-flush';
import { temporaryFolder, writeFiles } from '../../support/folders';

vi.mock('node:fs/promises', { spy: true });
afterEach(() => void (vi.useRealTimers(), vi.clearAllMocks()));

const NAMES = Array.from({ length: 100 }, (_, index) => `-a "b"\n${index} ø`);
const files = () => Object.fromEntries(NAMES.map((name) => [name, 'text']));

describe('a large flush', () => {
  it('empties the drive once, whatever is among the entries', async () => {
    const root = temporaryFolder({ ...files(), 'folder/file': '' });
    symlinkSync('absent', path.join(root, 'link'));
    execFileSync('mkfifo', [path.join(root, 'pipe')]);
    expect(await flushInBulk(root, [...NAMES, '', 'folder', 'link', 'pipe', 'gone'], 'darwin')).toBe(true);
    expect(open.mock.calls).toEqual([[root, 'r']]);
  });

  it('is left to the caller if the drive fails, for a few files, and on Windows', async () => {
    const root = temporaryFolder(files());
    open.mockResolvedValueOnce({ sync: () => Promise.reject(new Error('EIO')), close: async () => {} });
    expect(await flushInBulk(root, NAMES, 'darwin')).toBe(false);
    expect(await flushInBulk(root, NAMES.slice(0, 3), 'darwin')).toBe(false);
    expect(await flushInBulk(root, NAMES, 'win32')).toBe(false);
  });
});

describe('a watch', () => {
  async function watching(platform) {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval'] });
    const [root, seen] = [temporaryFolder(), { rescans: 0, onPath: undefined }];
    const listener = (event) =>
      event.kind === 'overflow' ? seen.rescans++ : event.paths.forEach(seen.onPath);
    const watch = watchFolders(root, listener, platform);
    onTestFinished(() => watch.close());
    await watch.add(['']);
    const write = (batch) =>
      new Promise((resolve) => {
        seen.onPath = (name) => name === 'last' && resolve(name);
        writeFiles(root, { ...batch, last: '' });
      });
    const rescansWithin = (ms) => ((seen.rescans = 0), vi.advanceTimersByTime(ms), seen.rescans);
    return { watch, write, rescansWithin };
  }

  it('asks for a rescan at its start, after a flood and once a minute, but not after a save', async () => {
    const { watch, write, rescansWithin } = await watching('darwin');
    expect(rescansWithin(2000)).toBe(1);
    await write({});
    expect(rescansWithin(2000)).toBe(0);
    await write(files());
    expect(rescansWithin(2000)).toBe(1);
    expect(rescansWithin(120_000)).toBe(2);
    watch.close();
    expect(rescansWithin(120_000)).toBe(0);
  });

  it('never does where the system tells of what it dropped', async () => {
    const { write, rescansWithin } = await watching('linux');
    await write(files());
    expect(rescansWithin(120_000)).toBe(0);
  });
});
