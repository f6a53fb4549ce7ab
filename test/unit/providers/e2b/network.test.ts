import { describe, expect, test } from 'vitest';
import { accountForTest } from '../../../support/e2b/fixture';
import { operation } from '../../../support/provider-context';

test('the allowed hosts become the only destinations, and can be taken back', async () => {
  const { provider, create } = await accountForTest();
  const { ref, machine } = await create();
  for (const allowOut of [['one.example', '*.two.example'], []]) {
    await provider.allowHosts!(ref, allowOut);
    expect(machine.egress).toEqual({ allowOut, denyOut: ['0.0.0.0/0'], allow_internet_access: false });
  }
});

test('entries lose their ports, and what E2B cannot open is left out', async () => {
  const { provider, create } = await accountForTest();
  const { ref, machine } = await create();
  await provider.allowHosts!(ref, [
    'a.example:443',
    'a.example',
    'b.example:22',
    '192.0.2.1:5432',
    '[2001:db8::1]:80',
    '0.0.0.0:3000',
    '[::]:3000',
  ]);
  expect(machine.egress).toMatchObject({ allowOut: ['a.example', '192.0.2.1', '2001:db8::1'] });
});

test('there is a list only without internet', async () => {
  const { provider } = await accountForTest();
  expect((await provider.traits({ internet: false })).capabilities).toContain('network');
  expect((await provider.traits({ internet: true })).capabilities).not.toContain('network');
});

test('the list leaves alone a sandbox that has internet, is adopted or is paused', async () => {
  const { provider, create, server, newRef } = await accountForTest();
  const [open, paused] = [await create({ internet: true }), await create()];
  await paused.machine.pause();
  const adopted = { ...newRef(), id: (await server.createForeign()).id };
  for (const ref of [open.ref, paused.ref, adopted]) await provider.allowHosts!(ref, ['one.example']);
  expect(server.machines().map(({ egress }) => egress)).toEqual([{}, {}, {}]);
  expect(paused.machine.state).toBe('paused');
});

describe('a host that may have been revoked', () => {
  async function allowed() {
    const account = await accountForTest();
    const made = await account.create();
    await account.provider.allowHosts!(made.ref, ['one.example']);
    return { ...account, ...made };
  }

  test('is closed before a pause, so that a resume opens nothing', async () => {
    const { provider, ref, machine } = await allowed();
    await provider.pause!(ref, operation());
    expect(machine.egress).toMatchObject({ allowOut: [] });
  });

  test("is closed before a checkpoint's pause too", async () => {
    const { provider, ref, machine } = await allowed();
    await provider.checkpoints!.save(ref, operation());
    expect(machine).toMatchObject({ state: 'running', egress: { allowOut: [] } });
  });

  test("is closed on resuming from E2B's own pause, or else the sandbox is paused again", async () => {
    const { provider, ref, machine, server } = await allowed();
    await machine.expire();
    server.fail({ route: /network/, status: 500, times: 1 });
    await expect(provider.start(ref, operation())).rejects.toMatchObject({ code: 'unavailable' });
    expect(machine.state).toBe('paused');
    await provider.start(ref, operation());
    expect(machine).toMatchObject({ state: 'running', egress: { allowOut: [] } });
  });

  test('is closed at the next renewal, if the rules could not be sent', async () => {
    const { provider, ref, machine, server } = await allowed();
    server.fail({ route: /network/, status: 500, times: 1 });
    await expect(provider.allowHosts!(ref, ['two.example'])).rejects.toThrow();
    await provider.renew!(ref);
    expect(machine.egress).toMatchObject({ allowOut: ['two.example'] });
  });

  test("is closed although E2B's record says so already, which changes before the machine does", async () => {
    const { provider, ref, server } = await allowed();
    server.fail({ route: /network/, status: 500, times: 1, served: true });
    await expect(provider.allowHosts!(ref, [])).rejects.toThrow();
    await provider.allowHosts!(ref, []);
    expect(server.requests.at(-1)).toMatch(/^PUT .*network$/);
  });
});

test("a port's address comes with who can reach it", async () => {
  const { create, connect, server, newRef } = await accountForTest();
  const { ref } = await create();
  expect((await connect(ref)).portUrl!(3000)).toEqual({
    url: `https://3000-${ref.id}.e2b.invalid`,
    audience: expect.stringMatching(/private.*publicPorts/),
  });
  const adopted = { ...newRef(), id: (await server.createForeign()).id };
  for (const open of [(await create({ publicPorts: true })).ref, adopted]) {
    expect((await connect(open)).portUrl!(3000).audience).toMatch(/^Anyone on the internet/);
  }
});
