import { describe, expect, onTestFinished, test } from 'vitest';
import type { Files } from '../../../extension/sandbox/files';
import type { Setup } from './helpers';

export async function watching(files: Files, folders: string[]) {
  const seen = new Set<string>();
  const watch = await files.watch((event) => {
    for (const path of event.kind === 'changed' ? event.paths : [`<${event.kind}>`]) seen.add(path);
  });
  onTestFinished(() => watch.close());
  await watch.add(folders);
  const expectSeen = (...paths: string[]) =>
    expect.poll(() => [...seen]).toEqual(expect.arrayContaining(paths));
  return { watch, seen, expectSeen };
}

export function describeWatching(setup: Setup) {
  describe('watch', () => {
    test('reports each kind of change to the children of added folders', async () => {
      const { files, run } = await setup();
      await run('mkdir sub; touch edited removed old mode');
      const { expectSeen } = await watching(files, ['', 'absent', 'sub', 'sub']);
      await run(`echo a >> edited; rm removed; mv old sub/new; chmod +x mode; mkdir made; : > 'sub/é x'`);
      await expectSeen('edited', 'removed', 'old', 'sub/new', 'mode', 'made', 'sub/é x');
    });

    test('follows a replaced or moved folder once it is added again', async () => {
      const { files, run } = await setup();
      await run('mkdir replaced old');
      const { watch, expectSeen } = await watching(files, ['', 'replaced', 'old']);
      await run('rmdir replaced; mkdir replaced; mv old new');
      await watch.add(['replaced', 'new']);
      await run(': > replaced/file; : > new/file');
      await expectSeen('replaced/file', 'new/file');
    });

    test('is silent once closed, while another goes on', async () => {
      const { files, run } = await setup();
      const closed = await watching(files, ['']);
      const open = await watching(files, ['']);
      closed.watch.close();
      await run(': > file');
      await open.expectSeen('file');
      expect([...closed.seen]).not.toContain('file');
    });
  });
}
