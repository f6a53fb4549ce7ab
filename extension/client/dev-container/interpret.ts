// Sorts the properties of a devcontainer.json, or of an image's metadata, into those that apply and the rest.
import * as z from 'zod';
import { listedBriefly } from '../../sandbox/text';
import { MOST_PORTS, STAGES, Target, Text, User, VariableName, type Settings, type Step } from './model';
import { withFolderVariables, WORKSPACE } from './variables';

const REACH_THIS_COMPUTER = [
  ...['initializeCommand', 'mounts', 'workspaceMount', 'runArgs', 'privileged', 'capAdd', 'securityOpt'],
  ...['appPort', 'secrets', 'build.options', 'build.cacheFrom'],
];

/** They are for other tools, or ask for what a sandbox has anyway. */
const WITHOUT_EFFECT = [
  '$schema',
  'id',
  'name',
  'init',
  'updateRemoteUserUID',
  'overrideFeatureInstallOrder',
];

const Value = z.union([Text, z.number(), z.boolean()]).transform(String);
const Command = z.union([Text, z.array(Text)]);
const Lifecycle = z
  .union(
    [Command, z.record(z.string(), Command)],
    'it must be a string, an array of them, or an object of either',
  )
  .nullish();
const OptionalUser = z.union([z.literal(''), User]).optional();

const Properties = z.object({
  image: z.string().trim().optional(),
  build: z
    .object({
      dockerfile: Text,
      context: Text,
      args: z.record(VariableName, Value.nullable()),
      target: z.union([z.literal(''), Target]),
    })
    .partial()
    .optional(),
  dockerFile: Text.optional(),
  context: Text.optional(),
  containerUser: OptionalUser,
  remoteUser: OptionalUser,
  containerEnv: z.record(VariableName, Value.nullable()).default({}),
  remoteEnv: z.record(VariableName, Value.nullable()).default({}),
  forwardPorts: z.array(z.union([z.number(), z.string()])).default([]),
  onCreateCommand: Lifecycle,
  updateContentCommand: Lifecycle,
  postCreateCommand: Lifecycle,
  postStartCommand: Lifecycle,
  postAttachCommand: Lifecycle,
});

export interface LeftOut {
  passedOver: Set<string>;
  unsupported: Set<string>;
}

export const nothingLeftOut = (): LeftOut => ({ passedOver: new Set(), unsupported: new Set() });

/** Adds to `leftOut`. Throws a `ZodError` for a property that applies and has a wrong value. */
export function interpret(given: Record<string, unknown>, folder: string, leftOut: LeftOut) {
  const { passedOver, unsupported } = leftOut;
  const applying: Record<string, unknown> = {};
  const ofBuild = Object.entries(isObject(given.build) ? given.build : {})
    .filter(([key]) => !['dockerfile', 'context', 'args', 'target'].includes(key))
    .map(([key, value]) => [`build.${key}`, value] as const);
  for (const [key, value] of [...Object.entries(given), ...ofBuild]) {
    if (Object.hasOwn(Properties.shape, key)) applying[key] = value;
    else if (WITHOUT_EFFECT.includes(key) || asksNothing(key, value)) continue;
    else if (REACH_THIS_COMPUTER.includes(key)) passedOver.add(key);
    else unsupported.add(describeUnsupported(key, value));
  }

  const properties = Properties.parse(withFolderVariables(applying, folder, passedOver));
  const ports = new Set<number>();
  for (const entry of properties.forwardPorts) {
    const port = Number(/^(?:localhost:|127\.0\.0\.1:)?(\d+)$/.exec(String(entry))?.[1]);
    if (!(port >= 1 && port <= 65535)) unsupported.add(`the port ${entry}`);
    else if (ports.size < MOST_PORTS) ports.add(port);
    else unsupported.add(`more than ${MOST_PORTS} ports`);
  }
  const settings: Settings = {
    containerUser: properties.containerUser || undefined,
    remoteUser: properties.remoteUser || undefined,
    containerEnv: withValues(properties.containerEnv, 'containerEnv', leftOut),
    remoteEnv: properties.remoteEnv,
    ports: [...ports],
    steps: STAGES.map((stage) => ({ stage, commands: commandsOf(properties[stage]) })).filter(
      ({ commands }) => commands.length > 0,
    ),
  };
  return { properties, settings };
}

/** To an engine, a name without a value means this computer's variable. */
export function withValues(given: Record<string, string | null>, property: string, { passedOver }: LeftOut) {
  const kept: Record<string, string> = {};
  for (const [name, value] of Object.entries(given)) {
    // BuildKit takes some arguments as options for itself.
    if (value === null || name.startsWith('BUILDKIT_')) passedOver.add(`${property}.${name}`);
    else kept[name] = value;
  }
  return kept;
}

/** A sentence for each kind. */
export function describeLeftOut(origin: string, { passedOver, unsupported }: LeftOut): string[] {
  const sentence = (words: string, names: Set<string>) =>
    names.size > 0 ? [`${words}: ${abridged([...names])}.`] : [];
  return [
    ...sentence(`Passed over in ${origin}, to protect this computer`, passedOver),
    ...sentence(`Not supported in ${origin}`, unsupported),
  ];
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function abridged(names: string[]): string {
  const shortened = names.map((name) => (name.length > 300 ? `${name.slice(0, 300)}…` : name));
  return listedBriefly(shortened, 30);
}

function asksNothing(key: string, value: unknown): boolean {
  if (key === 'overrideCommand') return value === true;
  if (key === 'workspaceFolder') return value === WORKSPACE;
  if (key === 'waitFor') return value !== 'postStartCommand';
  return !value || (typeof value === 'object' && Object.keys(value).length === 0);
}

function describeUnsupported(key: string, value: unknown): string {
  if (key === 'workspaceFolder') return `workspaceFolder (the folder is at ${WORKSPACE})`;
  if (key !== 'features' || !isObject(value)) return key;
  return `features (${Object.keys(value)
    .map((id) => id.split('/').at(-1))
    .join(', ')})`;
}

function commandsOf(given: z.infer<typeof Lifecycle>): Step['commands'] {
  const labelled = isObject(given) ? Object.entries(given) : [[undefined, given ?? ''] as const];
  return labelled
    .filter(([, command]) => command.length > 0)
    .map(([label, command]) => ({
      label,
      argv: typeof command === 'string' ? ['/bin/sh', '-c', command] : command,
    }));
}
