import * as z from 'zod';
import { parseOptions } from '../../sandbox/options';
import type { ProviderOptions } from '../../sandbox/provider';
import { isImageName } from './image-names';

export const ENGINE_NAMES = ['docker', 'podman'] as const;
export type EngineName = (typeof ENGINE_NAMES)[number];

const Options = z.strictObject({
  /** Empty until it is chosen. */
  image: z
    .string()
    .trim()
    .refine(
      (text) => text === '' || isImageName(text),
      'give the name of an image, such as docker.io/library/debian:12',
    )
    .default(''),
  engine: z.enum(['auto', ...ENGINE_NAMES]).default('auto'),
  network: z.boolean().default(false),
  /** Zero suits each of these two to the engine's machine. */
  memoryMB: z
    .int()
    .refine((value) => value === 0 || value >= 64, 'use 64 or more, or 0')
    .default(0),
  cpus: z
    .number()
    .refine((value) => value === 0 || value >= 0.1, 'use 0.1 or more, or 0')
    .default(0),
});

export type ContainerOptions = z.infer<typeof Options>;

export function containerOptions(given: ProviderOptions): ContainerOptions {
  return parseOptions('container', Options, given);
}

/** In the order in which they are tried. */
export function enginesOf({ engine }: ContainerOptions): readonly EngineName[] {
  return engine === 'auto' ? ENGINE_NAMES : [engine];
}
