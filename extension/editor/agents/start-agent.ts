import { findPreset, readPresets } from '../../client/agents/presets';
import { prepareAgent } from '../../client/agents/start';
import type { SandboxInfo } from '../../client/api';
import { SandpiperError } from '../../sandbox/errors';
import type { Commands } from '../commands/command';
import { pickFolder } from '../commands/pick';
import { notify, withProgress } from '../messages';
import type { ServiceConnection } from '../service-connection';
import type { Settings } from '../settings';
import { warnOfFailures } from '../sync-alerts';
import { allowTerminals } from '../terminal/restricted-mode';
import type { Terminals } from '../terminal/terminals';
import { isNode } from '../tree/nodes';
import type { SecretVault } from '../work/secret-vault';
import type { AgentKeys } from './agent-keys';
import { type AgentChoice, askForCommand, pickAgent } from './pick-agent';

export function startAgentCommands(
  connection: ServiceConnection,
  settings: Settings,
  terminals: Terminals,
  keys: AgentKeys,
  vault: SecretVault,
): Commands {
  return {
    /** Takes a preset's name, or the row of an agent's sandbox, in which that agent goes on. */
    async startAgent(argument) {
      const earlier = isNode(argument) && argument.kind === 'sandbox' ? argument.sandbox : undefined;
      const folder = earlier?.sync?.folder ?? (await pickFolder())?.uri.fsPath;
      if (!folder) throw new SandpiperError('usage', 'Open the folder that the agent is to work on.');
      const { preset, update } = await chooseAgent(argument, earlier, keys);
      const environment = await keys.environmentFor(preset);
      if (!(await allowTerminals())) return undefined;

      const defaults = settings.sandboxDefaults(folder);
      const variables = { COLORTERM: 'truecolor', ...defaults.variables };
      const boot = { ...defaults, variables, sync: { ...defaults.sync, folder }, name: earlier?.name };
      const request = { preset, boot, wishes: settings.providerWishes, environment, update };
      const { name, sync } = await withProgress(`Starting ${preset.title}`, async (options) =>
        prepareAgent(await connection.client(), request, {
          ...options,
          note: options.onProgress,
          warn: (line) => notify('warning', line),
        }),
      );
      await connection.refresh();
      for (const secret of connection.sandbox(name)?.secrets ?? []) {
        const value = secret.name in preset.keys && environment[secret.name];
        // Only a key that was typed here is stored. One from the environment comes with the next connection.
        if (value && value !== process.env[secret.name]) await vault.store(secret.id, value);
      }
      if (sync) warnOfFailures(name, sync);
      await terminals.open(name, preset.command);
      return name;
    },
  };
}

async function chooseAgent(
  argument: unknown,
  earlier: SandboxInfo | undefined,
  keys: AgentKeys,
): Promise<AgentChoice> {
  if (typeof argument === 'string') return { preset: findPreset(argument) };
  const title = earlier?.agent?.title;
  if (title === undefined) return pickAgent(keys);
  return {
    preset: readPresets().find((one) => one.title === title) ?? { ...(await askForCommand()), title },
  };
}
