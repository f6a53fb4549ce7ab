import { statSync } from 'node:fs';
import path from 'node:path';
import type { Fields } from '../../../agent/fields';
import { ProcessHost } from '../../../host/process-host';
import { SandpiperError } from '../../../sandbox/errors';
import { OomScore } from './oom-score';
import type { ServedChannel } from './served-channel';
import { ServedProcess } from './served-process';
import { Sessions } from './sessions';

/** All that the agent has started. Terminals outlive the link that started them. */
export class Processes {
  private readonly host = new ProcessHost();
  private readonly oomScore = new OomScore();
  private readonly sessions = new Sessions();
  private readonly detached = new Map<string, ServedProcess>();

  constructor(
    private readonly root: string,
    private readonly environment: Readonly<Record<string, string>>,
  ) {}

  async spawn(channel: ServedChannel, fields: Fields): Promise<void> {
    const size = { columns: fields.u16(), rows: fields.u16() };
    const terminal = size.columns > 0 ? size : undefined;
    const id = fields.str();
    const cwd = this.locate(fields.str());
    const argv = fields.list();
    const env: Record<string, string> = {
      ...this.environment,
      PWD: cwd,
      ...(terminal && { TERM: 'xterm-256color' }),
    };
    for (const variable of fields.list()) {
      const split = variable.indexOf('=');
      env[variable.slice(0, split)] = variable.slice(split + 1);
    }

    const process = await this.oomScore.raisedFor(() => this.host.start({ argv, cwd, env, terminal }));
    this.sessions.add(process);
    const served = new ServedProcess(process, terminal !== undefined);
    if (await served.serve(channel, 'spawn')) this.detached.set(id, served);
  }

  async attach(channel: ServedChannel, id: string): Promise<void> {
    const served = this.detached.get(id);
    if (!served) throw new SandpiperError('not-found', 'That terminal is gone. Open a new one.');
    this.detached.delete(id);
    if (await served.serve(channel, 'attach')) this.detached.set(id, served);
  }

  killAll(): void {
    this.sessions.killAll();
  }

  private locate(folder: string): string {
    const location = path.join(this.root, folder);
    try {
      if (statSync(location).isDirectory()) return location;
    } catch {
      // Absent and out of reach are all one here.
    }
    throw new SandpiperError('not-found', `There is no folder ${JSON.stringify(folder)} in the workspace.`);
  }
}
