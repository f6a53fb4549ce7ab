import * as vscode from 'vscode';
import { hostsFor, lacksKey } from '../../client/agents/keys';
import type { Preset } from '../../client/agents/presets';
import { cancelled } from '../../sandbox/errors';
import type { Environment } from '../../sandbox/provider';
import { listed } from '../../sandbox/text';
import { pick } from '../commands/pick';
import { plain } from '../plain-text';

const INDEX = 'agentKeys';

/** The keys that the user has typed for coding agents. As in `Keys`, their names are in plain storage. */
export class AgentKeys {
  constructor(
    private readonly storage: vscode.SecretStorage,
    private readonly memory: vscode.Memento,
  ) {}

  get names(): string[] {
    return this.memory.get<string[]>(INDEX, []);
  }

  /** This window's environment, with the stored keys that it lacks. Asks for one if there is none. */
  async environmentFor(preset: Preset): Promise<Environment> {
    const environment = { ...process.env };
    for (const name of this.names.filter((one) => one in preset.keys))
      environment[name] ||= await this.storage.get(keyOf(name));
    if (!lacksKey(preset, environment)) return environment;

    const rows = Object.entries(preset.keys).map(([name, key]) => ({
      label: name,
      description: plain(listed(hostsFor(key, { ...preset.env, ...environment }))),
    }));
    const [only] = rows;
    const { label: name, description } =
      only && rows.length === 1 ? only : await pick(rows, plain(`The key to give ${preset.title}`));
    const typed = await vscode.window.showInputBox({
      title: plain(`Start ${preset.title}`),
      prompt: `Your ${name}. It is kept in VS Code's secret storage, and goes only to ${description}. The agent cannot read it.`,
      password: true,
      ignoreFocusOut: true,
    });
    const value = typed?.trim();
    if (!value) throw cancelled();
    await this.storage.store(keyOf(name), value);
    await this.memory.update(INDEX, [...new Set([...this.names, name])]);
    return { ...environment, [name]: value };
  }

  async forget(): Promise<void> {
    for (const name of this.names) await this.storage.delete(keyOf(name));
    await this.memory.update(INDEX, undefined);
  }
}

function keyOf(name: string): string {
  return `agent key ${name}`;
}
