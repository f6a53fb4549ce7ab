import { expect, test } from 'vitest';
import { recorder } from '../support/sync-doubles';
import { createRig, diskWorkspace, numbered } from '../support/sync-scenarios/rig';

const FILES = numbered(20);

async function prefilled(settings = {}) {
  const workspace = diskWorkspace();
  const rig = await createRig(workspace, FILES, settings);
  await rig.sync.disconnect();
  expect(await rig.sync.prefill(workspace.files, new AbortController().signal)).toBe(20);
  return rig;
}

test('the first pass after a prefill reads nothing, and sends only what has changed since', async () => {
  const { paths, wrap } = recorder();
  const rig = await prefilled({ wrapSandbox: wrap });
  await rig.atHome('printf later > f1; rm f2');
  await rig.reconnect();
  expect(await rig.sync.sync()).toMatchObject({ toSandbox: 2, toLocal: 0, pending: [] });
  expect(paths.read).toEqual([]);
  expect(await rig.sandboxFiles()).toEqual(rig.localFiles());
});

test.each([false, true])(
  'a file that the sandbox never shows is not deleted here; killed: %s',
  async (killed) => {
    const rig = await prefilled();
    await rig.inSandbox('rm f1');
    await rig.restart({ killed });
    expect((await rig.sync.sync()).halt).toMatchObject({ deletions: 1 });
    await rig.sync.sync({ answer: 'restore' });
    expect([rig.localFiles(), await rig.sandboxFiles()]).toEqual([FILES, FILES]);
  },
);

test('once the sandbox has shown every file, its deletions are ordinary ones', async () => {
  const rig = await prefilled();
  await rig.reconnect();
  await rig.sync.sync();
  await rig.inSandbox('rm f1');
  expect(await rig.sync.sync()).toMatchObject({ toLocal: 1 });
  expect(rig.localFiles()).not.toHaveProperty('f1');
});
