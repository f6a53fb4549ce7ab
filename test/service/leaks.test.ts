import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { descendantsOf } from '../support/faults/bench';
import { temporaryFolder } from '../support/folders';
import { openTerminal } from '../support/terminal-view';

const MB = 2 ** 20;
const WARM_UP = 5;

// A VM that leaked would hold 256 MB, so a few cycles tell.
test.each([
  ['local', 50],
  ['v86', Number(process.env.SANDPIPER_VM_CYCLES ?? 6)],
])(
  'on %s, memory, open files, threads and children are level after %i cycles',
  { timeout: 900_000 },
  async (provider, cycles) => {
    const sandpiper = Sandpiper.forTest();
    const client = await sandpiper.connect();
    const pid = sandpiper.servicePid;
    const folder = temporaryFolder({ 'src/a.txt': 'a' });
    const cycle = async () => {
      const { name } = await client.call.boot({ provider, sync: { folder } });
      const view = await openTerminal(client, name);
      expect(await client.call.destroy(name, { endPrograms: true })).toMatchObject({ outcome: 'destroyed' });
      await view.ended;
    };
    const resources = () => ({
      files: readdirSync(`/proc/${pid}/fd`).length,
      threads: readdirSync(`/proc/${pid}/task`).length,
      children: descendantsOf(pid).length,
    });
    const memory = () => 1024 * Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);

    for (let round = 0; round < Math.min(WARM_UP, cycles / 3); round++) await cycle();
    await expect.poll(() => resources().children).toBe(0);
    const before = { ...resources(), memory: memory() };
    for (let round = 0; round < cycles; round++) await cycle();

    for (const kind of ['files', 'threads', 'children']) {
      await expect.poll(() => resources()[kind], { message: kind }).toBeLessThanOrEqual(before[kind]);
    }
    await expect.poll(memory).toBeLessThan(before.memory + 40 * MB);
    console.log(provider, before, { ...resources(), memory: memory() });
  },
);
