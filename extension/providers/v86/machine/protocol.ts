// What a machine and the service ask of each other. Both hosts carry these messages unchanged.
import * as z from 'zod';

/** The most that one read, or one part of saved memory, holds. */
export const PART_BYTES = 1 << 20;

/** Saved memory holds the drive's size, so every drive has this one, and the guest uses a part of it. */
export const DRIVE_BYTES = 120 * 2 ** 30;

/** The most that an Ethernet frame holds. */
export const FRAME_BYTES = 65_536;

export const LINE_LENGTH = 1000;

const Bytes = z.custom<Uint8Array>((value) => value instanceof Uint8Array);
const Size = z.int().min(0).max(DRIVE_BYTES);
const Line = z.string().max(LINE_LENGTH);
const Nothing = z.undefined();

const Source = z.enum(['bios', 'kernel', 'initrd', 'root', 'memory', 'disk']);
export type Source = z.infer<typeof Source>;

const Write = z.object({ offset: Size, bytes: Bytes });
export type Write = z.infer<typeof Write>;

const Plan = z.object({
  name: z.string(),
  memoryMB: z.int(),
  networkCard: z.boolean(),
  biosBytes: Size,
  rootBytes: Size,
  from: z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('kernel'), kernelBytes: Size, initrdBytes: Size, cmdline: z.string() }),
    z.object({ kind: z.literal('memory'), bytes: Size }),
  ]),
});
export type Plan = z.infer<typeof Plan>;

/** The service carries out `read`, `write` and `flush` on the disk in the order in which they were sent. */
export const SERVICE_CALLS = {
  /** The first message. */
  ready: { takes: Nothing, gives: Nothing },
  read: { takes: z.object({ source: Source, offset: Size, length: Size.max(PART_BYTES) }), gives: Bytes },
  write: { takes: z.array(Write), gives: Nothing },
  flush: { takes: Nothing, gives: Nothing },
  /** From the guest's agent. */
  output: { takes: Bytes, gives: Nothing },
  /** From the guest's console. */
  log: { takes: z.array(Line), gives: Nothing },
  /** From the guest's network card. */
  frames: { takes: z.array(Bytes), gives: Nothing },
  /** The next part of what `save` asked for. */
  memory: { takes: Bytes, gives: Nothing },
  ended: { takes: z.object({ how: z.enum(['halt', 'reboot', 'crash']), detail: Line }), gives: Nothing },
};

export const MACHINE_CALLS = {
  /** Leaves the processor stopped, so nothing is written before `run`. */
  load: { takes: Plan, gives: Nothing },
  run: { takes: Nothing, gives: Nothing },
  /** Stops the processor, and returns once the disk holds all that the guest has written. */
  freeze: { takes: Nothing, gives: Nothing },
  /** Only while frozen. */
  save: { takes: Nothing, gives: Nothing },
  /** For the guest's agent. Returns once the guest has taken it. */
  input: { takes: Bytes, gives: Nothing },
  /** For the guest's network card. */
  frames: { takes: z.array(Bytes), gives: Nothing },
  /** A line for the page's log. */
  note: { takes: z.string(), gives: Nothing },
};
