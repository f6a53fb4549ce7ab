// --env, --env-file and --secret: what they take from the caller's environment and files.
import { readFileSync, statSync } from 'node:fs';
import type { BootRequest } from '../client/api';
import { messageOf, SandpiperError } from '../sandbox/errors';
import type { Environment } from '../sandbox/provider';

export interface VariableFlags {
  env?: string[];
  envFile?: string[];
}

const LARGEST_FILE = 256 * 1024;
/** One entry of a file: `NAME`, or `NAME=` and a value, whose quotes may span lines. Either may be missing. */
const ENTRY =
  /[ \t]*(?:(?:export[ \t]+)?(?<name>[A-Za-z_][\w.-]*)(?:[ \t]*=(?:[ \t]*'(?<single>[^']*)'|[ \t]*"(?<double>(?:\\[^]|[^"\\])*)"|(?![ \t]*["'])(?<bare>.*)))?[ \t]*)?(?:#.*)?(?:\n|$)/y;

const usage = (message: string) => new SandpiperError('usage', message);

/** A flag wins over a file. A name alone takes the caller's value. */
export function variablesFrom(
  flags: VariableFlags,
  environment: Environment,
): Record<string, string> | undefined {
  const { env = [], envFile = [] } = flags;
  const given = env.map((text): [string, string] => {
    const [, name = '', value = environment[name]] = /^([^=]*)(?:=(.*))?$/s.exec(text) ?? [];
    if (!name) throw usage('--env takes a name, or a name, "=" and a value.');
    if (value === undefined)
      throw usage(`--env ${name}: that variable is not set here. Set it, or give ${name}=VALUE.`);
    return [name, value];
  });
  const all = [...envFile.flatMap((file) => readEnvFile(file, environment)), ...given];
  return all.length > 0 ? Object.fromEntries(all) : undefined;
}

/** Each is `VARIABLE@HOST[,HOST…]`. */
export function secretsFrom(given: string[] | undefined, environment: Environment): BootRequest['secrets'] {
  return given?.map((text) => {
    const [, name, hosts = ''] = /^([A-Za-z_]\w*)@(.+)$/.exec(text) ?? [];
    // What was given is not shown: it may be the value.
    if (!name) throw usage('A secret is given as VARIABLE@HOST, and its value is taken from that variable.');
    const value = environment[name];
    if (!value) throw usage(`The secret ${name} is not set here. Export it, and try again.`);
    return { name, hosts: hosts.split(','), value };
  });
}

/** As dotenv and Docker write them. As in Docker, a name alone that is not set here is passed over. */
function readEnvFile(file: string, environment: Environment): [string, string][] {
  const text = readText(file).replace(/\r\n?/g, '\n');
  const entries: [string, string][] = [];
  for (let at = 0; at < text.length; at = ENTRY.lastIndex) {
    ENTRY.lastIndex = at;
    const entry = ENTRY.exec(text)?.groups;
    const line = () => text.slice(0, at).split('\n').length;
    if (!entry) throw usage(`Line ${line()} of ${file} is not NAME=VALUE, or its quote is not closed.`);
    const { name, single, double, bare } = entry;
    const quoted =
      single ?? double?.replace(/\\([n"\\])/g, (_, sign: string) => (sign === 'n' ? '\n' : sign));
    const value = quoted ?? bare?.replace(/\s#.*/, '').trim() ?? (name && environment[name]);
    if (name && value !== undefined) entries.push([name, value]);
  }
  return entries;
}

function readText(file: string): string {
  try {
    if (statSync(file).size > LARGEST_FILE) throw new Error('it is larger than 256 KB');
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
  } catch (error) {
    throw usage(`--env-file ${file} cannot be read as UTF-8 text (${messageOf(error)}).`);
  }
}
