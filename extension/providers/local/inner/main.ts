// The one process inside a local sandbox. It speaks the agent protocol on its standard streams, and its
// working folder is the workspace. If it is isolated, its arguments are the canary file and the canary port.
import { closeSync, writeSync } from 'node:fs';
import { Duplex } from 'node:stream';
import { createDiskFiles } from '../../../files/disk-files';
import { findProgram } from '../../../host/programs';
import { treatArchivesAsFiles } from '../../../sandbox/electron';
import { messageOf } from '../../../sandbox/errors';
import { DESCRIPTOR } from '../isolation/descriptors';
import { openStaging } from '../staging';
import { reachCanaries } from './canary';
import { Processes } from './processes';
import { serve } from './serve';

treatArchivesAsFiles();
const root = process.cwd();
const posix = process.platform !== 'win32';
const { ELECTRON_RUN_AS_NODE: _ours, ...inherited } = process.env;
const shell = posix ? (findProgram('bash', inherited.PATH) ?? '/bin/sh') : 'powershell.exe';
const processes = new Processes(root, {
  ...(inherited as Record<string, string>),
  ...(posix && { SHELL: shell }),
});

// `killall node` in a terminal must not end the sandbox, and SIGUSR1 must not open Node's debugger.
process.title = 'sandpiper-agent';
if (posix) process.on('SIGUSR1', () => undefined);
process.on('SIGTERM', () => process.exit(1)).on('exit', () => processes.killAll());

async function main([canaryFile, canaryPort]: string[]): Promise<void> {
  if (canaryFile) {
    writeSync(DESCRIPTOR.report, await reachCanaries(canaryFile, Number(canaryPort)));
    closeSync(DESCRIPTOR.report);
  }
  await serve(Duplex.from({ readable: process.stdin, writable: process.stdout }), {
    greeting: { root, posix, shell: [shell] },
    files: createDiskFiles(root, { staging: openStaging() }),
    processes,
  });
}

main(process.argv.slice(2)).then(
  () => process.exit(0),
  (error: unknown) => {
    console.error(messageOf(error));
    process.exit(1);
  },
);
