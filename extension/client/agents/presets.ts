// How to install and start each coding agent. The user's own presets are beside the service's state, never in a folder.
import path from 'node:path';
import * as z from 'zod';
import { SandpiperError } from '../../sandbox/errors';
import { firstIssue } from '../../sandbox/stored';
import { TOOLS } from '../../sandbox/tools';
import { sandpiperHome } from '../home';
import { mistake, readObject } from '../json-file';
import { BUILT_IN } from './built-in';

const FORMAT = 1;
/** Short enough to be part of a sandbox's name and of a template's label. */
const ID = /^[a-z\d][a-z\d-]{0,23}$/;

const words = z.string().min(1);
const variable = z.string().regex(/^[A-Za-z_]\w*$/, 'this is not the name of a variable');

const PresetSchema = z.strictObject({
  title: words,
  command: z.tuple([words], z.string()),
  /** A script that runs once, in a sandbox with no folder and no key, which is kept as a template. */
  install: words.optional(),
  installHosts: z.array(words).default([]),
  /** A script that runs in each new sandbox, before the agent. */
  setup: words.optional(),
  tools: z.array(z.enum(TOOLS)).default([]),
  /** It does not run in an emulated machine. */
  native: z.boolean().default(false),
  hosts: z.array(words).default([]),
  /** It needs one of these, and gets each that is set. A URL in `urlVariable` takes the place of `hosts`. */
  keys: z
    .record(variable, z.strictObject({ hosts: z.array(words).min(1), urlVariable: variable.optional() }))
    .default({}),
  env: z.record(variable, z.string()).default({}),
});

export type Preset = z.infer<typeof PresetSchema> & { id: string };

export function presetsFile(home = sandpiperHome()): string {
  return path.join(home, 'agents.json');
}

/** An entry with the name of a built-in preset replaces only the fields that it has. */
export function readPresets(home = sandpiperHome()): Preset[] {
  const file = presetsFile(home);
  const { format = FORMAT, ...own } = readObject(file) ?? {};
  if (format !== FORMAT) throw mistake(file, 'it was written for a newer Sandpiper');
  return Object.entries({ ...BUILT_IN, ...own }).map(([id, fields]) => {
    if (!ID.test(id))
      throw mistake(file, `${JSON.stringify(id)} must be up to 24 lower-case letters, digits and dashes`);
    if (!fields || typeof fields !== 'object' || Array.isArray(fields))
      throw mistake(file, `"${id}" must be an object`);
    const result = PresetSchema.safeParse({ title: id, ...BUILT_IN[id], ...fields });
    if (!result.success) throw mistake(file, `"${id}" is wrong (${firstIssue(result.error)})`);
    return { ...result.data, id };
  });
}

export function findPreset(id: string): Preset {
  const presets = readPresets();
  const preset = presets.find((one) => one.id === id.toLowerCase());
  if (preset) return preset;
  throw new SandpiperError(
    'usage',
    `There is no agent ${JSON.stringify(id)}. There is: ${presets.map((one) => one.id).join(', ')}. ` +
      `Add your own to ${presetsFile()}, or run any program with "sandpiper agent -- PROGRAM".`,
  );
}

/** A preset for any other program. Nothing is installed, and it gets no host and no key. */
export function presetFor([program = '', ...args]: readonly string[]): Preset {
  const title = path.posix.basename(program);
  if (!title) throw new SandpiperError('usage', 'No program was named. Give the command to run.');
  return { ...PresetSchema.parse({ title, command: [program, ...args] }), id: title };
}
