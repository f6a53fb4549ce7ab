import { startCommand } from './command';
import type { HostProcess, HostRequest } from './process';
import { UnixTerminal } from './unix-terminal';
import { startWindowsTerminal } from './windows-terminal';

/** Starts commands and terminals on this computer. Share one, since it keeps each PTY from the other children. */
export class ProcessHost {
  private readonly terminals = new Set<number>();

  async start(request: HostRequest): Promise<HostProcess> {
    if (!request.terminal) return startCommand(request, this.terminals);
    return process.platform === 'win32'
      ? startWindowsTerminal(request, request.terminal)
      : new UnixTerminal(request, request.terminal, this.terminals);
  }
}
