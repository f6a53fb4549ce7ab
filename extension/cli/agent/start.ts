import { hostsFor, lacksKey } from '../../client/agents/keys';
import { findPreset, type Preset, presetFor, presetsFile, readPresets } from '../../client/agents/presets';
import { describeReach, prepareAgent } from '../../client/agents/start';
import { optionsIn, readConfig } from '../../client/config';
import { cancelled, messageOf, SandpiperError } from '../../sandbox/errors';
import type { Environment } from '../../sandbox/provider';
import { listed } from '../../sandbox/text';
import { type BootFlags, bootRequest } from '../boot';
import type { Console } from '../console';
import { type ExecFlags, runCommand } from '../exec';
import { exitCodeFor } from '../exit-codes';
import type { Invocation } from '../invocation';
import { reportSync } from '../sync';
import { openUserTerminal } from '../user-terminal';
import { variablesFrom } from '../variables';
import { Ending } from './ending';

export interface AgentFlags extends BootFlags, ExecFlags {
  update?: boolean;
}

export function listPresets({ console }: Invocation): void {
  console.table([
    ['PRESET', 'AGENT', 'KEY, FROM ANY OF'],
    ...readPresets().map(({ id, title, keys }) => [id, title, Object.keys(keys).join(', ') || '-']),
  ]);
  console.note(`Start one with "sandpiper agent PRESET". Add your own to ${presetsFile()}.`);
}

/** Without a preset, `argv` is the agent. With one, it is added to the preset's command. */
export async function startAgent(
  invocation: Invocation,
  id: string | undefined,
  argv: string[],
  flags: AgentFlags,
): Promise<number> {
  const { console } = invocation;
  const preset = id === undefined ? presetFor(argv) : findPreset(id);
  const { sync, provider, ...asked } = bootRequest({ ...flags, sync: flags.sync ?? '.' });
  const boot = { ...asked, sync: { folder: '.', ...sync }, variables: variablesFrom(flags, process.env) };
  const environment = { ...process.env, ...(await missingKey(console, preset)) };
  const config = readConfig();
  const wishes = { provider, optionsOf: (one: string) => ({ ...optionsIn(config, one), ...boot.options }) };

  const client = await invocation.service();
  const { note, warn, progress: onProgress } = console;
  const sandbox = await prepareAgent(
    client,
    { preset, boot, wishes, environment, update: flags.update },
    { note, warn, onProgress, signal: invocation.interrupted },
  ).finally(() => console.clearProgress());
  const { name } = sandbox;
  if (sandbox.sync && sandbox.outcome === 'created') reportSync(console, name, sandbox.sync);
  note(`Starting ${preset.title} in ${name}. ${await describeReach(client, name)}`);

  const { canAsk } = console;
  const { stdin, stdout } = openUserTerminal();
  const { code } = await runCommand(invocation, {
    name,
    argv: [...preset.command, ...(id === undefined ? [] : argv)],
    tty: stdin.isTTY && stdout.isTTY,
    timeoutSeconds: flags.timeout,
  }).catch((error: unknown) => {
    warn(messageOf(error));
    return { code: exitCodeFor(error) };
  });
  console.canAsk = canAsk && !invocation.interrupted.aborted;
  const again = `sandpiper agent ${id === undefined ? `--name ${name} -- …` : `${preset.id} --name ${name}`}`;
  const trouble = await new Ending(invocation, sandbox, again).run();
  return code || trouble;
}

/** Asks for the preset's first key, if none is set. */
async function missingKey(console: Console, preset: Preset): Promise<Environment> {
  const [first] = Object.entries(preset.keys);
  if (!first || !lacksKey(preset, process.env)) return {};
  const [name, key] = first;
  const need = `${preset.title} needs a key. Set ${Object.keys(preset.keys).join(' or ')}`;
  if (!console.canAsk) throw new SandpiperError('usage', `${need}, and try again.`);
  const hosts = listed(hostsFor(key, { ...preset.env, ...process.env }));
  const message = `${need}, or paste it here. It goes only to ${hosts}, and is not stored.\n${name}:`;
  const value = (await console.ask({ message, secret: true }))?.trim();
  if (!value) throw cancelled();
  return { [name]: value };
}
