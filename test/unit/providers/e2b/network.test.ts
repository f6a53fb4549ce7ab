import { expect, test } from 'vitest';
import { accountForTest } from '../../../support/e2b/fixture';

test('the allowed hosts become the only destinations, and can be taken back', async () => {
  const { provider, create } = await accountForTest();
  const { ref, machine } = await create();
  for (const allowOut of [['one.example', '*.two.example'], []]) {
    await provider.allowHosts!(ref, allowOut);
    expect(machine.egress).toEqual({ allowOut, denyOut: ['0.0.0.0/0'], allow_internet_access: false });
  }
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
