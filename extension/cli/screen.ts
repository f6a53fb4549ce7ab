// The commands that look at a sandbox's screen, and act on it.
import { access, constants, writeFile } from 'node:fs/promises';
import path from 'node:path';
import {
  type Picture,
  type RunningScreen,
  SCREEN_LIMITS,
  type ScreenSize,
  ScreenSizeSchema,
} from '../client/screen';
import { messageOf, SandpiperError } from '../sandbox/errors';
import { count } from '../sandbox/text';
import { EXIT } from './exit-codes';
import type { Invocation } from './invocation';
import { parseAction } from './screen-actions';

export interface ActFlags {
  shot?: string;
  json?: boolean;
}

export interface ScreenFlags extends ActFlags {
  size?: string;
  install?: boolean;
  clipboard?: boolean;
  stop?: boolean;
}

export async function screen(invocation: Invocation, name: string, flags: ScreenFlags): Promise<void> {
  const { console } = invocation;
  if (flags.stop) {
    await invocation.task((call, task) => call.stopScreen(name, task));
    return console.print(`The screen of ${name} is off`);
  }
  const size = flags.size === undefined ? undefined : parseSize(flags.size);
  await checkWritable(flags.shot);
  const { width, height, variables, notes } = await start(invocation, name, { ...flags, size });
  for (const note of notes) console.warn(note);
  const shot =
    flags.shot === undefined
      ? undefined
      : await save(flags.shot, await invocation.task((call, task) => call.observe(name, task)));
  const clipboard = flags.clipboard
    ? await invocation.task((call, task) => call.screenClipboard(name, task))
    : undefined;
  if (flags.json) return console.json({ width, height, variables, ...shot, clipboard });
  if (clipboard !== undefined) {
    if (process.stdout.isTTY) for (const line of clipboard.split('\n')) console.print(line);
    else process.stdout.write(clipboard);
  } else if (shot) console.print(describeShot(shot));
  else {
    console.print(`The screen of ${name} is on, at ${width}x${height}. New terminals and commands have it.`);
    console.print(
      `In a terminal that is open already: export DISPLAY=${variables.DISPLAY} XAUTHORITY=${variables.XAUTHORITY}`,
    );
  }
}

async function start(
  invocation: Invocation,
  name: string,
  { size, install }: { size?: ScreenSize; install?: boolean },
): Promise<RunningScreen> {
  const started = await invocation.task((call, task) => call.startScreen(name, { size, install }, task));
  if (!('missing' in started)) return started;
  const { message, installs } = started.missing;
  const { console } = invocation;
  if (!installs || install) throw new SandpiperError('unsupported', message);
  if (console.canAsk && (await console.confirm(`${message} Install them there?`)))
    return start(invocation, name, { size, install: true });
  throw new SandpiperError('unsupported', `${message} Add --install to install them there.`);
}

export async function act(
  invocation: Invocation,
  name: string,
  given: string[],
  flags: ActFlags,
): Promise<number> {
  const { console } = invocation;
  const actions = given.map(parseAction);
  await checkWritable(flags.shot);
  const { completed, error, picture } = await invocation.task((call, task) =>
    call.act(name, actions, { observe: flags.shot !== undefined }, task),
  );
  if (!flags.json) console.print(`Completed ${completed} of ${count(actions.length, 'action')}`);
  const shot = picture && flags.shot !== undefined ? await save(flags.shot, picture) : undefined;
  if (flags.json) console.json({ completed, error, ...shot });
  else if (shot) console.print(describeShot(shot));
  if (error === undefined) return EXIT.done;
  console.warn(error);
  return invocation.interrupted.aborted ? EXIT.interrupted : EXIT.failed;
}

function parseSize(text: string): ScreenSize {
  const [, width, height] = (/^(\d+)x(\d+)$/i.exec(text) ?? []).map(Number);
  const { data } = ScreenSizeSchema.safeParse({ width, height });
  if (data) return data;
  throw new SandpiperError(
    'usage',
    `Give a size such as 1920x1080, with sides from 200 to ${SCREEN_LIMITS.side}.`,
  );
}

/** Before any action, which could not be taken back. The name also keeps a slip from replacing some other file. */
async function checkWritable(file: string | undefined): Promise<void> {
  if (file === undefined) return;
  if (!/\.png$/i.test(file))
    throw new SandpiperError('usage', `The picture is a PNG, so ${JSON.stringify(file)} must end in .png.`);
  await access(path.dirname(path.resolve(file)), constants.W_OK).catch((error: unknown) => {
    throw new SandpiperError('usage', `${file} cannot be written: ${messageOf(error)}`);
  });
}

async function save(file: string, { png, width, height }: Picture) {
  await writeFile(file, png);
  return { file, width, height };
}

function describeShot({ file, width, height }: ScreenSize & { file: string }): string {
  return `Saved ${file} (${width}x${height})`;
}
