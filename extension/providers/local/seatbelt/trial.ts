// Seatbelt's language is private, and changes with macOS. So it is trusted only once a real sandbox has failed to
// reach the canaries under it, and has done ordinary work there. Otherwise sandboxes run as they would without it.
import { mkdir, mkdtemp } from 'node:fs/promises';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { messageOf } from '../../../sandbox/errors';
import type { ProviderContext, Sandbox } from '../../../sandbox/provider';
import { printable } from '../../../sandbox/text';
import { within } from '../../../sandbox/waiting';
import { AgentProcess } from '../agent-process';
import { removeTree } from '../folders';
import type { Isolation } from '../isolation/isolator';
import { seatbeltFailure } from '../isolation/obstacles';
import { prepareLaunch } from '../launch';
import { Options } from '../options';
import { seatbeltIsolator } from './isolator';

const WORK_MS = 30_000;
const WORK = `
PATH=/usr/bin:/bin
for folder in . "$HOME" "$TMPDIR"; do
  mkdir "$folder/a" && echo text > "$folder/a/file" && mv "$folder/a" "$folder/b" && rm -r "$folder/b" || exit
done
stty size > /dev/null && ps -o pid= -p $$ > /dev/null`;

export async function probeSeatbelt(context: ProviderContext, root: string): Promise<Isolation> {
  const isolator = seatbeltIsolator(root);
  await mkdir(context.folder, { recursive: true });
  const folder = await mkdtemp(path.join(context.folder, 'trial-'));
  let agent: AgentProcess | undefined;
  try {
    const ignore = () => undefined;
    const launch = await prepareLaunch(
      context,
      { name: 'trial', folder },
      Options.parse({}),
      isolator,
      ignore,
    );
    agent = new AgentProcess(launch, ignore);
    const breach = await agent.verify();
    if (breach) return isolator.leak(breach);
    await within(WORK_MS, work(await agent.connect()), 'It hung.');
    return isolator;
  } catch (error) {
    return seatbeltFailure(`failed a trial (${printable(messageOf(error)).slice(0, 300)})`);
  } finally {
    await agent?.stop();
    await removeTree(folder);
  }
}

async function work(sandbox: Sandbox): Promise<void> {
  const shell = await sandbox.spawn({ argv: ['/bin/sh', '-c', WORK], terminal: { columns: 200, rows: 24 } });
  const [output, end] = await Promise.all([text(shell.stdout), shell.ended]);
  if (end.kind !== 'exit' || end.code !== 0) throw new Error(output.trim() || 'A shell ended early.');

  const watch = await sandbox.files?.watch?.(() => undefined);
  await watch?.add(['']).finally(() => watch.close());

  const port = sandbox.sharedLoopback?.proxyPort ?? 0;
  await sandbox.listen?.(port, (connection) => connection.destroy());
  (await sandbox.dial?.(port))?.destroy();
}
