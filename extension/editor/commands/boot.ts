import * as vscode from 'vscode';
import * as z from 'zod';
import type { SandboxInfo } from '../../client/api';
import { describeSkippedSetup, readProject } from '../../client/project-file';
import { cancelled, hasCode, SandpiperError } from '../../sandbox/errors';
import { firstIssue } from '../../sandbox/stored';
import { SYNC_MODES, type SyncMode } from '../../sandbox/sync';
import type { Advisor } from '../advisor';
import type { BootChoice, Booter } from '../booter';
import { MODE_TEXTS } from '../describe';
import type { Keys } from '../keys';
import { notify, reportError } from '../messages';
import { plain } from '../plain-text';
import type { ServiceConnection } from '../service-connection';
import type { Settings } from '../settings';
import type { Terminals } from '../terminal/terminals';
import { isNode } from '../tree/nodes';
import { pickTemplate } from '../work/templates';
import { currentFolder, syncsFolder } from '../workspace';
import { pickBoot } from './boot-picker';
import type { Commands } from './command';
import { setUpDevContainer } from './dev-container';
import { pick, pickFolder, pickProvider } from './pick';
import { askForKey } from './set-key';

const LARGE_FOLDER_FILES = 500;

const checkProviders = () => vscode.commands.executeCommand('sandpiper.doctor');

export function bootCommands(
  connection: ServiceConnection,
  settings: Settings,
  advisor: Advisor,
  booter: Booter,
  terminals: Terminals,
  keys: Keys,
): Commands {
  const pickKeyed = (argument: unknown) =>
    pickProvider(
      connection,
      settings,
      argument,
      'set a key for',
      ({ keyVariable }) => keyVariable !== undefined,
    );

  const setKey = async (argument: unknown) =>
    askForKey(connection, settings, keys, await pickKeyed(argument));

  /** A first use of a cloud asks for its key, and goes on. */
  async function withKey<T>(provider: string, work: () => Promise<T>): Promise<T> {
    return work().catch(async (error: unknown) => {
      if (!hasCode(error, 'needs-key')) throw error;
      const keyed = await pickKeyed(provider).catch(() => Promise.reject(error as Error));
      if (!(await askForKey(connection, settings, keys, keyed))) throw cancelled();
      return work();
    });
  }

  async function boot(choice: BootChoice): Promise<string> {
    await connection.client();
    const earlier = new Set(connection.sandboxes.map(({ identity }) => identity));
    const explanation: string[] = [];
    let opened: string | undefined;
    let terminal: Promise<vscode.Terminal | undefined> | undefined;
    // A large folder takes a while to copy in, and the terminal need not wait for that.
    const listener = connection.onDidChangeState(() => {
      opened = connection.sandboxes.find(
        (sandbox) => !earlier.has(sandbox.identity) && isCopying(sandbox, choice),
      )?.name;
      const name = opened;
      if (name === undefined) return;
      listener.dispose();
      terminal = terminals.open(name);
      terminal.catch(reportError);
    });
    const name = await withKey(choice.provider ?? settings.defaultProvider, () =>
      booter.boot({ ...choice, explain: (line) => explanation.push(line) }),
    ).finally(() => void listener.dispose());
    // The first line says what the picker's row has said.
    if (explanation.length > 1) notify('info', explanation.join(' '), { 'Check Providers': checkProviders });
    const shown = await (name === opened ? terminal : terminals.open(name));
    if (choice.devContainer) await setUpDevContainer(connection, name);
    const booted = connection.sandbox(name);
    const setup = choice.folder && readProject(choice.folder.uri.fsPath).setup;
    if (setup && booted && !earlier.has(booted.identity)) {
      if (booted.isolated) shown?.sendText(setup);
      else notify('warning', describeSkippedSetup(name));
    }
    return name;
  }

  return {
    async boot(argument) {
      const isGiven = typeof argument === 'object' && argument !== null && !isNode(argument);
      return boot(
        isGiven ? parseChoice(argument) : await pickBoot(connection, settings, advisor, await pickFolder()),
      );
    },

    async bootFromTemplate(argument) {
      const from = await pickTemplate(connection, argument, 'The template to start from');
      return boot({ from, folder: await pickFolder() });
    },

    async adopt(argument) {
      const { id: provider } = await pickProvider(
        connection,
        settings,
        argument,
        'adopt from',
        ({ canList }) => canList,
      );
      const found = await withKey(provider, () =>
        connection.run(`Listing your ${provider} sandboxes`, (service) =>
          service.adoptable(provider, settings.providerDefaults(provider)),
        ),
      );
      if (found.length === 0)
        return notify('info', `Your ${provider} account has no other sandbox to adopt.`);
      const items = found.map(({ id, label, state }) => ({
        label: plain(label),
        description: state,
        id,
      }));
      const { id } = await pick(items, 'The sandbox to adopt');
      return boot({ provider, adopt: id, folder: await folderForAdopted(settings.syncMode) });
    },

    setKey,
    setE2bKey: () => setKey('e2b'),
  };
}

function isCopying(sandbox: SandboxInfo, { folder }: BootChoice): boolean {
  const total = sandbox.sync?.status.progress?.total ?? 0;
  return total >= LARGE_FOLDER_FILES && folder !== undefined && syncsFolder(sandbox, folder);
}

/** An adopted sandbox has files of its own, which would flow into the folder. */
async function folderForAdopted(mode: SyncMode): Promise<vscode.WorkspaceFolder | undefined> {
  if (!currentFolder()) return undefined;
  const choices = [
    { label: 'Sync no folder', detail: 'Use its terminal, and mount its files.', syncs: false },
    {
      label: 'Sync the open folder',
      detail: `It gets a copy, and ${MODE_TEXTS[mode]}.`,
      syncs: true,
    },
  ];
  return (await pick(choices, 'What to sync with the adopted sandbox')).syncs ? pickFolder() : undefined;
}

function parseChoice(argument: object): BootChoice {
  const result = z
    .strictObject({ name: z.string(), provider: z.string(), from: z.string(), mode: z.enum(SYNC_MODES) })
    .partial()
    .safeParse(argument);
  if (result.success) return { ...result.data, folder: currentFolder() };
  throw new SandpiperError('usage', `Wrong argument for sandpiper.boot: ${firstIssue(result.error)}.`);
}
