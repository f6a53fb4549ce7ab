import { readdirSync, readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Sandpiper } from '../support/cli';
import { descendantsOf } from '../support/faults/bench';
import { temporaryFolder } from '../support/folders';
import { installWithService } from '../support/installation';
import { openTerminal } from '../support/terminal-view';
import { LOCAL_AND_V86, scaled } from '../support/thorough';

const MB = 2 ** 20;
const WARM_UP = 5;

// A VM that leaked would hold 256 MB, so a few cycles tell.
const CYCLES = { local: scaled(20, 50), v86: Number(process.env.SANDPIPER_VM_CYCLES ?? 6) };

test.each(LOCAL_AND_V86.map((provider) => [provider, CYCLES[provider]]))(
  'on %s, memory, open files, threads and children are level after %i cycles',
  { timeout: 900_000 },
  async (provider, cycles) => {
    const { root, dist } = await installWithService(
      path.join(import.meta.dirname, '../support/weighed-service.ts'),
    );
    onTestFinished(() => rmSync(root, { recursive: true }));
    const sandpiper = Sandpiper.forTest({}, dist).warmed();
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
    const memory = async () => {
      const file = path.join(sandpiper.home, 'memory.json');
      rmSync(file, { force: true });
      process.kill(pid, 'SIGUSR2');
      const { heapUsed, external, rss } = await vi.waitFor(
        () => JSON.parse(readFileSync(file, 'utf8')),
        60_000,
      );
      return { heapMB: heapUsed / MB, buffersMB: external / MB, residentMB: rss / MB };
    };

    for (let round = 0; round < Math.min(WARM_UP, cycles / 3); round++) await cycle();
    await expect.poll(() => resources().children).toBe(0);
    const before = { ...resources(), ...(await memory()) };
    for (let round = 0; round < cycles; round++) await cycle();

    for (const kind of ['files', 'threads', 'children']) {
      await expect.poll(() => resources()[kind], { message: kind }).toBeLessThanOrEqual(before[kind]);
    }
    // Compiled code adds a little, and the system is slow to get back what was freed.
    await expect.poll(async () => (await memory()).heapMB).toBeLessThan(before.heapMB + 6);
    // msgpackr keeps one buffer of four times its largest message, which is at most 4 MB.
    const buffersMB = provider === 'v86' ? 18 : 4;
    await expect.poll(async () => (await memory()).buffersMB).toBeLessThan(before.buffersMB + buffersMB);
    expect((await memory()).residentMB).toBeLessThan(before.residentMB + 150);
    console.log(provider, before, { ...resources(), ...(await memory()) });
  },
);
