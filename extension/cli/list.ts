import type { SandboxInfo } from '../client/api';
import { pendingCount, syncFacts, syncProblem } from '../client/sync-summary';
import { byteSize, isSameName } from '../sandbox/text';
import { EXIT } from './exit-codes';
import type { Invocation } from './invocation';
import { remindOf } from './sync';

export async function list(invocation: Invocation, flags: { json?: boolean }): Promise<number> {
  const { console } = invocation;
  const { call } = await invocation.service();
  // An older service measures nothing.
  const [state, sizes] = await Promise.all([call.state(), call.diskUse().catch(() => undefined)]);
  const { tombstones } = state;
  const sandboxes = state.sandboxes.map((one) => ({ ...one, diskBytes: sizes?.[one.identity] ?? null }));
  if (flags.json) console.json(sandboxes);
  else if (sandboxes.length === 0) console.print('No sandboxes');
  else
    console.table([
      ['NAME', 'PROVIDER', 'STATE', 'TRANSPORT', 'SYNC', 'DISK', 'FOLDER'],
      ...sandboxes.map(row),
    ]);

  for (const { name, state, detail, sync } of sandboxes) {
    if (state === 'damaged' || state === 'unreachable' || state === 'needs-key')
      console.warn(`${name}: ${detail}`);
    const problem = syncProblem(sync);
    if (problem) console.warn(`${name}: ${problem}`);
    if (!flags.json && pendingCount(sync) > 0)
      remindOf(
        console,
        name,
        await call.changes(name).then(
          ({ pending }) => pending,
          () => [],
        ),
      );
  }
  for (const { name, provider, id, reason } of tombstones) {
    console.warn(
      `${name} (${[provider, id].join(' ').trim()}) may still exist: ${reason} Run "sandpiper destroy ${name}" again, or "sandpiper dismiss ${name}".`,
    );
  }
  return EXIT.done;
}

function row({
  name,
  provider,
  state,
  isolated,
  transport,
  sync,
  diskBytes,
}: SandboxInfo & { diskBytes: number | null }): string[] {
  const disk = diskBytes === null ? '-' : byteSize(diskBytes);
  const where = isolated || state === 'damaged' ? provider : `${provider} (not isolated)`;
  if (!sync) return [name, where, state, transport, '-', disk, '-'];
  const facts = syncFacts(sync).map(({ kind, text }) => {
    if (kind === 'held') return `${sync.status.held} held`;
    return kind === 'halted' || kind === 'failed' || kind === 'offline' ? kind : text;
  });
  return [name, where, state, transport, facts.join(', '), disk, sync.folder];
}

export async function dismiss(invocation: Invocation, name: string): Promise<number> {
  const { call } = await invocation.service();
  const tombstones = (await call.state()).tombstones.filter((one) => isSameName(one.name, name));
  for (const { identity } of tombstones) await call.dismissTombstone(identity);
  if (tombstones.length === 0) invocation.console.warn(`No sandbox named ${name} is waiting to be deleted.`);
  else invocation.console.print(`Dismissed ${name}`);
  return tombstones.length > 0 ? EXIT.done : EXIT.failed;
}
