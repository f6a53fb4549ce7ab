import { expect, test } from 'vitest';
import { diskWorkspace, syncedRig } from '../support/sync-scenarios/rig';

/** Two sandboxes have made the same fix, and the first one's is accepted. */
async function afterAcceptingOne() {
  const first = await syncedRig(diskWorkspace(), { lib: 'bug', old: 'unused' }, { mode: 'review' });
  const second = await syncedRig(diskWorkspace(), {}, { mode: 'review', beside: first });
  for (const rig of [first, second]) {
    await rig.inSandbox('printf fix > lib; mkdir test; printf new > test/lib; rm old');
    await rig.sync.sync();
  }
  await first.sync.decide('sandbox', [{ path: '' }]);
  expect((await second.sync.sync()).pending).toEqual([]);
  return second;
}

test("taking back one sandbox's fix leaves the other's same fix held, also after a restart", async () => {
  const second = await afterAcceptingOne();
  await second.restart();
  await second.atHome('printf bug > lib; rm -r test; printf unused > old');
  await second.sync.sync();
  expect(await second.sandboxFiles()).toEqual({ lib: 'fix', 'test/lib': 'new' });
  expect(second.pending()).toEqual(['held modify lib', 'held delete old', 'held add test/lib']);
});

test('building on the fix reaches the other sandbox as any edit does', async () => {
  const second = await afterAcceptingOne();
  for (const text of ['better fix', 'bug']) {
    await second.atHome(`printf '${text}' > lib`);
    expect((await second.sync.sync()).pending).toEqual([]);
    expect((await second.sandboxFiles()).lib).toBe(text);
  }
});

test('the status counts what a push sandbox keeps to itself', async () => {
  const rig = await syncedRig(diskWorkspace(), { a: '1' }, { mode: 'push' });
  expect(rig.sync.status.differing).toBe(0);
  await rig.inSandbox('echo 2 > a; mkdir out; echo 3 > out/b');
  await rig.sync.sync();
  expect(rig.sync.status.differing).toBe(2);
});
