import { expect, test } from 'vitest';
import { createE2bProvider } from '../../../../extension/providers/e2b/provider';
import { accountForTest, sandboxForTest } from '../../../support/e2b/fixture';
import { sh } from '../../../support/processes';
import { operation } from '../../../support/provider-context';

async function saved() {
  const setup = await sandboxForTest();
  await sh(setup.sandbox, 'echo saved >file');
  await setup.sandbox.close();
  const checkpoints = setup.provider.checkpoints!;
  return { ...setup, checkpoints, checkpoint: await checkpoints.save(setup.ref, operation()) };
}

test('a rollback gives a new sandbox with the same identity and rules, each time', async () => {
  const { provider, checkpoints, checkpoint, connect, ref, server } = await saved();
  for (let round = 0; round < 2; round++) {
    await sh(await connect(ref), 'echo spoiled >file');
    const id = await checkpoints.restore(ref, checkpoint, operation());
    await provider.destroy(ref);
    ref.id = id;
    expect(await provider.find(ref)).toMatchObject([{ id, identity: ref.identity }]);
    expect(await sh(await connect(ref), 'cat file')).toBe('saved\n');
  }
  expect(server.machines()[0].creation).toMatchObject({ autoPause: true, allow_internet_access: false });
});

test('a paused sandbox is saved, once although the first answer is lost', async () => {
  const { provider, create, server } = await accountForTest();
  const { ref, machine } = await create();
  await machine.pause();
  server.fail({ route: /snapshots/, status: 502, times: 1, served: true });
  const checkpoint = await provider.checkpoints!.save(ref, operation());
  expect([...server.snapshots.keys()]).toEqual([checkpoint]);
});

test('a fork outlives its source and its checkpoint, whose snapshot goes after it', async () => {
  const { provider, checkpoints, checkpoint, connect, ref, newRef, server, context } = await saved();
  const copy = newRef();
  copy.id = await checkpoints.fork(copy, ref, checkpoint, operation());
  await provider.destroy(ref);
  await checkpoints.remove(ref, checkpoint);
  await provider.release!([copy]);
  expect(await provider.find(copy)).toMatchObject([{ identity: copy.identity }]);
  expect(await sh(await connect(copy), 'cat file')).toBe('saved\n');

  await provider.destroy(copy);
  await createE2bProvider(context).release!([]);
  expect(server.snapshots.size).toBe(0);
});

test('a checkpoint can be removed twice, and a rollback to it then leaves the sandbox as it was', async () => {
  const { checkpoints, checkpoint, ref, server, machine } = await saved();
  await checkpoints.remove(ref, checkpoint);
  await checkpoints.remove(ref, checkpoint);
  await expect(checkpoints.restore(ref, checkpoint, operation())).rejects.toThrow(/snapshot was deleted/);
  expect(server.machines()).toEqual([machine]);
});

test('an adopted sandbox is not replaced by a rollback', async () => {
  const { provider, server, newRef } = await accountForTest();
  const ref = { ...newRef(), id: (await server.createForeign()).id };
  const checkpoint = await provider.checkpoints!.save(ref, operation());
  await expect(provider.checkpoints!.restore(ref, checkpoint, operation())).rejects.toThrow(/adopted. Fork/);
});
