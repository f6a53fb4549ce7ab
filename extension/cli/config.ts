import { AUTO, DEFAULT_PROVIDER } from '../client/auto-provider';
import { changeConfig, CONFIG_KEYS, readConfig, splitOptionKey } from '../client/config';
import { SandpiperError } from '../sandbox/errors';
import { EXIT } from './exit-codes';
import { typedValue } from './flags';
import type { Invocation } from './invocation';

export interface ConfigFlags {
  unset?: boolean;
  json?: boolean;
}

export async function config(
  invocation: Invocation,
  key: string | undefined,
  text: string | undefined,
  flags: ConfigFlags,
): Promise<number> {
  const { console } = invocation;
  if (flags.unset && (key === undefined || text !== undefined))
    throw new SandpiperError('usage', '--unset takes a key, and no value.');
  if (key !== undefined && key !== 'provider' && !splitOptionKey(key))
    throw new SandpiperError('usage', `There is no key ${JSON.stringify(key)}. Give ${CONFIG_KEYS}.`);

  if (key !== undefined && (flags.unset || text !== undefined)) {
    await changeConfig(key, text === undefined ? undefined : await checkedValue(invocation, key, text));
    return EXIT.done;
  }
  const values = { provider: DEFAULT_PROVIDER, ...readConfig() };
  if (key === undefined) {
    if (flags.json) console.json(values);
    else console.table(Object.entries(values).map(([name, value]) => [name, String(value)]));
    return EXIT.done;
  }
  const [, value] = Object.entries(values).find(([name]) => name === key) ?? [];
  if (value === undefined) throw new SandpiperError('not-found', `${key} is not set.`);
  if (flags.json) console.json(value);
  else console.print(String(value));
  return EXIT.done;
}

/** A wrong default would make every later boot fail, far from its cause. */
async function checkedValue(invocation: Invocation, key: string, text: string) {
  const parts = splitOptionKey(key);
  if (!parts && text === AUTO) return text;
  const { call } = await invocation.service();
  const value = parts ? typedValue(text) : text;
  await call.checkOptions(parts?.provider ?? text, parts ? { [parts.option]: value } : {});
  return value;
}
