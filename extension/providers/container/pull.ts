import * as z from 'zod';
import { messageOf, SandpiperError } from '../../sandbox/errors';
import type { Operation } from '../../sandbox/provider';
import { count } from '../../sandbox/text';
import type { Engine } from './engine';

const ImageConfig = z.object({
  Env: z.array(z.string()).nullish(),
  Labels: z.record(z.string(), z.string()).nullish(),
});

/** Undefined if the engine does not have the image. */
function printConfig(engine: Engine, image: string, signal: AbortSignal): Promise<string | undefined> {
  const args = ['image', 'inspect', '--format', '{{json .Config}}', image];
  return engine.run('find the image', args, { signal }).catch(() => undefined);
}

export async function hasImage(engine: Engine, image: string, signal: AbortSignal): Promise<boolean> {
  return (await printConfig(engine, image, signal)) !== undefined;
}

/** Pulls the image if it is missing, and returns what it declares. */
export async function fetchImage(engine: Engine, image: string, operation: Operation) {
  let printed = await printConfig(engine, image, operation.signal);
  if (printed === undefined) {
    await pull(engine, image, operation);
    printed = await printConfig(engine, image, operation.signal);
  }
  operation.signal.throwIfAborted();
  const { Env, Labels } = parseConfig(engine, image, printed);
  const variables = (Env ?? []).map((entry) => {
    const at = entry.indexOf('=');
    if (at >= 0) return [entry.slice(0, at), entry.slice(at + 1)] as const;
    throw new SandpiperError(
      'refused',
      `${image} declares the variable ${JSON.stringify(entry)} without a value, ` +
        "which the engine could fill in from this computer's. Use another image.",
    );
  });
  return { variables: Object.fromEntries(variables), labels: Labels ?? {} };
}

function parseConfig(engine: Engine, image: string, printed = '') {
  try {
    return ImageConfig.parse(JSON.parse(printed) ?? {});
  } catch (cause) {
    const remedy = `Check that "${engine.name} image inspect" works on it.`;
    throw new SandpiperError('damaged', `${engine.label} cannot describe ${image}. ${remedy}`, { cause });
  }
}

export async function pull(engine: Engine, image: string, operation: Operation, flags: string[] = []) {
  const { signal } = operation;
  const layers = new PullProgress();
  const startedAt = Date.now();
  const report = () => {
    const seconds = Math.round((Date.now() - startedAt) / 1000);
    const facts = [layers.text, seconds > 0 && `${seconds} s`].filter(Boolean).join(', ');
    operation.progress(`Pulling ${image}${facts && ` (${facts})`}`);
  };
  const log = (line: string) => {
    operation.log(line);
    if (layers.read(line)) report();
  };
  report();
  const timer = setInterval(report, 1000);
  try {
    await engine.run(`pull ${image}`, ['pull', ...flags, image], { signal, log });
  } catch (cause) {
    if (signal.aborted) throw cause;
    const remedy = `Check its name, and that "${engine.name} pull" can reach it.`;
    throw new SandpiperError('not-found', `${messageOf(cause)} ${remedy}`, { cause });
  } finally {
    clearInterval(timer);
  }
}

/** Without a terminal, neither engine prints sizes. Docker says when a layer is done, and Podman when it starts. */
export class PullProgress {
  private readonly seen = new Set<string>();
  private readonly done = new Set<string>();

  /** Returns whether the line was about a layer. */
  read(line: string): boolean {
    const layer = /^(?:Copying blob (?:sha256:)?)?([a-f\d]{12})/.exec(line)?.[1];
    if (layer === undefined) return false;
    this.seen.add(layer);
    if (/Pull complete|Already exists|done|skipped/.test(line)) this.done.add(layer);
    return true;
  }

  get text(): string {
    if (this.seen.size === 0) return '';
    return `${this.done.size > 0 ? `${this.done.size} of ` : ''}${count(this.seen.size, 'layer')}`;
  }
}
