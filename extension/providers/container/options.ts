import * as z from 'zod';
import { parseOptions } from '../../sandbox/options';
import type { ProviderOptions } from '../../sandbox/provider';

export const ENGINE_NAMES = ['docker', 'podman'] as const;
export type EngineName = (typeof ENGINE_NAMES)[number];

/** [REGISTRY[:PORT]/]PATH[:TAG][@DIGEST]. Podman's other sources, such as dir:/PATH, would read this computer. */
const IMAGE = /^(?!.*\.\.)(([a-z\d][a-z\d.-]*:\d+\/)?[a-z\d][\w./-]*(:\w[\w.-]*)?(@[a-z\d]+:[a-f\d]+)?)?$/i;

const Options = z.strictObject({
  /** Empty until it is chosen. */
  image: z
    .string()
    .trim()
    .max(500)
    .regex(IMAGE, 'give the name of an image, such as docker.io/library/debian:12')
    .default(''),
  engine: z.enum(['auto', ...ENGINE_NAMES]).default('auto'),
  network: z.boolean().default(false),
});

export type ContainerOptions = z.infer<typeof Options>;

export function containerOptions(given: ProviderOptions): ContainerOptions {
  return parseOptions('container', Options, given);
}

/** In the order in which they are tried. */
export function enginesOf({ engine }: ContainerOptions): readonly EngineName[] {
  return engine === 'auto' ? ENGINE_NAMES : [engine];
}
