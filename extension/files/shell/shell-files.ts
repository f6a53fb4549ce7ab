import type { Files } from '../../sandbox/files';
import type { Sandbox } from '../../sandbox/provider';
import { base64Carrier } from './base64-carrier';
import { createScriptFiles } from './script-files';
import { ShellSession } from './session';

/** The base64 transport, through one command that stays open. That takes duplex commands and streamed output. */
export function createShellFiles(sandbox: Pick<Sandbox, 'spawn' | 'root'>): Files & { close(): void } {
  const session = new ShellSession(sandbox);
  return {
    ...createScriptFiles(base64Carrier(sandbox.root, session.exchange)),
    close: () => session.close(),
  };
}
