// Installations whose agent is another than this computer's.
import { createHash } from 'node:crypto';
import path from 'node:path';
import { DIST } from './cli';
import { writeFiles } from './folders';

/** As a checkout is until its guest image has been built. */
export const WITHOUT_AGENT = { installation: () => import.meta.dirname };

/** What a sandbox behind a gateway can always do. */
export const SHELL_CAPABILITIES = [
  'streamingOutput',
  'duplexCommands',
  'independentCommands',
  'reconnect',
] as const;
export const AGENT_CAPABILITIES = [
  ...SHELL_CAPABILITIES,
  ...(['nativeSyncIn', 'nativeSyncOut', 'concurrentSync', 'watch', 'persistentTerminals', 'ports'] as const),
];

const EMULATORS = { arm64: 'qemu-aarch64', ia32: 'qemu-i386', x64: 'qemu-x86_64' };

/** Fills `folder` with an installation that uploads a script to this computer, which runs that processor's agent. */
export function installAgent(folder: string, processor: string, remark = '') {
  const emulator = processor === process.arch ? '' : EMULATORS[processor];
  const script = `#!/bin/sh\n# ${remark}\nexec ${emulator} '${path.join(DIST, 'guest', `agent-${processor}`)}' "$@"\n`;
  const name = `agent-${process.arch}`;
  const files = { [name]: { sha256: createHash('sha256').update(script).digest('hex') } };
  writeFiles(folder, {
    [`guest/${name}`]: script,
    'guest/manifest.json': JSON.stringify({ format: 1, files }),
  });
  return folder;
}
