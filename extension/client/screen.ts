// What can be done on a sandbox's screen, and what comes of it.
import * as z from 'zod';
import { SandpiperError } from '../sandbox/errors';
import { count, listed, printable } from '../sandbox/text';
import { keysOfChord, keysOfText, keysymOf } from './keysyms';

export const SCREEN_LIMITS = {
  side: 4096,
  actions: 500,
  typedCharacters: 10_000,
  clipboardBytes: 256 * 1024,
  waitMs: 60_000,
};

const Side = z.int().min(200).max(SCREEN_LIMITS.side);
export const ScreenSizeSchema = z.object({ width: Side, height: Side });
export type ScreenSize = z.infer<typeof ScreenSizeSchema>;

const pixel = z.int().min(0);
const point = { x: pixel, y: pixel };
const button = z.enum(['left', 'middle', 'right']).default('left');

const pressable = (keysOf: (text: string) => string[], complaint: (key: string) => string) =>
  z.superRefine<string>((text, context) => {
    const unknown = keysOf(text).find((key) => keysymOf(key) === undefined);
    if (unknown !== undefined)
      context.addIssue({ code: 'custom', message: complaint(JSON.stringify(unknown)) });
  });

export const ActionSchema = z.discriminatedUnion('action', [
  z.strictObject({ action: z.literal('move'), ...point }),
  z.strictObject({ action: z.literal('click'), ...point, button, count: z.int().min(1).max(3).default(1) }),
  z.strictObject({ action: z.literal('drag'), ...point, toX: pixel, toY: pixel, button }),
  z.strictObject({
    action: z.literal('scroll'),
    ...point,
    direction: z.enum(['up', 'down', 'left', 'right']),
    steps: z.int().min(1).max(100).default(3),
  }),
  z.strictObject({
    action: z.literal('type'),
    text: z
      .string()
      .max(SCREEN_LIMITS.typedCharacters, { abort: true })
      .check(pressable(keysOfText, (key) => `${key} cannot be typed`)),
  }),
  z.strictObject({
    action: z.literal('key'),
    keys: z
      .string()
      .max(100, { abort: true })
      .check(pressable(keysOfChord, (key) => `${key} is no key. Name one such as Enter, F5, a or ctrl+s`)),
  }),
  z.strictObject({
    action: z.literal('clipboard'),
    text: z
      .string()
      .refine((text) => Buffer.byteLength(text) <= SCREEN_LIMITS.clipboardBytes, 'it is more than 256 kB')
      .refine((text) => !text.includes('\0'), 'it holds a NUL character'),
  }),
  z.strictObject({ action: z.literal('wait'), ms: z.int().min(0).max(SCREEN_LIMITS.waitMs) }),
]);

export type Action = z.output<typeof ActionSchema>;

export interface Picture extends ScreenSize {
  png: Uint8Array;
}

export interface ActResult {
  /** How many of the actions the display has taken. */
  completed: number;
  /** Why it stopped early, or has no picture. The next action may have been done in part. */
  error?: string;
  picture?: Picture;
}

export interface MissingPrograms {
  /** Names the packages, and says how to get them. */
  message: string;
  /** What `startScreen` would install if given `install`. Missing where Sandpiper cannot. */
  installs?: string[];
}

export interface RunningScreen extends ScreenSize {
  /** What terminals and commands get from now on. */
  variables: { DISPLAY: string; XAUTHORITY: string };
  /** What else the user should know, a sentence each. */
  notes: string[];
}

export function refuseAction(index: number, reason: string): SandpiperError {
  return new SandpiperError(
    'usage',
    `Action ${index + 1} is refused, so none was done: ${printable(reason)}.`,
  );
}

/** Throws `usage`, naming the first that is wrong. */
export function checkActions(given: unknown): Action[] {
  if (!Array.isArray(given) || given.length > SCREEN_LIMITS.actions)
    throw new SandpiperError('usage', `Give a list of at most ${count(SCREEN_LIMITS.actions, 'action')}.`);
  return given.map((one, index) => {
    const { data, error } = ActionSchema.safeParse(one);
    if (data) return data;
    const [{ path, message } = { path: [], message: '' }] = error.issues;
    const kinds = ActionSchema.options.map(({ shape }) => shape.action.value);
    if (path[0] === 'action') throw refuseAction(index, `the actions are ${listed(kinds)}`);
    throw refuseAction(index, [...path.map(String), message.slice(0, 200)].join(': '));
  });
}
