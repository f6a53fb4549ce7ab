// The user's own settings of npm, pip and the like. A project's files are never read for these.
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { parse } from 'ini';
import type { Environment } from '../sandbox/provider';

type Settings = Record<string, unknown>;

/** A file that cannot be read sets nothing. A relative path would depend on the folder that a tool runs in. */
export function settingsText(file: string | undefined): string {
  try {
    return file && path.isAbsolute(file) ? new TextDecoder().decode(readFileSync(file)) : '';
  } catch {
    return '';
  }
}

export function inHome(environment: Environment, ...names: string[]): string {
  return path.join(environment.HOME ?? environment.USERPROFILE ?? homedir(), ...names);
}

export function npmSetting(environment: Environment, key: string): string | undefined {
  const variable = (name: string) =>
    Object.entries(environment).find(([other]) => other.toLowerCase() === `npm_config_${name}`)?.[1];
  const file = variable('userconfig') ?? inHome(environment, '.npmrc');
  return variable(key) ?? textOf(parse(settingsText(file))[key]);
}

export function pipSetting(environment: Environment, key: string): string | undefined {
  const { PIP_CONFIG_FILE, XDG_CONFIG_HOME = inHome(environment, '.config'), APPDATA } = environment;
  const files = [
    PIP_CONFIG_FILE,
    path.join(XDG_CONFIG_HOME, 'pip/pip.conf'),
    inHome(environment, 'Library/Application Support/pip/pip.conf'),
    APPDATA && path.join(APPDATA, 'pip/pip.ini'),
    inHome(environment, '.pip/pip.conf'),
    '/etc/pip.conf',
  ];
  const underscored = key.replaceAll('-', '_');
  const sections = files.flatMap((file) => {
    const { install = {}, global = {} } = parse(settingsText(file)) as Record<string, Settings | undefined>;
    return [install, global];
  });
  const inFiles = sections.map((section) => textOf(section[key] ?? section[underscored]));
  return environment[`PIP_${underscored.toUpperCase()}`] ?? inFiles.find(Boolean);
}

export function gitSetting(environment: Environment, section: string, key: string): string | undefined {
  const settings = parse(settingsText(inHome(environment, '.gitconfig')).replace(/^[ \t]+/gm, ''));
  const entries = Object.entries((settings[section] ?? {}) as Settings);
  return textOf(entries.find(([name]) => name.toLowerCase() === key.toLowerCase())?.[1]);
}

function textOf(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? value : undefined;
}
