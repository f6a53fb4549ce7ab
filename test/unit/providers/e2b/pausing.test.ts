import { expect, test } from 'vitest';
import { accountForTest } from '../../../support/e2b/fixture';
import { operation } from '../../../support/provider-context';

const timeScale = 0.01;

test('a resume waits out a pause that takes longer than a request may', async () => {
  const { provider, create } = await accountForTest({ timeScale });
  const { ref, machine } = await create();
  machine.saveSeconds = [150];
  void machine.expire();
  await provider.start(ref, operation());
  expect(machine.state).toBe('running');
});

test('a renewal that crosses a pause does not undo it', async () => {
  const { provider, create, server } = await accountForTest();
  const { ref, machine } = await create();
  // The first request is answered, and has no effect, as if a renewal had come right after it.
  const { endIn } = machine;
  machine.endIn = () => (machine.endIn = endIn);
  await provider.pause!(ref, operation());
  expect(machine.state).toBe('paused');
  expect(server.requests).not.toContain(`POST /sandboxes/${ref.id}/pause`);
});

test('an adopted sandbox that its time-out would delete is paused by request, and its loss is told', async () => {
  const { provider, server, newRef } = await accountForTest({ timeScale });
  const [quick, slow] = [await server.createForeign(), await server.createForeign()];
  await provider.pause!({ ...newRef(), id: quick.id }, operation());
  expect(quick.state).toBe('paused');
  slow.saveSeconds = [90];
  await expect(provider.pause!({ ...newRef(), id: slow.id }, operation())).rejects.toThrow(/E2B lost/);
});

test('a pause that E2B fails to save is not taken for a success, although an older one is left', async () => {
  const { provider, create } = await accountForTest();
  const { ref, machine } = await create();
  await provider.pause!(ref, operation());
  machine.savedAt! -= 60_000;
  await provider.pause!(ref, operation());
  await provider.start(ref, operation());
  machine.saveSeconds = ['fails'];
  await expect(provider.pause!(ref, operation())).rejects.toThrow(/back at its previous pause/);
  expect(machine.state).toBe('paused');
});

test.each([90, 'fails'] as const)(
  'a snapshot that kills the machine (%s) keeps the sandbox',
  async (save) => {
    const { provider, create, server } = await accountForTest({ timeScale });
    const { ref, machine } = await create();
    machine.saveSeconds = [0, save];
    await expect(provider.checkpoints!.save(ref, operation())).rejects.toThrow(/sandbox was kept/);
    expect([machine.state, server.snapshots.size]).toEqual(['paused', 0]);
  },
);

test('a checkpoint does not shorten a lifetime', async () => {
  const { provider, create } = await accountForTest();
  const { ref, machine } = await create({ lifetimeMinutes: 5 });
  machine.endIn(50 * 60_000);
  await provider.checkpoints!.save(ref, operation());
  expect(machine.endAt - Date.now()).toBeGreaterThan(45 * 60_000);
});
