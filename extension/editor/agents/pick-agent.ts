import { mkdir, writeFile } from 'node:fs/promises';
import path from 'node:path';
import * as vscode from 'vscode';
import { type Preset, presetFor, presetsFile, readPresets } from '../../client/agents/presets';
import { shellCommand } from '../../client/shell-command';
import { cancelled, hasCode } from '../../sandbox/errors';
import { listed } from '../../sandbox/text';
import { askChecked } from '../commands/checked-input';
import { pick } from '../commands/pick';
import { flash, reportError } from '../messages';
import { plain } from '../plain-text';
import type { AgentKeys } from './agent-keys';

const FIRST_PRESETS = `{
  // An entry named claude, codex, gemini or opencode changes that preset. Any other name adds one.
  // "mine": {
  //   "title": "My Agent",
  //   "install": "npm install --global my-agent",
  //   "installHosts": ["npm"],
  //   "command": ["my-agent"],
  //   "keys": { "MY_API_KEY": { "hosts": ["api.example.com"] } }
  // }
}
`;

export interface AgentChoice {
  preset: Preset;
  update?: boolean;
}

interface Row extends vscode.QuickPickItem {
  choose?: () => Promise<AgentChoice | void>;
}

export async function pickAgent(keys: AgentKeys): Promise<AgentChoice> {
  const presets = readOrOffer();
  const rowOf = (preset: Preset, update = false): Row => ({
    label: plain(preset.title),
    description: plain(preset.command.join(' ')),
    choose: async () => ({ preset, update }),
  });
  const installable = presets.filter(({ install }) => install).map((preset) => rowOf(preset, true));
  const rows: Row[] = [
    ...presets.map((preset) => rowOf(preset)),
    { label: '', kind: vscode.QuickPickItemKind.Separator },
    { label: 'Run another command…', choose: async () => ({ preset: await askForCommand() }) },
    {
      label: 'Update an agent, and start it…',
      choose: async () => (await pick(installable, 'The agent to install anew')).choose?.(),
    },
    { label: 'Edit presets', choose: editPresets },
  ];
  if (keys.names.length > 0) {
    const choose = () => keys.forget().then(() => flash('The next agent will ask for its key'));
    rows.push({ label: 'Forget the stored keys', description: listed(keys.names), choose });
  }
  const choice = await (await pick(rows, 'The agent to start, in a sandbox of its own')).choose?.();
  if (!choice) throw cancelled();
  return choice;
}

export async function askForCommand(): Promise<Preset> {
  const line = await askChecked({
    title: 'Start Agent',
    prompt: 'The command to run. It gets no key, and you are asked before it reaches a host.',
    check: (text) => presetFor(text.split(/\s+/)),
  });
  const [program = '', ...args] = shellCommand(line);
  return { ...presetFor(line.split(/\s+/)), command: [program, ...args] };
}

/** A mistake in the file must not hide the way to it. */
function readOrOffer(): Preset[] {
  try {
    return readPresets();
  } catch (error) {
    reportError(error, { 'Edit Presets': editPresets });
    throw cancelled();
  }
}

async function editPresets(): Promise<void> {
  const file = presetsFile();
  await mkdir(path.dirname(file), { recursive: true, mode: 0o700 });
  await writeFile(file, FIRST_PRESETS, { flag: 'wx', mode: 0o600 }).catch((error: unknown) => {
    if (!hasCode(error, 'EEXIST')) throw error;
  });
  const document = await vscode.workspace.openTextDocument(vscode.Uri.file(file));
  await vscode.window.showTextDocument(document);
  if ((await vscode.languages.getLanguages()).includes('jsonc'))
    await vscode.languages.setTextDocumentLanguage(document, 'jsonc');
}
