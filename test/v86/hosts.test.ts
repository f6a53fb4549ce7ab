// What must hold in both hosts, and on the way from one to the other.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import type { Sandbox, SandboxRef } from '../../extension/sandbox/provider';
import { screenOf } from '../support/processes';
import { closing, sh, spyOnFiles, V86Bench } from '../support/v86';
import { Pages } from '../support/v86-pages';

const pages = new Pages();
const bench = new V86Bench({ openPage: pages.open }).warmed();
let ref: SandboxRef;

beforeAll(async () => ({ ref } = await bench.boot()));
afterAll(async () => {
  await bench.dispose();
  await pages.dispose();
});

const tabsClosed = () => vi.waitFor(() => expect(pages.tabs).toEqual([]), 60_000);

async function runningIn(host: string) {
  await bench.provider.stop!(ref);
  await tabsClosed();
  return bench.start(ref, { host });
}

const frame = () => pages.tabs[0]!.frameLocator('iframe');

describe.each([
  ['background', 'webview'],
  ['webview', 'background'],
])('in the %s host', (host, other) => {
  let sandbox: Sandbox;
  beforeAll(async () => void (sandbox = await runningIn(host)));

  test('the machine has no network device', async () => {
    const classes = await sh(sandbox, 'cat /sys/bus/pci/devices/*/class');
    expect(classes).toMatch(/^0x0101/m);
    expect(classes).not.toMatch(/^0x02/m);
    expect(await sh(sandbox, 'ls /sys/class/net')).toBe('lo\n');
  });

  test.each([
    ["the guest's fsync", () => sh(sandbox, 'date > synced; sync synced')],
    ['Files.flush', () => sandbox.files!.flush()],
  ])("%s returns only after the host's file is synced", async (_name, flush) => {
    await sandbox.files!.flush();
    const synced = await spyOnFiles('datasync');
    let slowSyncs = 0;
    // Slow enough that a flush which did not wait for it would return first.
    synced.mockImplementation(() => new Promise((resolve) => setTimeout(() => resolve(slowSyncs++), 500)));
    await sandbox.files!.apply([{ op: 'mkdir', path: randomUUID() }]);
    await flush();
    expect(slowSyncs).toBeGreaterThan(0);
  });

  test('a paused program continues in the other host and a new service, with a right clock', async () => {
    const terminal = await sandbox.spawn({
      argv: ['bash', '-c', 'n=0; while read -r word; do ((++n)); echo "$word $n" | tee -a counted; done'],
      terminal: { columns: 80, rows: 24 },
    });
    const before = screenOf(terminal);
    terminal.stdin.write('before\n');
    await before.shows('before 1');
    await sh(sandbox, 'date -s 2001-01-01');
    await sandbox.close();
    await bench.provider.pause!(ref, bench.operation());
    await tabsClosed();

    bench.replaceProvider();
    expect(await bench.state(ref)).toBe('paused');
    await expect(bench.provider.connect(ref, bench.operation())).rejects.toMatchObject({
      code: 'unavailable',
    });
    const resumed = await bench.start(ref, { host: other });
    expect(existsSync(path.join(ref.folder, 'memory.bin'))).toBe(false);
    const attached = await resumed.attach!(terminal.id);
    const after = screenOf(attached);
    attached.stdin.write('after\n');
    await after.shows('after 2');
    expect(Math.abs(Number(await sh(resumed, 'date +%s')) - Date.now() / 1000)).toBeLessThan(60);
    await expect.poll(() => sh(resumed, 'tail -n 2 counted')).toBe('before 1\nafter 2\n');
  });
});

describe('the page', () => {
  test('shows the state, the log as text and the activity, and warns about closing it', async () => {
    const sandbox = await runningIn('webview');
    await sh(sandbox, 'echo "<img src=x> from the guest" > /dev/console');
    await expect.poll(() => frame().getByRole('log').innerText()).toContain('<img src=x> from the guest');
    expect(await frame().getByRole('status').innerText()).toBe('Running');
    expect(await frame().locator('main').innerText()).toContain('Closing this tab stops the machine');
    await sandbox.spawn({ argv: ['bash', '-c', 'while :; do :; done'] });
    await expect.poll(() => frame().locator('.value').first().innerText()).toMatch(/^\d{2,3}%$/);
  });

  test('closed during writes, it stops the machine, which starts again with what was flushed', async () => {
    const sandbox = await runningIn('webview');
    const writer = await sandbox.spawn({
      argv: ['bash', '-c', 'for ((n = 1; ; n++)); do seq $n 20000 > kept-$n; sync kept-$n; echo $n; done'],
    });
    const flushed = screenOf(writer);
    await flushed.shows('3\n');
    await pages.tabs[0]!.close();
    expect(await closing(sandbox)).toContain('its tab was closed');
    expect(await writer.ended).toEqual({ kind: 'lost' });
    expect(await bench.state(ref)).toBe('stopped');

    const again = await bench.start(ref, { host: 'background' });
    const last = flushed.text.trim().split('\n').at(-1);
    const check = `for n in $(seq ${last}); do seq $n 20000 | cmp - kept-$n || exit; done; echo whole`;
    expect(await sh(again, check)).toBe('whole\n');
  });

  test('reloaded, it stops the machine', async () => {
    const sandbox = await runningIn('webview');
    await pages.tabs[0]!.evaluate('frames[0].location.reload()');
    expect(await closing(sandbox)).toContain('its tab was reloaded');
  });
});
