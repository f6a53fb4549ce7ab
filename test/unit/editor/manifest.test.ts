import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { CAPABILITIES } from '../../../extension/sandbox/capabilities';
import { SYNC_MODES } from '../../../extension/sandbox/sync';
import { PROVIDERS } from '../../../extension/service/providers';
import { DEFAULT_LIMITS } from '../../../extension/sync/policy/limits';
import { capabilities, contributes } from '../../../package.json';

const settings = Object.assign({}, ...contributes.configuration.map(({ properties }) => properties));

const rows = readFileSync(new URL('../../../docs/editor.md', import.meta.url), 'utf8')
  .split('\n')
  .filter((line) => line.startsWith('|'))
  .map((line) =>
    line
      .split('|')
      .slice(1, -1)
      .map((cell) => cell.trim().replaceAll('`', '')),
  );
const rowsWithIdIn = (column) => rows.filter((row) => /^sandpiper\.[\w.]+$/.test(row[column]));

it('documents every command', () => {
  expect(
    rowsWithIdIn(1)
      .map(([title, id]) => [id, title])
      .sort(),
  ).toEqual(contributes.commands.map(({ command, title }) => [command, title]).sort());
});

it('documents every setting, with its default and who may set it', () => {
  expect(rowsWithIdIn(0).map((row) => row.slice(0, 3))).toEqual(
    Object.entries(settings).map(([id, setting]) => [
      id,
      JSON.stringify(setting.default),
      setting.scope ? 'user' : 'any',
    ]),
  );
});

it('documents every property of a task', () => {
  const properties = Object.keys(contributes.taskDefinitions[0].properties);
  expect(rows.map(([first]) => first)).toEqual(expect.arrayContaining(properties));
});

it('puts only declared commands in menus', () => {
  const inMenus = Object.values(contributes.menus).flatMap((items) => items.map(({ command }) => command));
  expect(contributes.commands.map(({ command }) => command)).toEqual(expect.arrayContaining(inMenus));
});

it("has each of a row's buttons in its context menu too, for the keyboard", () => {
  for (const items of Object.values(contributes.menus)) {
    const spell = ({ command, when }) => `${command} when ${when.replace('syncStatus', 'synced')}`;
    const buttons = items.filter(({ group }) => group?.startsWith('inline'));
    const entries = items.filter((item) => !buttons.includes(item));
    expect(entries.map(spell)).toEqual(expect.arrayContaining(buttons.map(spell)));
  }
});

it('takes no setting from an untrusted workspace', () => {
  expect(capabilities.untrustedWorkspaces.restrictedConfigurations).toEqual(
    Object.keys(settings).filter((id) => !settings[id].scope),
  );
});

it('offers every capability and sync mode', () => {
  expect(settings['sandpiper.disabledCapabilities'].items.enum).toEqual(CAPABILITIES);
  expect(settings['sandpiper.sync.mode'].enum).toEqual(['auto', ...SYNC_MODES]);
});

it("has sync's own limits as its defaults", () => {
  const limit = (key) => settings[`sandpiper.sync.${key}`].default;
  expect({
    maxFileBytes: limit('maxFileMB') * 2 ** 20,
    maxFiles: limit('maxFiles'),
    maxDepth: limit('maxDepth'),
    maxTrashBytes: limit('maxTrashMB') * 2 ** 20,
  }).toEqual(DEFAULT_LIMITS);
});

it.each(Object.values(PROVIDERS))("has settings whose defaults are the provider's own", (create) => {
  const provider = create({ folder: '', bundles: '', environment: () => ({}) });
  const prefix = `sandpiper.${provider.id}.`;
  const declared = Object.keys(settings).filter((id) => id.startsWith(prefix));
  const defaults = Object.fromEntries(declared.map((id) => [id.slice(prefix.length), settings[id].default]));
  expect(declared).not.toEqual([]);
  expect(provider.resolveOptions(defaults)).toEqual(provider.resolveOptions({}));
});
